/* Turns the paths of a run, which may be traces or summaries, into its tables. */
#pragma once

#include "pipeline/stretches.h"
#include "pipeline/tables.h"
#include "summary/summary.h"

typedef struct {
    TableRequest tables;
    bool measures;
    int64_t long_warmup_steps; /* the long warm-up that the measures must have, or 0 if any will do */
} RunRequest;

typedef struct {
    Summary summary;
    int64_t whole_summaries; /* how many files were whole summaries, and not parts of one */
    int64_t summarized_traces;
    int64_t later_cycles; /* how many files seemed to continue another's trace */
} Run;

/* Asks for what a summary's file holds: every row of every view, and the measures. */
RunRequest run_request_for_summary(int64_t long_warmup_steps);

/* What `diff` and `gate` need of a run. `warmup_steps` is UNKNOWN if the user did not give one. */
RunRequest run_request_for_comparison(int64_t warmup_steps, bool is_first_of_side);

/* Both read everything that they are given, and merge it. The caller must call summary_free() on the run's
 * summary, even after a failure. run_read() fails if the paths hold no trace; run_read_sources() does not. */
bool run_read(char *const paths[], size_t path_count, const ReadOptions *options, const RunRequest *request,
              Run *run, Error *error);
bool run_read_sources(const Source sources[], size_t count, const ReadOptions *options,
                      const RunRequest *request, Run *run, Error *error);

/* Merges a part of a long rank into the run, which starts zeroed. The job needs no visitor. */
bool run_add_stretches(StretchJob stretches, const RunRequest *request, Run *run, Error *error);

/* Reads a run and fills the derived columns. The caller must free the tables, even after a failure. */
bool tables_of_run(char *const paths[], size_t path_count, const ReadOptions *options,
                   const TableRequest *request, Tables *tables, Error *error);

/* Formats the flags that choose steps and phases as a summary stores them. Returns NULL if there are none.
 * The caller frees the result. */
char *run_options_text(const ModelOptions *options);
