#include "analysis/rank_analysis.h"

#include "analysis/device/chains.h"
#include "analysis/device/step_flops.h"
#include "analysis/findings/context.h"
#include "analysis/findings/kernel_findings.h"
#include "analysis/graph/graph.h"
#include "analysis/graph/idle_causes.h"
#include "analysis/hangs/hang.h"
#include "analysis/memory/uses.h"
#include "analysis/ranks/matching.h"
#include "analysis/serving/step_costs.h"
#include "analysis/stacks/stack_timeline.h"

#include <stdlib.h>

RankAnalysis rank_analysis_new(const Model *model)
{
    RankAnalysis analysis = {.model = model};
    for (int i = 0; i < SHARED_RESULT_COUNT; i++)
        analysis.shared[i].lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return analysis;
}

void rank_analysis_free(RankAnalysis *analysis)
{
    const Lazy *shared = analysis->shared;
    kernel_findings_free(shared[SHARED_KERNEL_FINDINGS].value);
    finding_context_free(shared[SHARED_FINDING_CONTEXT].value);
    idle_blames_free(shared[SHARED_IDLE_BLAMES].value);
    stack_timeline_free(shared[SHARED_STACK_TIMELINE].value);
    graph_free(shared[SHARED_GRAPH].value);
    free(shared[SHARED_SERVING_COSTS].value);
    memory_uses_free(shared[SHARED_MEMORY_USES].value);
    chains_free(shared[SHARED_CHAINS].value);
    operator_runs_free(shared[SHARED_OPERATOR_RUNS].value);
    free(shared[SHARED_STEP_FLOPS].value);
    module_calls_free(shared[SHARED_MODULE_CALLS].value);
    counting_free(shared[SHARED_COUNTING].value);
}

/* A result may ask for others while it is made. None asks for itself, so the locks cannot deadlock. */
static const void *shared_result(RankAnalysis *analysis, SharedResult which, void *(*make)(RankAnalysis *))
{
    Lazy *lazy = &analysis->shared[which];
    pthread_mutex_lock(&lazy->lock);
    if (!lazy->is_made)
        lazy->value = make(analysis);
    lazy->is_made = true;
    pthread_mutex_unlock(&lazy->lock);
    return lazy->value;
}

// NOLINTBEGIN(bugprone-macro-parentheses): a type
#define SHARED_RESULT(Type, name, which, expression)                                                         \
    static void *make_##name(RankAnalysis *analysis)                                                         \
    {                                                                                                        \
        return expression;                                                                                   \
    }                                                                                                        \
    const Type *rank_##name(RankAnalysis *analysis)                                                          \
    {                                                                                                        \
        return shared_result(analysis, which, make_##name);                                                  \
    }
// NOLINTEND(bugprone-macro-parentheses)

SHARED_RESULT(Graph, graph, SHARED_GRAPH, graph_build(analysis->model))
SHARED_RESULT(StackTimeline, stack_timeline, SHARED_STACK_TIMELINE, stack_timeline_new(rank_graph(analysis)))
SHARED_RESULT(IdleBlames, idle_blames, SHARED_IDLE_BLAMES,
              idle_blames_find(rank_graph(analysis), rank_stack_timeline(analysis)))
SHARED_RESULT(Counting, counting, SHARED_COUNTING,
              counting_is_possible(analysis->model) ? counting_of(analysis->model) : NULL)
SHARED_RESULT(ModuleCalls, module_calls, SHARED_MODULE_CALLS,
              model_has(analysis->model, EVENT_MODULE)
                  ? module_calls_of(analysis->model, rank_counting(analysis))
                  : NULL)
SHARED_RESULT(StepFlops, step_flops, SHARED_STEP_FLOPS,
              step_flops_find(analysis->model, rank_counting(analysis)))
SHARED_RESULT(OperatorRuns, operator_runs, SHARED_OPERATOR_RUNS, operator_runs_find(analysis->model))
SHARED_RESULT(Chains, chains, SHARED_CHAINS,
              chains_find(analysis->model, rank_operator_runs(analysis), rank_module_calls(analysis)))
SHARED_RESULT(ServingCost, serving_costs, SHARED_SERVING_COSTS, serving_costs_find(analysis))
SHARED_RESULT(MemoryUses, memory_uses, SHARED_MEMORY_USES, memory_uses_find(analysis))
SHARED_RESULT(FindingContext, finding_context, SHARED_FINDING_CONTEXT,
              finding_context_new(analysis, window_of(rank_graph(analysis))))
SHARED_RESULT(KernelFindings, kernel_findings, SHARED_KERNEL_FINDINGS,
              kernel_findings_find(rank_finding_context(analysis)))

const Matching *merged_matching(MergedTables *merged)
{
    if (merged->matching)
        return merged->matching;
    merged->matching = matching_build(merged);
    /* The note is about the tables that compare ranks, so it is given together with them. */
    char *note = merged->of[VIEW_notes] ? matching_describe_doubts(merged->matching) : NULL;
    if (note)
        view_row_of_run(merged->of[VIEW_notes], note);
    free(note);
    return merged->matching;
}

const Hang *merged_hang(MergedTables *merged)
{
    if (!merged->hang)
        merged->hang = hang_find(merged);
    return merged->hang;
}

void merged_release(MergedTables *merged)
{
    hang_free(merged->hang);
    matching_free(merged->matching);
}
