#include "analysis/inclusive.h"

Cell *inclusive_add(Tally *tally, uint32_t host_event)
{
    const Model *model = tally->model;
    const HostEvent *event = &model->trace->host.items[host_event];
    const HostNode *node = &model->host[host_event];
    Launched work = model->launched[host_event];
    bool selected = model_selects(model, node->step);
    if (!selected && !(node->flags & NODE_HOLDS_CAPTURE && work.device_ns > 0))
        return NULL;

    Cell *row = tally_host(tally, event->name, host_event);
    row[INCLUSIVE_CALLS].integer += selected;
    if (node->flags & NODE_REPEATED)
        return row;
    tally_add_device_time(tally, &row[INCLUSIVE_KERNEL], work.kernel_ns);
    tally_add_device_time(tally, &row[INCLUSIVE_DEVICE], work.device_ns);
    if (!selected)
        return row;
    row[INCLUSIVE_OUTER_CALLS].integer++;
    cell_add_length(&row[INCLUSIVE_CPU], event->end_ns - event->start_ns);
    cell_bound_length(&row[INCLUSIVE_CPU_MIN], &row[INCLUSIVE_CPU_MAX], event->end_ns - event->start_ns);
    if (model->device_timed) {
        cell_lower(&row[INCLUSIVE_DEVICE_MIN], work.device_ns);
        cell_raise(&row[INCLUSIVE_DEVICE_MAX], work.device_ns);
    }
    return row;
}

void inclusive_derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    row[INCLUSIVE_CPU_AVG] = cell_average(row[INCLUSIVE_CPU], row[INCLUSIVE_OUTER_CALLS].integer);
    row[INCLUSIVE_DEVICE_AVG] = cell_average(row[INCLUSIVE_DEVICE], row[INCLUSIVE_OUTER_CALLS].integer);
}
