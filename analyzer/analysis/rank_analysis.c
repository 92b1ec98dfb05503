#include "analysis/rank_analysis.h"

#include "analysis/graph/graph.h"
#include "analysis/graph/idle_causes.h"
#include "analysis/ranks/matching.h"

RankAnalysis rank_analysis_new(const Model *model)
{
    return (RankAnalysis){
        .model = model, .graph.lock = PTHREAD_MUTEX_INITIALIZER, .idleness.lock = PTHREAD_MUTEX_INITIALIZER};
}

void rank_analysis_free(RankAnalysis *analysis)
{
    idleness_free(analysis->idleness.value);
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

const Idleness *rank_idleness(RankAnalysis *analysis)
{
    const Graph *graph = rank_graph(analysis);
    pthread_mutex_lock(&analysis->idleness.lock);
    if (!analysis->idleness.value)
        analysis->idleness.value = idleness_explain(graph);
    pthread_mutex_unlock(&analysis->idleness.lock);
    return analysis->idleness.value;
}

const Matching *merged_matching(MergedTables *merged)
{
    if (!merged->matching)
        merged->matching = matching_build(merged);
    return merged->matching;
}

void merged_release(MergedTables *merged)
{
    matching_free(merged->matching);
}
