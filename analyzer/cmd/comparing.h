/* What `diff` and `gate` share: their common options, reading their runs, and writing the comparison. */
#pragma once

#include "cmd/output.h"
#include "cmd/read_options.h"
#include "compare/comparison.h"
#include "pipeline/run.h"

typedef struct {
    char *name;
    Summary summary;
} NamedRun;

typedef struct {
    ReadOptions reading;
    Rules rules;
    Comparison comparison;
    ARRAY(NamedRun) runs;
    int format, unit;
    int64_t top;

    /* `output` and `force` are other names for the two fields of `destination`. */
    union {
        OutputOptions destination;
        struct {
            const char *output;
            bool force;
        };
    };
} Comparing;

/* A group that fills a Comparing. It lacks --format, because the two verbs have different formats. */
extern const Option comparing_options[];

void comparing_begin(Comparing *comparing, bool gating);

/* Chooses the format, and fails before any work is done if the result could not be written. */
bool comparing_check_output(Comparing *comparing, Error *error);

/* Reads a trace or a summary as one run. Messages refer to the run by `name`. */
bool comparing_add_run(Comparing *comparing, Side side, char *path, const char *name, Error *error);

/* Compares the runs and writes the result. */
bool comparing_conclude(Comparing *comparing, Error *error);

/* Prints the error unless it is NULL, frees everything, and returns the exit status. */
int comparing_end(Comparing *comparing, const Error *error);
