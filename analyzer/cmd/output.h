/* Writes a result to standard output or to a file. A file is written under a temporary name and then renamed,
 * so it appears complete or not at all. An existing file is replaced only with --force, and
 * never if it is an input; see inputs.h. */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "cmd/cleanup.h"
#include "cmd/option.h"

#include <stdio.h>

typedef struct {
    const char *path; /* NULL for standard output */
    bool force;
} OutputOptions;

/* A group that fills an OutputOptions, for a verb that writes to standard output by default. */
extern const Option output_options[];

typedef struct {
    FILE *stream;
    char *path;      /* NULL for standard output */
    char *temporary; /* NULL if the result is written directly, as to a pipe or a device */
    CleanupEntry *cleanup;
    bool force;
} Output;

/* Fails if output_open() would refuse the path. Verbs call it before they start their work. NULL and "-" mean
 * standard output. */
bool output_check(const char *path, bool force, Error *error);

/* Whether the name ends in .gz. Such a file is compressed with gzip. */
bool output_is_compressed(const char *path);

bool output_open(Output *output, const char *path, bool force, Error *error);

/* Closes the file, and renames it to its final name. */
bool output_finish(Output *output, Error *error);

/* Closes the file and removes it. */
void output_abandon(Output *output);

/* Files that appear only if all of them could be written. A zeroed set is empty. */
typedef struct {
    bool force;
    const char *folder;
    CleanupEntry *made_folder;
    ARRAY(Output) files;
    size_t closed; /* how many of the first files are closed */
} OutputSet;

/* Puts the set's files in this folder, and creates the folder if needed. */
bool output_set_use_folder(OutputSet *set, const char *path, Error *error);
bool output_set_add(OutputSet *set, const char *name, Error *error);

/* Both fail if any write so far has failed. The first flushes the open files, and the second closes them. A
 * closed file keeps its temporary name until output_set_finish(). */
bool output_set_check(OutputSet *set, Error *error);
bool output_set_close(OutputSet *set, Error *error);

/* Every set must end with a call to one of these two. */
bool output_set_finish(OutputSet *set, Error *error);
void output_set_abandon(OutputSet *set);
