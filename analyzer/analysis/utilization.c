/* The `utilization` table: how long each device was busy and idle.
 *
 * `busy_share` is a share of the span from the device's first work to its last. `step_busy_share` is a share
 * of the steps' time, as pace.h measures it. If the only step lasts 10 ms and its only kernel 4 ms, the first
 * is 100% and the second 40%. */
#include "analysis/graph/pace.h"
#include "analysis/tally.h"

#include <stdlib.h>

enum {
    RANK,
    DEVICE,
    SPAN,
    BUSY,
    COMPUTE,
    IDLE,
    BUSY_SHARE,
    STEP_BUSY_SHARE,
    STEP_BUSY,
    STEP_TIME,
    BUSY_REACH,
    COMPUTE_REACH
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [DEVICE] = {"device", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [SPAN] = {"span_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [BUSY] = {"busy_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [COMPUTE] = {"compute_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [IDLE] = {"idle_ns", CELL_TIME, MERGE_DERIVED, SHOW_ALWAYS},
    [BUSY_SHARE] = {"busy_share", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [STEP_BUSY_SHARE] = {"step_busy_share", CELL_SHARE, MERGE_DERIVED, SHOW_IF_NONZERO},
    [STEP_BUSY] = {"step_busy_ns", CELL_TIME, MERGE_SUM, SHOW_IN_DATA},
    [STEP_TIME] = {"steps_ns", CELL_TIME, MERGE_SUM, SHOW_IN_DATA},
    [BUSY_REACH] = {"busy_reach", CELL_TIME, MERGE_DERIVED, SHOW_NEVER},
    [COMPUTE_REACH] = {"compute_reach", CELL_TIME, MERGE_DERIVED, SHOW_NEVER},
};

static void keys_of(const Model *model, uint64_t stream, Cell keys[])
{
    keys[RANK].integer = model->trace->rank;
    keys[DEVICE].integer = model->trace->streams.items[stream].device;
}

/* The time of the selected steps. */
typedef struct {
    RangeSet time;
    int64_t length_ns;
    Range *by_step; /* with --by step, the part of that time for the row of each step; otherwise NULL */
} StepTime;

static bool share_row(const Step *a, const Step *b)
{
    return a->round == b->round && a->number == b->number;
}

/* Threads that run the same step at the same time share its row. */
static Range *ranges_by_step(const Model *model, const StepPace paces[])
{
    const Step *steps = model->steps.items;
    Range *ranges = memory_new(model->steps.count, sizeof *ranges);
    for (size_t first = 0, end = 0; first < model->steps.count;) {
        while (end < model->steps.count && share_row(&steps[first], &steps[end]))
            end++;
        for (Range range = {paces[first].from_ns, paces[end - 1].done_ns}; first < end; first++)
            ranges[first] = range;
    }
    return ranges;
}

static StepTime step_time_of(const Tally *tally, const Model *model)
{
    StepPace *paces = pace_of_steps(model);
    StepTime steps = {.by_step = tally->splits & BY(STEP) ? ranges_by_step(model, paces) : NULL};
    for (size_t i = 0; i < model->steps.count; i++)
        if (model->steps.items[i].selected)
            pace_add_time(&steps.time, model, &paces[i]);
    steps.length_ns = range_set_length(&steps.time);
    free(paces);
    return steps;
}

/* How much of the interval lies in the time of the steps that a row is about. */
static inline int64_t within_steps(const StepTime *steps, uint32_t step, int64_t start_ns, int64_t end_ns)
{
    if (!steps->by_step)
        return range_set_within(&steps->time, start_ns, end_ns);
    if (step == NONE)
        return 0;
    Range own = steps->by_step[step];
    return range_set_within(&steps->time, value_max(start_ns, own.start_ns), value_min(end_ns, own.end_ns));
}

static int64_t time_of_row(const StepTime *steps, uint32_t step)
{
    return steps->by_step ? within_steps(steps, step, -TIME_LIMIT_NS, TIME_LIMIT_NS) : steps->length_ns;
}

/* Adds the time from the end of the row's work so far to the end of this event. Work that runs on into a
 * pause is still busy time. */
static inline void add_work(Cell row[], const Model *model, const DeviceEvent *event, const DeviceNode *node,
                            const StepTime *steps)
{
    int64_t idle_ns = 0, counts = model_counts(model, node);
    if (row[BUSY_REACH].integer == UNKNOWN)
        row[STEP_TIME].integer = time_of_row(steps, node->step);
    else if (event->start_ns > row[BUSY_REACH].integer)
        idle_ns = range_set_outside(&model->trace->pauses, row[BUSY_REACH].integer, event->start_ns);
    int64_t busy_ns = range_cover(&row[BUSY_REACH].integer, event->start_ns, event->end_ns);
    cell_raise(&row[BUSY_REACH], event->end_ns);
    row[BUSY].integer += counts * busy_ns;
    row[SPAN].integer += counts * (idle_ns + busy_ns);
    row[STEP_BUSY].integer += within_steps(steps, node->step, event->end_ns - busy_ns, event->end_ns);
    if (event->type == EVENT_KERNEL && !node->communicates)
        row[COMPUTE].integer +=
            counts * range_cover(&row[COMPUTE_REACH].integer, event->start_ns, event->end_ns);
}

static void forget_steps_of_rows_without_any(Tally *tally)
{
    for (size_t i = 0; i < tally->table->row_count; i++) {
        Cell *row = tally_row(tally, i);
        if (row[STEP_TIME].integer == 0)
            row[STEP_TIME].integer = row[STEP_BUSY].integer = UNKNOWN;
    }
}

static void collect(Tally *tally, const Model *model)
{
    tally_use_ids(tally, keys_of, model->trace->streams.count);
    StepTime steps = step_time_of(tally, model);
    MODEL_FOR_EACH (i, event, node, model, device) {
        /* An earlier stretch knows the thread of the work that it launched. */
        bool lacks_thread = tally->splits & BY(THREAD) && node->launch == NONE && !model_counts(model, node);
        if (!(event->flags & DEVICE_UNTIMED) && tally_unites(tally, node) && !lacks_thread)
            add_work(tally_device(tally, event->stream, i), model, event, node, &steps);
    }
    forget_steps_of_rows_without_any(tally);
    array_free(&steps.time);
    free(steps.by_step);
}

static void derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    row[IDLE].integer = row[SPAN].integer - row[BUSY].integer;
    row[BUSY_SHARE] = share_of(row[BUSY], row[SPAN].integer);
    row[STEP_BUSY_SHARE] = share_of(row[STEP_BUSY], row[STEP_TIME].integer);
}

/* A stream or a thread has rows only in the stretches in which it works, but its share is of all steps. */
static void finish_stretches(ViewId id, Table *table)
{
    int64_t steps_ns = UNKNOWN;
    for (size_t i = 0; i < table->row_count; i++)
        steps_ns = value_max(steps_ns, view_own_cells(id, table, i)[STEP_TIME].integer);
    for (size_t i = 0; table_find_column(table, "step") < 0 && i < table->row_count; i++)
        if (view_own_cells(id, table, i)[STEP_TIME].integer > 0)
            view_own_cells(id, table, i)[STEP_TIME].integer = steps_ns;
}

const View utilization_view = {
    .title = "Device utilization",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST_AND_DEVICE,
    .gpu_order = {"busy_ns"},
    .brief_rows = 4,
    .finish_stretches = finish_stretches,
    .collect = collect,
    .derive = derive,
};
