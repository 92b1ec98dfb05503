/* Compares the runs of a serving engine like with like.
 *
 * The mean step of such a run depends on its requests. So each run's latency is taken for each kind and class
 * of sizes that all runs have, and those are weighted by the baseline's numbers of steps:
 *
 *                    baseline        candidate       compared as
 *     decode, 1      90 x 5 ms       10 x 5 ms       90 x 5 ms
 *     decode, 8      10 x 9 ms       90 x 10 ms      10 x 10 ms
 *     mean           5.4 ms          9.5 ms          5.5 ms
 *
 * Sizes still differ within a class, and so do contexts. If a run's steps have 10% more tokens than the first
 * baseline run's, they may take up to 10% more time. */
#pragma once

#include "compare/aligned_metrics.h"
#include "model/serving_labels.h"
#include "model/work_categories.h"

enum {
    MIX_HOST = WORK_CATEGORY_COUNT, /* the part of a step's latency that is not GPU work */
    MIX_PART_COUNT
};

typedef struct {
    bool differs; /* so much that only `parts_ns` can explain a change */
    double parts_ns[STEP_KIND_COUNT][MIX_PART_COUNT][SIDE_COUNT]; /* they add up to each side's step time */
} RequestMix;

/* Fills the rows of `serving`. Unless all runs have the same mix, it also replaces their step times, and
 * keeps the other rows from failing. It does nothing unless each run is a serving engine's. Call it after
 * criteria_choose(). */
bool request_mix_apply(RequestMix *mix, AlignedMetrics *aligned, Comparison *comparison, Error *error);
