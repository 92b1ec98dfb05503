/* Where a result goes: standard output, or a file that appears whole or not at all and replaces none unasked.
 */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <stdio.h>

typedef struct {
    FILE *stream;
    char *path;      /* NULL for standard output */
    char *temporary; /* NULL where the result is written in place, as to a pipe or a device */
    bool force;
} Output;

/* Fails at once if output_open() would refuse the path, so that no work is done in vain. NULL and "-" are
 * standard output. */
bool output_check(const char *path, bool force, Error *error);

bool output_open(Output *output, const char *path, bool force, Error *error);

/* Closes it, and gives the file its name. */
bool output_finish(Output *output, Error *error);

/* Closes it, and leaves no file. */
void output_abandon(Output *output);

/* Removes all that is not finished. A fatal signal does so by itself; this is for other sudden ends. */
void output_remove_unfinished(void);

/* One file, or some files in a folder, of which none appears unless all could be written. */
typedef struct {
    ARRAY(Output) files;
    char *made_folder;
} OutputSet;

/* With no names, the path is the one file's. The set is to be finished or abandoned even if this fails. */
bool output_set_open(OutputSet *set, const char *path, const char *const names[], size_t name_count,
                     bool force, Error *error);

/* Whether all has been written so far. */
bool output_set_check(OutputSet *set, Error *error);
bool output_set_finish(OutputSet *set, Error *error);
void output_set_abandon(OutputSet *set);
