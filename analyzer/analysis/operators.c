/* Each operator's time, with and without what lies under it. */
#include "analysis/inclusive.h"

enum {
    SELF_CPU = INCLUSIVE_COLUMN_COUNT,
    SELF_DEVICE,
    SHARE,
    SOURCE,
    SHARED
};

static const Column columns[] = {
    INCLUSIVE_COLUMNS(SHOW_IN_DATA),
    [SELF_CPU] = {"self_cpu_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [SELF_DEVICE] = {"self_device_ns", CELL_TIME, MERGE_SUM, SHOW_IF_NONZERO},
    [SHARE] = {"share", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [SOURCE] = {"source", CELL_TEXT, MERGE_FIRST, SHOW_IF_ROOM},
    [SHARED] = {"shared_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
};

/* The share is of the operator's own device time, or of its own host time in a trace that has none. */
static bool shares_host_time(const Model *model)
{
    return !model->device_timed || model->trace->device.count == 0;
}

static void add_self_time(Tally *tally, uint32_t owner, int64_t time_ns)
{
    const Model *model = tally->model;
    uint32_t step = model->host[owner].step;
    if (!model_selects(model, step))
        return;
    Cell *row = tally_host(tally, model->trace->host.items[owner].name, owner);
    cell_add(&row[SELF_CPU], time_ns);
    if (shares_host_time(model) && counts_in_share(model, step))
        cell_add(&row[SHARED], time_ns);
}

static void collect_host(Tally *tally, const Model *model)
{
    const HostEvent *events = model->trace->host.items;
    for (size_t i = 0; i < model->trace->host.count; i++) {
        Cell *row = events[i].type == EVENT_OPERATOR ? inclusive_add(tally, i) : NULL;
        if (row) {
            tally_add_device_time(tally, &row[SELF_DEVICE], 0);
            if (!row[SOURCE].text)
                row[SOURCE].text = table_text(tally->table, model_source_of(model, i));
            add_self_time(tally, i, events[i].end_ns - events[i].start_ns);
        }
        uint32_t parent = model->host[i].parent;
        if (parent != NONE && events[parent].type == EVENT_OPERATOR)
            add_self_time(tally, parent,
                          events[i].start_ns - value_min(events[i].end_ns, events[parent].end_ns));
    }
}

static void collect(Tally *tally, const Model *model)
{
    if (!model_has(model, EVENT_OPERATOR))
        return;
    tally_use_names(tally);
    collect_host(tally, model);
    for (size_t i = 0; model->device_timed && i < model->trace->device.count; i++) {
        const DeviceEvent *event = &model->trace->device.items[i];
        const DeviceNode *node = &model->device[i];
        uint32_t owner = model_device_operator(model, node);
        if (owner == NONE || !model_selects(model, node->step))
            continue;
        Cell *row = tally_host(tally, model->trace->host.items[owner].name, owner);
        cell_add(&row[SELF_DEVICE], event->end_ns - event->start_ns);
        cell_add(&row[SHARED], counts_in_share(model, node->step) ? event->end_ns - event->start_ns : 0);
    }
}

static void derive(Cell row[], const RunTotals *totals)
{
    inclusive_derive(row, totals);
    /* Children that overlap one another could take away more than there is. */
    row[SELF_CPU].integer = value_max(row[SELF_CPU].integer, 0);
    row[SHARE] = share_of(row[SHARED], totals->shared_ns);
}

const View operators_view = {
    .title = "Operators",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST | BY(SHAPE),
    .order = {"self_device_ns", "self_cpu_ns"},
    INCLUSIVE_ORDERS,
    .brief_rows = 6,
    .collect = collect,
    .derive = derive,
};
