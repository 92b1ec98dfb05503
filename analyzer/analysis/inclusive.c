#include "analysis/inclusive.h"

static void add_spread_call(const Model *model, Cell row[], uint32_t host_event)
{
    const HostNode *node = &model->host[host_event];
    cell_add(&row[INCLUSIVE_SPREAD_CALLS], model_counts(model, node));
    if (model->device_timed)
        cell_add(&row[INCLUSIVE_SPREAD_DEVICE], model->launched[host_event].device_ns);
    if (node->flags & NODE_IS_CUT) {
        cell_add(&row[INCLUSIVE_CUT_CALLS], model_counts(model, node));
        cell_add(&row[INCLUSIVE_CUT_CPU], model_counted_ns(model, host_event));
    }
}

/* Whether the work under an event counts although the event does not. With --steps, the step in which a
 * detached range began may be in an earlier stretch, and not loaded. */
static bool counts_from_elsewhere(const Model *model, uint32_t host_event)
{
    const HostNode *node = &model->host[host_event];
    if (!(node->flags & NODE_SPREADS) || node->flags & NODE_HOLDS_CAPTURE)
        return node->flags & NODE_HOLDS_CAPTURE;
    return model_chooses(model, node) ||
           (model->trace->host.items[host_event].flags & HOST_MAY_CROSS && node->step == NONE &&
            node->share == SHARE_OF_NEIGHBOR && !model->trace->stretch.is_first);
}

Cell *inclusive_add(Tally *tally, uint32_t host_event)
{
    const Model *model = tally->model;
    const HostEvent *event = &model->trace->host.items[host_event];
    const HostNode *node = &model->host[host_event];
    Launched work = model->launched[host_event];
    bool selected = model_counts(model, node);
    if (!selected && !(counts_from_elsewhere(model, host_event) &&
                       (work.device_ns > 0 || model_counted_ns(model, host_event) > 0)))
        return NULL;

    Cell *row = tally_host(tally, event->name, host_event);
    row[INCLUSIVE_CALLS].integer += selected;
    if (node->flags & NODE_REPEATED)
        return row;
    int64_t cpu_ns = model_counted_ns(model, host_event);
    tally_add_device_time(tally, &row[INCLUSIVE_KERNEL], work.kernel_ns);
    tally_add_device_time(tally, &row[INCLUSIVE_DEVICE], work.device_ns);
    row[INCLUSIVE_OUTER_CALLS].integer += selected;
    cell_add_length(&row[INCLUSIVE_CPU], cpu_ns);
    if (selected && !(node->flags & NODE_IS_CUT))
        cell_bound_length(&row[INCLUSIVE_CPU_MIN], &row[INCLUSIVE_CPU_MAX], cpu_ns);
    if (__builtin_expect(node->flags & NODE_SPREADS, 0)) {
        add_spread_call(model, row, host_event);
    } else if (selected && model->device_timed) {
        cell_lower(&row[INCLUSIVE_DEVICE_MIN], work.device_ns);
        cell_raise(&row[INCLUSIVE_DEVICE_MAX], work.device_ns);
    }
    return row;
}

static void bound_by_average(Cell *least, Cell *most, Cell total, Cell calls)
{
    Cell average = cell_average(total, calls.integer);
    if (average.integer == UNKNOWN)
        return;
    cell_lower(least, average.integer);
    cell_raise(most, average.integer);
}

void inclusive_finish_stretches(ViewId view, Table *table)
{
    for (size_t i = 0; i < table->row_count; i++) {
        Cell *row = view_own_cells(view, table, i);
        bound_by_average(&row[INCLUSIVE_DEVICE_MIN], &row[INCLUSIVE_DEVICE_MAX], row[INCLUSIVE_SPREAD_DEVICE],
                         row[INCLUSIVE_SPREAD_CALLS]);
        bound_by_average(&row[INCLUSIVE_CPU_MIN], &row[INCLUSIVE_CPU_MAX], row[INCLUSIVE_CUT_CPU],
                         row[INCLUSIVE_CUT_CALLS]);
    }
}

void inclusive_derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    row[INCLUSIVE_CPU_AVG] = cell_average(row[INCLUSIVE_CPU], row[INCLUSIVE_OUTER_CALLS].integer);
    row[INCLUSIVE_DEVICE_AVG] = cell_average(row[INCLUSIVE_DEVICE], row[INCLUSIVE_OUTER_CALLS].integer);
}
