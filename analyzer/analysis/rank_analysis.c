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
    idleness_free(analysis->idleness.made);
    graph_free(analysis->graph.made);
}

const Graph *rank_graph(RankAnalysis *analysis)
{
    pthread_mutex_lock(&analysis->graph.lock);
    if (!analysis->graph.made)
        analysis->graph.made = graph_build(analysis->model);
    pthread_mutex_unlock(&analysis->graph.lock);
    return analysis->graph.made;
}

const Idleness *rank_idleness(RankAnalysis *analysis)
{
    const Graph *graph = rank_graph(analysis);
    pthread_mutex_lock(&analysis->idleness.lock);
    if (!analysis->idleness.made)
        analysis->idleness.made = idleness_explain(graph);
    pthread_mutex_unlock(&analysis->idleness.lock);
    return analysis->idleness.made;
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
