/* The `utilization` table: how long each device was busy and idle. */
#include "analysis/tally.h"
#include "model/range_set.h"

enum {
    RANK,
    DEVICE,
    SPAN,
    BUSY,
    COMPUTE,
    IDLE,
    BUSY_SHARE,
    FIRST,
    LAST,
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
    [FIRST] = {"first", CELL_TIME, MERGE_DERIVED, SHOW_NEVER},
    [LAST] = {"last", CELL_TIME, MERGE_DERIVED, SHOW_NEVER},
    [BUSY_REACH] = {"busy_reach", CELL_TIME, MERGE_DERIVED, SHOW_NEVER},
    [COMPUTE_REACH] = {"compute_reach", CELL_TIME, MERGE_DERIVED, SHOW_NEVER},
};

static void keys_of(const Model *model, uint64_t stream, Cell keys[])
{
    keys[RANK].integer = model->trace->rank;
    keys[DEVICE].integer = model->trace->streams.items[stream].device;
}

static void collect(Tally *tally, const Model *model)
{
    tally_use_ids(tally, keys_of, model->trace->streams.count);
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (event->flags & DEVICE_UNTIMED || !model_selects(model, node->step))
            continue;
        int64_t start_ns = event->start_ns, end_ns = event->end_ns;
        Cell *row = tally_device(tally, event->stream, i);
        if (row[FIRST].integer == UNKNOWN)
            row[FIRST].integer = start_ns;
        cell_raise(&row[LAST], end_ns);
        row[BUSY].integer += range_cover(&row[BUSY_REACH].integer, start_ns, end_ns);
        if (event->type == EVENT_KERNEL && !node->communicates)
            row[COMPUTE].integer += range_cover(&row[COMPUTE_REACH].integer, start_ns, end_ns);
    }
    for (size_t i = 0; i < tally->table->row_count; i++) {
        Cell *row = tally_row(tally, i);
        row[SPAN].integer = row[LAST].integer - row[FIRST].integer;
    }
}

static void derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    row[IDLE].integer = row[SPAN].integer - row[BUSY].integer;
    row[BUSY_SHARE] = share_of(row[BUSY], row[SPAN].integer);
}

const View utilization_view = {
    .title = "Device utilization",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST_AND_DEVICE,
    .gpu_order = {"busy_ns"},
    .brief_rows = 8,
    .collect = collect,
    .derive = derive,
};
