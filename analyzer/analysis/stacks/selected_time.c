#include "analysis/stacks/selected_time.h"

RangeSet selected_time_of(const Model *model)
{
    RangeSet time = {0};
    if (model->whole_run)
        range_set_add(&time, model_own_span(model).start_ns, model_own_span(model).end_ns);
    /* A step counts whole where it starts. */
    RangeSet own = {0}, others = {0};
    ARRAY_FOR_EACH (step, &model->steps)
        if (!step->selected && model->whole_run)
            range_set_add(&others, step->start_ns, step->end_ns);
    range_set_remove(&time, &others);
    array_free(&others);
    ARRAY_FOR_EACH (step, &model->steps)
        if (step->selected && (!model->whole_run || model->has_shares))
            range_set_add(&own, step->start_ns, step->end_ns);
    range_set_include(&time, &own);
    array_free(&own);
    range_set_remove(&time, &model->trace->pauses);
    return time;
}

RangeSet busy_time_of(const Graph *graph)
{
    RangeSet busy = {0};
    for (size_t i = 0; i < graph->timed_count; i++)
        range_set_add(&busy, graph->model->trace->device.items[i].start_ns,
                      graph->model->trace->device.items[i].end_ns);
    range_set_include(&busy, &graph->unseen);
    return busy;
}

RangeSet idle_time_of(const Graph *graph)
{
    RangeSet busy = busy_time_of(graph), idle = {0};
    for (size_t i = 1; i < busy.count; i++)
        range_set_add(&idle, busy.items[i - 1].end_ns, busy.items[i].start_ns);
    array_free(&busy);
    return idle;
}
