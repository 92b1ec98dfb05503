/* One rank's memory over time in each place, and who holds it at the peak. It outlives the model. */
#pragma once

#include "model/model.h"
#include "model/range_set.h"
#include "table/table.h"

#include <stdio.h>

typedef struct {
    int64_t time_ns;
    int64_t totals[POOL_COUNT]; /* from then on; or UNKNOWN */
} Level;

typedef struct {
    char *place;
    ARRAY(Level) levels;
    bool thinned;
    Level peak;    /* the first time that most was allocated */
    Table *owners; /* of the allocations that were alive then, largest first */
} Curve;

typedef struct {
    Range span;
    ARRAY(Curve) list;
} MemoryCurves;

/* `most_levels` is shared among the places. */
MemoryCurves memory_curves_make(const Model *model, Range span, size_t most_levels);
void memory_curves_write(FILE *out, MemoryCurves *curves, size_t most_levels);
void memory_curves_free(MemoryCurves *curves);
