/* From the paths of a run, which may be traces or summaries, to its tables. */
#pragma once

#include "pipeline/models.h"
#include "pipeline/tables.h"
#include "summary/summary.h"

typedef struct {
    TableRequest tables;
    unsigned warmups;          /* bit n asks for value column n of the measures; 0 asks for no measures */
    int64_t long_warmup_steps; /* the long warm-up that the measures must have; 0 if any will do */
} RunRequest;

typedef struct {
    Summary summary;
    int64_t whole_summaries; /* the files that were summaries, and no parts of one */
    int64_t summarized_traces;
} Run;

/* Every view, whole, and the measures: what a summary file holds. */
RunRequest run_request_for_summary(int64_t long_warmup_steps);

/* What `diff` and `gate` need of a run. `warmup_steps` is UNKNOWN if the user did not give one. */
RunRequest run_request_for_comparison(int64_t warmup_steps, bool is_first_of_side);

/* Each merges all that it reads. The run must be freed, with summary_free(), even if it fails. Unlike the
 * sources, the paths must hold some trace. */
bool run_read(char *const paths[], size_t path_count, const ReadOptions *options, const RunRequest *request,
              Run *run, Error *error);
bool run_read_sources(const Source sources[], size_t count, const ReadOptions *options,
                      const RunRequest *request, Run *run, Error *error);

/* Reads and derives. The tables must be freed even if it fails. */
bool tables_of_run(char *const paths[], size_t path_count, const ReadOptions *options,
                   const TableRequest *request, Tables *tables, Error *error);

/* The flags that make steps and phases, as a summary keeps them; NULL for none, else to be freed. */
char *run_options_text(const ModelOptions *options);
