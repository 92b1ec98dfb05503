/* The options of `record`. Each is an environment variable too, and the recorder reads most of them from
 * there: a flag only checks its value and sets its variable. */
#pragma once

#include "recording/folder.h"

/* What `record` itself acts on. */
typedef struct {
    const char *output;
    ClaimMode mode;
    bool raw, quiet, help;
    bool starts_closed;
} RecordOptions;

extern const char record_options_help[];

/* Leaves optind at the command. */
bool record_options_parse(int argc, char **argv, RecordOptions *options, Error *error);
