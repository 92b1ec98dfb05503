/* What each step of a serving engine costs, for the tables `serving` and `batch_sizes` and for the findings.
 */
#pragma once

#include "analysis/graph/graph.h"

typedef struct RankAnalysis RankAnalysis;

/* A time that the trace does not show is UNKNOWN. */
typedef struct ServingCost {
    int64_t sampling_ns, scheduling_ns; /* on the host, without its waits for the GPU */
    int64_t idle_in_model_ns;           /* the GPU's, while the host is in the pass through the model */
    int64_t idle_between_ns;            /* the GPU's, in the rest of the step */
    bool replays_graph;
    /* The share of a peak that the step reaches: of the memory's bandwidth in decode, and otherwise of the
     * FLOPs. It may be NAN. */
    double of_peak;
} ServingCost;

/* Returns an array parallel to Model.steps, or NULL if no step has a label. The caller frees it. */
ServingCost *serving_costs_find(RankAnalysis *analysis);
