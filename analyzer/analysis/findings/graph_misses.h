/* The decode steps of a serving engine that launch their kernels one at a time. Engines capture graphs for
 * decode only up to some size. A large prefill is not meant to be in one. */
#pragma once

#include "analysis/findings/context.h"

typedef struct {
    int64_t missed, replayed;              /* decode steps */
    int64_t least_requests, most_requests; /* of the steps that missed */
    int64_t most_replayed_requests;        /* or UNKNOWN */
    int64_t missed_ns, replayed_ns;        /* median latencies */
    int64_t saving_ns;                     /* how much longer the GPU idles in those steps */
    bool have_most_launches;               /* of the work that is launched without a graph */
} GraphMisses;

/* The saving is 0 unless an engine has such steps. */
GraphMisses graph_misses_of(const FindingContext *context);
