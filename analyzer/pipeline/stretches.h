/* Analyzes a long rank a stretch at a time, on all cores, so that memory does not grow with the run.
 *
 * import/native/stretch_plan.h cuts the rank, model/shares.h makes each stretch count only its own events,
 * and joined.h joins their tables. */
#pragma once

#include "import/native/long_rank.h"
#include "model/graph_captures.h"
#include "pipeline/models.h"

typedef struct {
    const LongRank *rank;
    const Source *source;
    const ReadOptions *options;
    const GraphCaptures *captures; /* may be NULL */
    const ModelVisitor *visitor;
    int64_t rank_number;
    Range wanted; /* in the clock of the rank's traces */
    bool is_only_rank;
} StretchJob;

/* Gives the visitor's merge() the rank's result, or each stretch's. */
bool stretches_visit(const StretchJob *job, Error *error);
