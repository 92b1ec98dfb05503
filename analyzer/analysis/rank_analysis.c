#include "analysis/rank_analysis.h"

#include "analysis/graph/graph.h"
#include "analysis/graph/idle_causes.h"
#include "analysis/ranks/matching.h"

#include <stdlib.h>

RankAnalysis rank_analysis_new(const Model *model)
{
    return (RankAnalysis){
        .model = model, .graph.lock = PTHREAD_MUTEX_INITIALIZER, .idle.lock = PTHREAD_MUTEX_INITIALIZER};
}

void rank_analysis_free(RankAnalysis *analysis)
{
    idle_blames_free(analysis->idle.value);
    graph_free(analysis->graph.value);
}

const Graph *rank_graph(RankAnalysis *analysis)
{
    pthread_mutex_lock(&analysis->graph.lock);
    if (!analysis->graph.value)
        analysis->graph.value = graph_build(analysis->model);
    pthread_mutex_unlock(&analysis->graph.lock);
    return analysis->graph.value;
}

const IdleBlames *rank_idle_blames(RankAnalysis *analysis)
{
    const Graph *graph = rank_graph(analysis);
    pthread_mutex_lock(&analysis->idle.lock);
    if (!analysis->idle.value)
        analysis->idle.value = idle_blames_find(graph);
    pthread_mutex_unlock(&analysis->idle.lock);
    return analysis->idle.value;
}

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

void merged_release(MergedTables *merged)
{
    matching_free(merged->matching);
}
