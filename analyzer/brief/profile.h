/* What kind of run the default report is about. Its opening, its tables and its last line depend on that. */
#pragma once

#include "analysis/findings/definition.h"
#include "pipeline/tables.h"

typedef enum {
    RUN_OF_MEMORY, /* it ran out of memory, or the trace is a snapshot */
    RUN_STUCK,     /* it hangs, or the trace is a Flight Recorder dump */
    RUN_ON_HOST,   /* the GPU is idle for much of the time, or there is none */
    RUN_ON_DEVICE
} RunKind;

typedef struct {
    const Tables *tables;
    RunKind kind;
    int64_t ranks, steps;   /* the most steps of any rank */
    int64_t median_step_ns; /* of the median rank, or UNKNOWN */
    int64_t span_ns;        /* of the longest rank */
    /* All GPUs together are busy for `busy_ns` of `window_ns`, which is their steps if they have any. */
    int64_t busy_ns, window_ns;
    double computing_share; /* of that busy time, or NAN; the rest is copies and collectives */
    int64_t slowest_step_ns;
    bool is_window_of_steps;
    const FindingDefinition *first_finding; /* or NULL */
} RunProfile;

/* Call it before the tables are cut to length. */
RunProfile run_profile(const Tables *tables);

bool profile_has_rows(const RunProfile *profile, ViewId view);
