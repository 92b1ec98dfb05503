/* Results that several views need, computed when the first view asks for them. RankAnalysis holds those of
 * one rank's model, and MergedTables those of the whole run's tables. */
#pragma once

#include "analysis/view.h"
#include "model/scalings.h"

#include <pthread.h>

typedef struct Chains Chains;
typedef struct Counting Counting;
typedef struct FindingContext FindingContext;
typedef struct Graph Graph;
typedef struct Hang Hang;
typedef struct IdleBlames IdleBlames;
typedef struct KernelFindings KernelFindings;
typedef struct Matching Matching;
typedef struct MemoryUses MemoryUses;
typedef struct ModuleCalls ModuleCalls;
typedef struct OperatorRuns OperatorRuns;
typedef struct ServingCost ServingCost;
typedef struct StackTimeline StackTimeline;
typedef struct StepFlops StepFlops;
typedef struct Waiting Waiting;

typedef struct {
    pthread_mutex_t lock;
    void *value;
    bool is_made;
} Lazy;

typedef enum {
    SHARED_GRAPH,
    SHARED_STACK_TIMELINE,
    SHARED_IDLE_BLAMES,
    SHARED_COUNTING,
    SHARED_MODULE_CALLS,
    SHARED_STEP_FLOPS,
    SHARED_OPERATOR_RUNS,
    SHARED_CHAINS,
    SHARED_SERVING_COSTS,
    SHARED_MEMORY_USES,
    SHARED_FINDING_CONTEXT,
    SHARED_KERNEL_FINDINGS,
    SHARED_RESULT_COUNT
} SharedResult;

struct RankAnalysis {
    const Model *model;
    const Scalings *what_if;         /* NULL unless --what-if was given */
    const Waiting *waiting;          /* NULL unless --what-if was given */
    const struct HostWork *work;     /* set only for `diff` and `gate`; see Tally.work */
    const struct CodePlaces *places; /* set only for `diff` and `gate` */
    Lazy shared[SHARED_RESULT_COUNT];
};

RankAnalysis rank_analysis_new(const Model *model);
void rank_analysis_free(RankAnalysis *analysis);

/* Several threads may call these at once. */
const Graph *rank_graph(RankAnalysis *analysis);
const StackTimeline *rank_stack_timeline(RankAnalysis *analysis); /* NULL if it has no Python stacks */
const IdleBlames *rank_idle_blames(RankAnalysis *analysis);
const Counting *rank_counting(RankAnalysis *analysis);        /* NULL if the trace has no shapes */
const ModuleCalls *rank_module_calls(RankAnalysis *analysis); /* NULL if it has no modules */
const StepFlops *rank_step_flops(RankAnalysis *analysis);
const OperatorRuns *rank_operator_runs(RankAnalysis *analysis);
const MemoryUses *rank_memory_uses(RankAnalysis *analysis);
const Chains *rank_chains(RankAnalysis *analysis);
const ServingCost *rank_serving_costs(RankAnalysis *analysis);      /* NULL if no step has a label */
const FindingContext *rank_finding_context(RankAnalysis *analysis); /* NULL if there is no time to analyze */
const KernelFindings *rank_kernel_findings(RankAnalysis *analysis);

struct MergedTables {
    Table *const *of; /* indexed by ViewId; a table may be NULL, and one from a summary may hold any values */
    Matching *matching;
    Hang *hang;
};

const Matching *merged_matching(MergedTables *merged);
const Hang *merged_hang(MergedTables *merged);
void merged_release(MergedTables *merged);

static inline size_t merged_rows(const MergedTables *merged, ViewId view)
{
    return merged->of[view] ? merged->of[view]->row_count : 0;
}
