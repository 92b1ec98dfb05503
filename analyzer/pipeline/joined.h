/* The result of analyzing a rank, or some stretches of a long one. */
#pragma once

#include "compare/measures.h"
#include "pipeline/tables.h"
#include "summary/summary.h"

typedef struct {
    Summary summary; /* It comes first, so that a result can be used and freed as a summary. */
    MeasuredStretches *measured;
    bool has_steps;
    size_t stretches;
} RankResult;

/* Adds the result of the next stretch, and frees it. `whole` may point to NULL. It thins what would
 * otherwise grow with the run. */
void rank_result_join(RankResult **whole, RankResult *later, const TableRequest *request);
void rank_result_finish(RankResult *whole, const TableRequest *request);
