/* Where a result goes: standard output, or a file that appears whole or not at all and replaces none unasked.
 */
#pragma once

#include "base/error.h"
#include "base/memory.h"
#include "cmd/unfinished.h"

#include <stdio.h>

typedef struct {
    FILE *stream;
    char *path;      /* NULL for standard output */
    char *temporary; /* NULL where the result is written in place, as to a pipe or a device */
    Unfinished *unfinished;
    bool force;
} Output;

/* Fails at once if output_open() would refuse the path, so that no work is done in vain. NULL and "-" are
 * standard output. */
bool output_check(const char *path, bool force, Error *error);

/* A name that ends in .gz asks for gzip. */
bool output_is_packed(const char *path);

bool output_open(Output *output, const char *path, bool force, Error *error);

/* Closes it, and gives the file its name. */
bool output_finish(Output *output, Error *error);

/* Closes it, and leaves no file. */
void output_abandon(Output *output);

/* Files of which none appears unless all could be written. Empty when zeroed. */
typedef struct {
    bool force;
    const char *folder;
    Unfinished *made_folder;
    ARRAY(Output) files;
    size_t closed;
} OutputSet;

/* The files are to lie in this folder, which is made if need be. */
bool output_set_use_folder(OutputSet *set, const char *path, Error *error);
bool output_set_add(OutputSet *set, const char *name, Error *error);

/* Both tell whether all could be written so far. Files that are closed wait for their names. */
bool output_set_check(OutputSet *set, Error *error);
bool output_set_close(OutputSet *set, Error *error);

/* One of these ends every set. */
bool output_set_finish(OutputSet *set, Error *error);
void output_set_abandon(OutputSet *set);
