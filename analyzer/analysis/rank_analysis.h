/* What several views need and only the first to ask works out: of one rank's model, and of the merged tables.
 */
#pragma once

#include "analysis/view.h"
#include "model/scalings.h"

#include <pthread.h>

typedef struct Graph Graph;
typedef struct Idleness Idleness;
typedef struct Matching Matching;
typedef struct Waiting Waiting;

typedef struct {
    pthread_mutex_t lock;
    void *made;
} Once;

struct RankAnalysis {
    const Model *model;
    const Scalings *what_if;     /* or NULL */
    const Waiting *waiting;      /* or NULL */
    const struct HostWork *work; /* set only for `diff` and `gate`; see Tally.work */
    Once graph, idleness;
};

RankAnalysis rank_analysis_new(const Model *model);
void rank_analysis_free(RankAnalysis *analysis);

/* Both may be called on several threads at once. */
const Graph *rank_graph(RankAnalysis *analysis);
const Idleness *rank_idleness(RankAnalysis *analysis);

struct MergedTables {
    Table *const *of; /* by ViewId; any may be NULL, and may hold any values, if it was read from a file */
    Matching *matching;
};

const Matching *merged_matching(MergedTables *merged);
void merged_release(MergedTables *merged);

static inline size_t merged_rows(const MergedTables *merged, ViewId view)
{
    return merged->of[view] ? merged->of[view]->row_count : 0;
}
