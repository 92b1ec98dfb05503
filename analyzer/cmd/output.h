/* Where a result goes: standard output, or a file that appears whole or not at all and replaces none unasked.
 */
#pragma once

#include "base/error.h"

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
