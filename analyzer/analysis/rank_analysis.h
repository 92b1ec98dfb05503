/* Results that several views need, computed when the first view asks for them. RankAnalysis holds those of
 * one rank's model, and MergedTables those of the whole run's tables. */
#pragma once

#include "analysis/view.h"
#include "model/scalings.h"

#include <pthread.h>

typedef struct Graph Graph;
typedef struct IdleBlames IdleBlames;
typedef struct Matching Matching;
typedef struct Waiting Waiting;

typedef struct {
    pthread_mutex_t lock;
    void *value;
} Lazy;

struct RankAnalysis {
    const Model *model;
    const Scalings *what_if;         /* NULL unless --what-if was given */
    const Waiting *waiting;          /* NULL unless --what-if was given */
    const struct HostWork *work;     /* set only for `diff` and `gate`; see Tally.work */
    const struct CodePlaces *places; /* set only for `diff` and `gate` */
    Lazy graph, idle;
};

RankAnalysis rank_analysis_new(const Model *model);
void rank_analysis_free(RankAnalysis *analysis);

/* Several threads may call these at once. */
const Graph *rank_graph(RankAnalysis *analysis);
const IdleBlames *rank_idle_blames(RankAnalysis *analysis);

struct MergedTables {
    Table *const *of; /* indexed by ViewId; a table may be NULL, and one from a summary may hold any values */
    Matching *matching;
};

const Matching *merged_matching(MergedTables *merged);
void merged_release(MergedTables *merged);

static inline size_t merged_rows(const MergedTables *merged, ViewId view)
{
    return merged->of[view] ? merged->of[view]->row_count : 0;
}
