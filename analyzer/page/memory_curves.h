/* One rank's memory use over time in each place (a GPU, the host, pinned memory), and its owners at the peak.
 * It does not point into the model, so the model can be freed first. */
#pragma once

#include "analysis/rank_analysis.h"
#include "model/range_set.h"
#include "table/table.h"

#include <stdio.h>

typedef struct {
    int64_t time_ns;
    int64_t totals[POOL_COUNT];          /* the bytes in each pool from this time on, or UNKNOWN */
    int64_t of_kinds[MEMORY_KIND_COUNT]; /* the parts of the allocated pool */
} MemoryPoint;

typedef struct {
    int64_t time_ns, requested_bytes;
} FailureMark;

typedef struct {
    char *place;
    bool on_gpu;
    ARRAY(MemoryPoint) points;
    bool is_downsampled;
    MemoryPoint peak;    /* the first point with the most allocated bytes */
    FailureMark failure; /* the last allocation that failed; without one, its time is UNKNOWN */
    Table *owners;       /* the owners of the allocations that were alive at the peak, largest first */
} MemoryCurve;

typedef struct {
    Range span;
    ARRAY(MemoryCurve) list;
} MemoryCurves;

/* `most_points` is divided equally among the places. */
MemoryCurves memory_curves_make(RankAnalysis *analysis, Range span, size_t most_points);
void memory_curves_write(FILE *out, MemoryCurves *curves, size_t most_points);
void memory_curves_free(MemoryCurves *curves);
