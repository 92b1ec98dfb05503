/* The MACs and FLOPs of each operator that computes something, in the forward and the backward pass. */
#include "analysis/framework/counting.h"
#include "analysis/rank_analysis.h"
#include "analysis/tally.h"

enum {
    NAME,
    CALLS,
    MACS,
    FLOPS,
    CPU,
    DEVICE,
    RATE,
    UNCOUNTED_CALLS
};

static const Column columns[] = {
    [NAME] = {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [CALLS] = {"calls", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [MACS] = {"macs", CELL_MACS, MERGE_SUM, SHOW_IF_ROOM},
    [FLOPS] = {"flops", CELL_FLOPS, MERGE_SUM, SHOW_ALWAYS},
    [CPU] = {"cpu_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [DEVICE] = {"device_ns", CELL_TIME, MERGE_SUM, SHOW_IF_NONZERO},
    [RATE] = {"flops_per_s", CELL_FLOP_RATE, MERGE_DERIVED, SHOW_ALWAYS},
    [UNCOUNTED_CALLS] = {"uncounted_calls", CELL_COUNT, MERGE_SUM, SHOW_IF_NONZERO},
};

static bool computes(const Model *model, const Counting *counting, uint32_t index)
{
    const Work *work = counting_work(counting, index);
    return work ? work->flops > 0
                : counting->of[index] == UNCOUNTED && model->trace->host.items[index].type == EVENT_OPERATOR;
}

static void add_run(Tally *tally, Cell row[], const Work *work, int64_t device_ns)
{
    row[CALLS].integer++;
    row[UNCOUNTED_CALLS].integer += !work;
    cell_add(&row[MACS], work ? work->macs : 0);
    cell_add(&row[FLOPS], work ? work->flops : 0);
    tally_add_device_time(tally, &row[DEVICE], device_ns);
}

static void collect(Tally *tally, const Model *model)
{
    const Counting *counting = rank_counting(tally->analysis);
    if (!counting)
        return;
    tally_use_names(tally);
    const HostEvent *events = model->trace->host.items;
    for (size_t i = 0; i < model->trace->host.count; i++) {
        if (!computes(model, counting, i) || replays_captured(&counting->replays, i) ||
            !model_counts(model, &model->host[i]))
            continue;
        Cell *row = tally_host(tally, events[i].name, i);
        add_run(tally, row, counting_work(counting, i), model->launched[i].device_ns);
        cell_add(&row[CPU], events[i].end_ns - events[i].start_ns);
    }
    ARRAY_FOR_EACH (replay, &counting->replays.list) {
        if (!computes(model, counting, replay->event))
            continue;
        Where where = where_on_host(model, replay->launch);
        where.shape = where_on_host(model, replay->event).shape;
        add_run(tally, tally_at(tally, events[replay->event].name, where),
                counting_work(counting, replay->event), replay->device_ns);
    }
}

static void derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    if (row[UNCOUNTED_CALLS].integer == row[CALLS].integer)
        row[MACS].integer = row[FLOPS].integer = UNKNOWN;
    row[RATE].real = counting_rate(row[FLOPS].integer, row[CPU].integer, row[DEVICE].integer);
}

const View flops_view = {
    .title = "FLOPs by operator",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST | BY(SHAPE),
    .order = {"flops", "device_ns", "cpu_ns"},
    .cpu_order = {"cpu_ns"},
    .gpu_order = {"device_ns"},
    .collect = collect,
    .derive = derive,
};
