/* The table `model`: the steps' time by phase. "other" is the time in a step that is in no phase. */
#include "analysis/tally.h"
#include "analysis/work.h"
#include "model/range_set.h"

#include <stdlib.h>

enum {
    POSITION,
    PHASE,
    CALLS,
    CPU,
    CPU_PER_STEP,
    CPU_SHARE,
    KERNEL,
    DEVICE,
    DEVICE_PER_STEP,
    DEVICE_SHARE,
    SHARED_CPU,
    SHARED_DEVICE,
    WORK_CPU,
    WORK_DEVICE,
};
enum {
    OTHER = EVENT_EVALUATION + 1,
    PHASE_COUNT
};

static const Column columns[] = {
    [POSITION] = {"position", CELL_ID, MERGE_KEY, SHOW_NEVER},
    [PHASE] = {"phase", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [CALLS] = {"calls", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [CPU] = {"cpu_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [CPU_PER_STEP] = {"cpu_per_step_ns", CELL_TIME, MERGE_DERIVED, SHOW_IF_ROOM},
    [CPU_SHARE] = {"cpu_share", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [KERNEL] = {"kernel_ns", CELL_TIME, MERGE_SUM, SHOW_IN_DATA},
    [DEVICE] = {"device_ns", CELL_TIME, MERGE_SUM, SHOW_IF_NONZERO},
    [DEVICE_PER_STEP] = {"device_per_step_ns", CELL_TIME, MERGE_DERIVED, SHOW_IF_ROOM},
    [DEVICE_SHARE] = {"device_share", CELL_SHARE, MERGE_DERIVED, SHOW_IF_NONZERO},
    [SHARED_CPU] = {"shared_cpu_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
    [SHARED_DEVICE] = {"shared_device_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
    [WORK_CPU] = {"work_cpu_ns", CELL_TIME, MERGE_COMPARED, SHOW_NEVER},
    [WORK_DEVICE] = {"work_device_ns", CELL_TIME, MERGE_COMPARED, SHOW_NEVER},
};

static void keys_of(const Model *model, uint64_t id, Cell keys[])
{
    (void)model;
    /* Stored summaries have `other` at position EVENT_EVALUATION, so the two rows share that position. */
    keys[POSITION].integer = id == OTHER ? EVENT_EVALUATION : id;
    keys[PHASE].text = id == OTHER ? "other" : event_type_name(id);
}

static void add_host_time(Tally *tally, int phase, Where where, int64_t time_ns)
{
    Cell *row = tally_at(tally, phase, where);
    row[CALLS].integer++;
    cell_add(&row[CPU], time_ns);
    if (counts_in_share(tally->model, where.step))
        cell_add(&row[SHARED_CPU], time_ns);
}

static void collect_host(Tally *tally, const Model *model)
{
    struct {
        int64_t reach_ns, length_ns;
    } *in_phases = memory_new(model->steps.count, sizeof *in_phases);
    for (size_t i = 0; i < model->steps.count; i++) {
        in_phases[i].reach_ns = UNKNOWN;
        in_phases[i].length_ns = 0;
    }
    Where where = NOWHERE;
    ARRAY_FOR_EACH (span, &model->phases) {
        if (!model_counts(model, span))
            continue;
        where.thread = span->thread;
        where.step = span->step;
        add_host_time(tally, span->phase, where,
                      range_set_outside(&model->trace->pauses, span->start_ns, span->end_ns));
        if (span->step != NONE)
            in_phases[span->step].length_ns +=
                range_cover(&in_phases[span->step].reach_ns, span->start_ns,
                            value_min(span->end_ns, model->steps.items[span->step].end_ns));
    }
    ARRAY_FOR_EACH (step, &model->steps) {
        if (!step->selected)
            continue;
        where.thread = step->host_event == NONE ? NONE : model->trace->host.items[step->host_event].thread;
        where.step = step - model->steps.items;
        add_host_time(tally, EVENT_STEP, where, step->end_ns - step->start_ns);
        add_host_time(tally, OTHER, where, step->end_ns - step->start_ns - in_phases[where.step].length_ns);
    }
    free(in_phases);
}

static void add_device_time(Tally *tally, int phase, uint32_t device_event, Launched work)
{
    Cell *row = tally_device(tally, phase, device_event);
    cell_add(&row[KERNEL], work.kernel_ns);
    cell_add(&row[DEVICE], work.device_ns);
    if (counts_in_share(tally->model, tally->model->device[device_event].step))
        cell_add(&row[SHARED_DEVICE], work.device_ns);
}

/* Consecutive events in the same step and phase are added up before their row is looked up, unless --by
 * thread must tell them apart. */
static void collect_device(Tally *tally, const Model *model)
{
    const DeviceEvent *events = model->trace->device.items;
    const DeviceNode *nodes = model->device;
    size_t count = model->trace->device.count;
    for (size_t first = 0, end = 0; first < count; first = end) {
        DeviceNode node = nodes[first];
        size_t limit = tally->splits & BY(THREAD) ? first + 1 : count;
        Cell kernels = {0}, others = {0};
        for (; end < limit && nodes[end].step == node.step && nodes[end].phase == node.phase &&
               nodes[end].share == node.share;
             end++) {
            if (events[end].type == EVENT_KERNEL)
                cell_add_length(&kernels, events[end].end_ns - events[end].start_ns);
            else
                cell_add_length(&others, events[end].end_ns - events[end].start_ns);
        }
        if (!model_counts(model, &node))
            continue;
        Launched work = {kernels.integer, value_add(kernels.integer, others.integer)};
        if (node.step != NONE)
            add_device_time(tally, EVENT_STEP, first, work);
        if (node.step != NONE || node.phase != NO_PHASE)
            add_device_time(tally, node.phase == NO_PHASE ? OTHER : node.phase, first, work);
    }
}

/* A phase's outermost events hold all of the waiting in it. */
static void subtract_waiting(Tally *tally, const Model *model)
{
    MODEL_FOR_EACH (i, event, node, model, host)
        if (tally->work[i].waiting_ns > 0 && node->phase != NO_PHASE && model_counts(model, node) &&
            (node->parent == NONE || model->host[node->parent].phase == NO_PHASE))
            cell_add(&tally_host(tally, node->phase, i)[WORK_CPU],
                     -value_min(tally->work[i].waiting_ns, event->end_ns - event->start_ns));
}

/* A phase's work is its time without the waiting in it; see work.h. */
static void collect_work(Tally *tally, const Model *model)
{
    for (int phase = EVENT_DATALOADER; phase <= EVENT_EVALUATION; phase++) {
        Cell *row = tally_is_cached(tally, phase) ? tally_cached_row(tally, phase) : NULL;
        if (!row || (row[CALLS].integer == 0 && row[DEVICE].integer <= 0))
            continue;
        row[WORK_CPU].integer = row[CALLS].integer > 0 ? row[CPU].integer : UNKNOWN;
        row[WORK_DEVICE] = row[DEVICE];
    }
    subtract_waiting(tally, model);
    if (!model->kernels_communicate || !model->device_timed)
        return;
    MODEL_FOR_EACH (i, event, node, model, device)
        if (node->communicates && node->phase != NO_PHASE && model_counts(model, node))
            cell_add(&tally_device(tally, node->phase, i)[WORK_DEVICE], event->start_ns - event->end_ns);
}

static void collect(Tally *tally, const Model *model)
{
    if (model->steps.count == 0 && model->phases.count == 0)
        return;
    tally_use_ids(tally, keys_of, PHASE_COUNT);
    /* A phase that never ran still has a row of zeros, so that the reader sees that it is missing. That is
     * not done for evaluation, which many programs lack, or when rows are split by thread or step. */
    for (int phase = 0; (tally->splits & BY_HOST) == 0 && phase < PHASE_COUNT; phase++)
        if (phase != EVENT_EVALUATION)
            tally_at(tally, phase, NOWHERE);
    collect_host(tally, model);
    collect_device(tally, model);
    for (size_t i = 0; !model->device_timed && i < tally->table->row_count; i++) {
        Cell *row = tally_row(tally, i);
        row[KERNEL].integer = row[DEVICE].integer = row[SHARED_DEVICE].integer = UNKNOWN;
    }
    if (tally->work)
        collect_work(tally, model);
}

static void derive(Cell row[], const RunTotals *totals)
{
    row[CPU_SHARE] = share_of(row[SHARED_CPU], totals->shared_ns);
    row[DEVICE_SHARE] = share_of(row[SHARED_DEVICE], totals->shared_ns);
}

/* A row of one rank or step is divided by the steps that it covers, not by those of the whole job. */
static void derive_per_step(Table *table)
{
    int64_t *steps = memory_new(table->row_count, sizeof *steps);
    for (size_t i = 0; i < table->row_count; i++) {
        const Cell *row = view_own_cells(VIEW_model, table, i);
        steps[i] = row[POSITION].integer == EVENT_STEP ? row[CALLS].integer : 0;
    }
    view_sum_within(VIEW_model, table, BY(RANK) | BY(STEP), steps);
    for (size_t i = 0; i < table->row_count; i++) {
        Cell *row = view_own_cells(VIEW_model, table, i);
        row[CPU_PER_STEP] = cell_average(row[SHARED_CPU], steps[i]);
        row[DEVICE_PER_STEP] = cell_average(row[SHARED_DEVICE], steps[i]);
    }
    free(steps);
}

const View model_view = {
    .title = "Phases",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST,
    .cpu_order = {"cpu_ns"},
    .gpu_order = {"device_ns"},
    .brief_rows = PHASE_COUNT,
    .nonzero_columns = {"calls"},
    .adds_over_steps = true,
    .collect = collect,
    .derive = derive,
    .derive_from_all_rows = derive_per_step,
};
