#include "analysis/work.h"

#include "analysis/tally.h"
#include "model/crossing.h"

#include <stdlib.h>

static void measure_crossing_ranges(const Model *model, HostWork work[])
{
    Amounts *own = memory_zeroed(model->trace->host.count, sizeof *own);
    for (size_t i = 0; i < model->trace->host.count; i++) {
        own[i] = (Amounts){work[i].waiting_ns, work[i].device_work_ns};
        if (model->host[i].parent != NONE)
            amounts_add(&own[model->host[i].parent], own[i], -1);
    }
    RangeTotals totals = crossing_totals(model, own);
    ARRAY_FOR_EACH (found, &totals)
        work[found->range] = (HostWork){found->total.first, found->total.second};
    array_free(&totals);
    free(own);
}

HostWork *host_work_measure(const Model *model)
{
    HostWork *work = memory_zeroed(model->trace->host.count, sizeof *work);
    MODEL_FOR_EACH (i, event, node, model, device)
        if (node->launch != NONE && counts_in_share(model, node->step))
            work[node->launch].device_work_ns =
                value_add(work[node->launch].device_work_ns, device_work_ns(event, node));
    /* A parent comes before its children, so going backwards finishes each event before its parent. */
    for (size_t i = model->trace->host.count; i-- > 0;) {
        const HostEvent *event = &model->trace->host.items[i];
        if (call_kind_may_block(model_call_kind(model, event)) || model_communicates(model, event))
            work[i].waiting_ns = event->end_ns - event->start_ns;
        if (model->host[i].parent == NONE)
            continue;
        HostWork *parent = &work[model->host[i].parent];
        parent->waiting_ns = value_add(parent->waiting_ns, work[i].waiting_ns);
        parent->device_work_ns = value_add(parent->device_work_ns, work[i].device_work_ns);
    }
    if (model->ranges_cross)
        measure_crossing_ranges(model, work);
    return work;
}
