/* The `operators` table: each operator's total time, and its self time, which leaves out its children. */
#include "analysis/inclusive.h"
#include "analysis/work.h"
#include "model/self_times.h"

#include <stdlib.h>

enum {
    SELF_CPU = INCLUSIVE_COLUMN_COUNT,
    SELF_DEVICE,
    SHARE,
    SOURCE,
    SHARED,
    WORK_DEVICE,
    COMMUNICATES,
    IS_COLLECTIVE,
};

static const Column columns[] = {
    INCLUSIVE_COLUMNS(SHOW_IN_DATA),
    [SELF_CPU] = {"self_cpu_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [SELF_DEVICE] = {"self_device_ns", CELL_TIME, MERGE_SUM, SHOW_IF_NONZERO},
    [SHARE] = {"share", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [SOURCE] = {"source", CELL_TEXT, MERGE_FIRST, SHOW_IF_ROOM},
    [SHARED] = {"shared_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
    [WORK_DEVICE] = {"work_device_ns", CELL_TIME, MERGE_COMPARED, SHOW_NEVER},
    [COMMUNICATES] = {"communicates", CELL_FLAG, MERGE_COMPARED, SHOW_NEVER},
    [IS_COLLECTIVE] = {"is_collective", CELL_FLAG, MERGE_COMPARED, SHOW_NEVER},
};

/* An operator's share is that of its self time on the device, or on the host if the trace has no device
 * times. */
static bool share_is_of_host_time(const Model *model)
{
    return !model->device_timed || model->trace->device.count == 0;
}

/* Self time that has not been added to its operator's row yet. An operator's children usually come one after
 * another, so their times are subtracted here first, and the row is looked up once. */
typedef struct {
    uint32_t owner;
    int64_t time_ns;
} SelfTime;

static inline void add_self_time(Tally *tally, SelfTime self)
{
    const Model *model = tally->model;
    if (self.owner == NONE ||
        !(model_counts(model, &model->host[self.owner]) ||
          (model->whole_run && model->host[self.owner].flags & NODE_SPREADS && self.time_ns)))
        return;
    Cell *row = tally_host(tally, model->trace->host.items[self.owner].name, self.owner);
    cell_add(&row[SELF_CPU], self.time_ns);
    if (share_is_of_host_time(model) && counts_in_share(model, model->host[self.owner].step))
        cell_add(&row[SHARED], self.time_ns);
}

static bool is_counted(const Tally *tally, const HostEvent *event)
{
    return event->type == EVENT_OPERATOR && tally_in_slice(tally, event->name);
}

/* An operator that was made from a native stack is a function, and so has one place. One that Python calls
 * has many. */
static bool has_native_stack(const Trace *trace, const HostEvent *event)
{
    uint32_t call_site = trace_call_site_of(trace, event);
    return call_site != NONE && !stack_frame_is_python(stack_tables_frame_at(&trace->stacks, call_site));
}

static void collect_host(Tally *tally, const Model *model)
{
    const HostEvent *events = model->trace->host.items;
    SelfTime self = {NONE, 0};
    int64_t *self_ns = model->operators_overlap ? model_self_times(model) : NULL;
    MODEL_FOR_EACH (i, event, node, model, host) {
        uint32_t parent = node->parent;
        if (!self_ns && parent != NONE && (parent == self.owner || is_counted(tally, &events[parent]))) {
            if (parent != self.owner) {
                add_self_time(tally, self);
                self = (SelfTime){parent, 0};
            }
            self.time_ns =
                value_add(self.time_ns, model->host[parent].flags & NODE_SPREADS && model->whole_run
                                            ? -model_counted_ns(model, i)
                                            : event->start_ns - event->end_ns);
        }
        Cell *row = is_counted(tally, event) ? inclusive_add(tally, i) : NULL;
        if (!row)
            continue;
        if (tally->work)
            row[IS_COLLECTIVE].integer = model_communicates(model, event);
        if (tally->work && model->device_timed)
            cell_add(&row[WORK_DEVICE], 0);
        if (!model->device_timed)
            row[SELF_DEVICE].integer = UNKNOWN;
        if (!row[SOURCE].text && has_native_stack(model->trace, event))
            row[SOURCE].text = table_text(tally->table, model_source_of(model, i));
        add_self_time(tally, self);
        self = (SelfTime){i, self_ns ? self_ns[i] * model_counts(model, node) : model_counted_ns(model, i)};
    }
    add_self_time(tally, self);
    free(self_ns);
}

static void collect_device(Tally *tally, const Model *model)
{
    const HostEvent *events = model->trace->host.items;
    MODEL_FOR_EACH (i, event, node, model, device) {
        uint32_t owner = model_device_operator(model, node);
        if (owner == NONE || !tally_in_slice(tally, events[owner].name) || !model_counts(model, node))
            continue;
        Cell *row = tally_host(tally, events[owner].name, owner);
        cell_add_length(&row[SELF_DEVICE], event->end_ns - event->start_ns);
        if (counts_in_share(model, node->step))
            cell_add_length(&row[SHARED], event->end_ns - event->start_ns);
        if (!tally->work)
            continue;
        cell_add(&row[WORK_DEVICE], device_work_ns(event, node));
        cell_raise(&row[COMMUNICATES], node->communicates);
    }
}

static void collect(Tally *tally, const Model *model)
{
    if (!model_has(model, EVENT_OPERATOR))
        return;
    tally_use_names(tally);
    collect_host(tally, model);
    if (model->device_timed)
        collect_device(tally, model);
}

static void derive(Cell row[], const RunTotals *totals)
{
    inclusive_derive(row, totals);
    /* A summary of version 1 may hold a negative self time, from children that overlap. */
    row[SELF_CPU].integer = value_max(row[SELF_CPU].integer, 0);
    row[SHARE] = share_of(row[SHARED], totals->shared_ns);
}

const View operators_view = {
    .title = "Operators",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST | BY(SHAPE),
    .order = {"self_device_ns", "self_cpu_ns"},
    INCLUSIVE_ORDERS,
    .brief_rows = 4,
    .adds_over_steps = true,
    .collect = collect,
    .derive = derive,
};
