/* model_select(): chooses steps, and adds their device work up the host trees. */
#include "model/model.h"

#include <stdlib.h>

static uint32_t common_ancestor(const Model *model, uint32_t a, uint32_t b)
{
    while (a != b && a != NONE && b != NONE) {
        if (a > b)
            a = model->host[a].parent;
        else
            b = model->host[b].parent;
    }
    return a == b ? a : NONE;
}

static void charge(Model *model, uint32_t host_event, Launched work)
{
    if (host_event == NONE)
        return;
    Launched *total = &model->launched[host_event];
    total->kernel_ns = value_add(total->kernel_ns, work.kernel_ns);
    total->device_ns = value_add(total->device_ns, work.device_ns);
}

static void charge_launches(Model *model)
{
    for (size_t i = 0; i < model->trace->device.count; i++) {
        const DeviceEvent *event = &model->trace->device.items[i];
        const DeviceNode *node = &model->device[i];
        if (!model_selects(model, node->step))
            continue;
        int64_t duration_ns = event->end_ns - event->start_ns;
        Launched work = {event->type == EVENT_KERNEL ? duration_ns : 0, duration_ns};
        charge(model, node->launch, work);
        if (node->capture == NONE)
            continue;
        /* A graph's node is charged along two paths, and must count once where they meet. */
        charge(model, model->host[node->capture].parent, work);
        charge(model, common_ancestor(model, node->launch, node->capture),
               (Launched){-work.kernel_ns, -work.device_ns});
    }
}

void model_select(Model *model, StepRange range)
{
    model->whole_run = range.first == WHOLE_RUN.first && range.last == WHOLE_RUN.last;
    ARRAY_FOR_EACH (step, &model->steps)
        step->selected = step->number >= range.first && step->number <= range.last;

    free(model->launched);
    model->launched = memory_zeroed(model->trace->host.count, sizeof *model->launched);
    if (model->trace->device.count == 0)
        return;
    charge_launches(model);
    for (size_t i = model->trace->host.count; i-- > 0;)
        charge(model, model->host[i].parent, model->launched[i]);
}
