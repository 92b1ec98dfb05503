/* The `transfers` table: the copies and memsets that the device ran, by direction. */
#include "analysis/tally.h"

enum {
    DIRECTION,
    CALLS,
    BYTES,
    TOTAL,
    SHARE,
    RATE,
    AVG,
    LEAST,
    MOST,
    SIZED_CALLS,
    TIMED_CALLS,
    RATED_BYTES,
    RATED,
    SHARED,
};
enum {
    MEMSET = DIRECTION_COUNT
};

static const Column columns[] = {
    [DIRECTION] = {"direction", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [CALLS] = {"calls", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [BYTES] = {"bytes", CELL_BYTES, MERGE_SUM, SHOW_ALWAYS},
    [TOTAL] = {"total_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [SHARE] = {"share", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [RATE] = {"bytes_per_s", CELL_BYTE_RATE, MERGE_DERIVED, SHOW_ALWAYS},
    [AVG] = {"avg_ns", CELL_TIME, MERGE_DERIVED, SHOW_IN_DATA},
    [LEAST] = {"min_ns", CELL_TIME, MERGE_MIN, SHOW_IN_DATA},
    [MOST] = {"max_ns", CELL_TIME, MERGE_MAX, SHOW_IN_DATA},
    [SIZED_CALLS] = {"sized_calls", CELL_COUNT, MERGE_SUM, SHOW_NEVER},
    [TIMED_CALLS] = {"timed_calls", CELL_COUNT, MERGE_SUM, SHOW_NEVER},
    /* The rate is that of the transfers whose size and time are both known. */
    [RATED_BYTES] = {"rated_bytes", CELL_BYTES, MERGE_SUM, SHOW_NEVER},
    [RATED] = {"rated_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
    [SHARED] = {"shared_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
};

static void keys_of(const Model *model, uint64_t id, Cell keys[])
{
    (void)model;
    keys[DIRECTION].text = id == MEMSET ? "memset" : direction_name(id);
}

static void collect(Tally *tally, const Model *model)
{
    tally_use_ids(tally, keys_of, MEMSET + 1);
    ARRAY_FOR_EACH (index, &model->transfers) {
        uint32_t i = *index;
        const DeviceEvent *event = &model->trace->device.items[i];
        if (!model_counts(model, &model->device[i]))
            continue;
        Cell *row = tally_device(tally, event->type == EVENT_MEMSET ? MEMSET : event->direction, i);
        row[CALLS].integer++;
        if (event->bytes != UNKNOWN) {
            row[SIZED_CALLS].integer++;
            cell_add(&row[BYTES], event->bytes);
        }
        if (event->flags & DEVICE_UNTIMED)
            continue;
        int64_t time_ns = event->end_ns - event->start_ns;
        row[TIMED_CALLS].integer++;
        cell_add(&row[TOTAL], time_ns);
        cell_lower(&row[LEAST], time_ns);
        cell_raise(&row[MOST], time_ns);
        cell_add(&row[SHARED], counts_in_share(model, model->device[i].step) ? time_ns : 0);
        if (event->bytes != UNKNOWN) {
            cell_add(&row[RATED_BYTES], event->bytes);
            cell_add(&row[RATED], time_ns);
        }
    }
}

static void derive(Cell row[], const RunTotals *totals)
{
    if (row[SIZED_CALLS].integer == 0)
        row[BYTES].integer = UNKNOWN;
    if (row[TIMED_CALLS].integer == 0)
        row[TOTAL].integer = row[SHARED].integer = UNKNOWN;
    row[SHARE] = share_of(row[SHARED], totals->shared_ns);
    row[AVG] = cell_average(row[TOTAL], row[TIMED_CALLS].integer);
    __int128 rate =
        row[RATED].integer > 0 ? row[RATED_BYTES].integer * (__int128)1000000000 / row[RATED].integer : -1;
    row[RATE].integer = rate >= 0 && rate <= INT64_MAX ? (int64_t)rate : UNKNOWN;
}

const View transfers_view = {
    .title = "Transfers",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST_AND_DEVICE,
    .order = {"total_ns", "bytes"},
    .gpu_order = {"total_ns", "avg_ns", "max_ns", "min_ns"},
    .brief_rows = MEMSET + 1,
    .adds_over_steps = true,
    .collect = collect,
    .derive = derive,
};
