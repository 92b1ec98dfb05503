#include "analysis/stacks/selected_time.h"

RangeSet selected_time_of(const Model *model)
{
    RangeSet time = {0};
    if (model->whole_run)
        range_set_add(&time, model->start_ns, model->end_ns);
    ARRAY_FOR_EACH (step, &model->steps)
        if (step->selected && !model->whole_run)
            range_set_add(&time, step->start_ns, step->end_ns);
    range_set_remove(&time, &model->trace->pauses);
    return time;
}

RangeSet idle_time_of(const Graph *graph)
{
    RangeSet idle = {0};
    int64_t busy_until_ns = UNKNOWN;
    for (size_t i = 0; i < graph->timed_count; i++) {
        const DeviceEvent *event = &graph->model->trace->device.items[i];
        if (i > 0)
            range_set_add(&idle, busy_until_ns, event->start_ns);
        busy_until_ns = value_max(busy_until_ns, event->end_ns);
    }
    range_set_remove(&idle, &graph->unseen);
    return idle;
}
