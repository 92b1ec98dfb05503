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
    OutputOptions destination;
} ComparisonJob;

/* A group that fills a ComparisonJob. It lacks --format, because the two verbs have different formats. */
extern const Option diff_and_gate_options[];

void comparison_job_begin(ComparisonJob *job, bool gating);

/* Chooses the format, and fails before any work is done if the result could not be written. */
bool comparison_job_check_output(ComparisonJob *job, Error *error);

/* Reads a trace or a summary as one run. Messages refer to the run by `name`. */
bool comparison_job_add_run(ComparisonJob *job, Side side, char *path, const char *name, Error *error);

/* Compares the runs that have been added so far. */
bool comparison_job_compare(ComparisonJob *job, Error *error);

/* Writes the result of the last comparison. */
bool comparison_job_write(ComparisonJob *job, Error *error);

/* Prints the error unless it is NULL, frees everything, and returns the exit status. */
int comparison_job_end(ComparisonJob *job, const Error *error);
