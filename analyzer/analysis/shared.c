#include "analysis/shared.h"

#include "analysis/graph/graph.h"
#include "analysis/graph/idleness.h"
#include "analysis/ranks/matching.h"

Subject subject_of(const Model *model)
{
    return (Subject){
        .model = model, .graph.lock = PTHREAD_MUTEX_INITIALIZER, .idleness.lock = PTHREAD_MUTEX_INITIALIZER};
}

void subject_release(Subject *subject)
{
    idleness_free(subject->idleness.made);
    graph_free(subject->graph.made);
}

const Graph *subject_graph(Subject *subject)
{
    pthread_mutex_lock(&subject->graph.lock);
    if (!subject->graph.made)
        subject->graph.made = graph_build(subject->model);
    pthread_mutex_unlock(&subject->graph.lock);
    return subject->graph.made;
}

const Idleness *subject_idleness(Subject *subject)
{
    const Graph *graph = subject_graph(subject);
    pthread_mutex_lock(&subject->idleness.lock);
    if (!subject->idleness.made)
        subject->idleness.made = idleness_explain(graph);
    pthread_mutex_unlock(&subject->idleness.lock);
    return subject->idleness.made;
}

const Matching *merged_matching(Merged *merged)
{
    if (!merged->matching)
        merged->matching = matching_build(merged);
    return merged->matching;
}

void merged_release(Merged *merged)
{
    matching_free(merged->matching);
}
