/* Each kernel's times. Its launch shape is that of its first run; --by shape tells them all apart. */
#include "analysis/tally.h"

enum {
    NAME,
    CALLS,
    TOTAL,
    SHARE,
    AVG,
    MEDIAN,
    LEAST,
    MOST,
    STDDEV,
    GRID,
    BLOCK,
    REGISTERS,
    SHARED_MEMORY,
    TIMED_CALLS,
    SHARED,
    TIMES,
};

static const Column columns[] = {
    [NAME] = {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [CALLS] = {"calls", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [TOTAL] = {"total_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [SHARE] = {"share", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [AVG] = {"avg_ns", CELL_TIME, MERGE_DERIVED, SHOW_ALWAYS},
    [MEDIAN] = {"median_ns", CELL_TIME, MERGE_DERIVED, SHOW_IF_ROOM},
    [LEAST] = {"min_ns", CELL_TIME, MERGE_MIN, SHOW_IF_ROOM},
    [MOST] = {"max_ns", CELL_TIME, MERGE_MAX, SHOW_IF_ROOM},
    [STDDEV] = {"stddev_ns", CELL_TIME, MERGE_DERIVED, SHOW_IF_ROOM},
    [GRID] = {"grid", CELL_TEXT, MERGE_FIRST, SHOW_IN_DATA},
    [BLOCK] = {"block", CELL_TEXT, MERGE_FIRST, SHOW_IN_DATA},
    [REGISTERS] = {"registers", CELL_COUNT, MERGE_FIRST, SHOW_IN_DATA},
    [SHARED_MEMORY] = {"shared_memory_bytes", CELL_BYTES, MERGE_FIRST, SHOW_IN_DATA},
    [TIMED_CALLS] = {"timed_calls", CELL_COUNT, MERGE_SUM, SHOW_NEVER},
    [SHARED] = {"shared_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
    [TIMES] = {"times", CELL_SAMPLES, MERGE_SUM, SHOW_NEVER},
};

static void describe_launch(Table *table, Cell row[], const LaunchShape *shape)
{
    char text[DIMENSIONS_BYTES];
    row[GRID].text = table_text(table, dimensions_text(text, shape->grid));
    row[BLOCK].text = table_text(table, dimensions_text(text, shape->block));
    row[REGISTERS].integer = shape->registers < 0 ? UNKNOWN : shape->registers;
    row[SHARED_MEMORY].integer = shape->shared_bytes < 0 ? UNKNOWN : shape->shared_bytes;
}

static void collect(Tally *tally, const Model *model)
{
    tally_use_names(tally);
    for (size_t i = 0; i < model->trace->device.count; i++) {
        const DeviceEvent *event = &model->trace->device.items[i];
        uint32_t step = model->device[i].step;
        if (event->type != EVENT_KERNEL || !model_selects(model, step))
            continue;
        Cell *row = tally_device(tally, event->name, i);
        if (row[CALLS].integer++ == 0 && event->launch_shape != NONE)
            describe_launch(tally->table, row, &model->trace->launch_shapes.items[event->launch_shape]);
        if (event->flags & DEVICE_UNTIMED)
            continue;
        int64_t time_ns = event->end_ns - event->start_ns;
        row[TIMED_CALLS].integer++;
        cell_add(&row[TOTAL], time_ns);
        cell_lower(&row[LEAST], time_ns);
        cell_raise(&row[MOST], time_ns);
        cell_add(&row[SHARED], counts_in_share(model, step) ? time_ns : 0);
        samples_add(&row[TIMES].samples, time_ns, 1);
    }
}

static void derive(Cell row[], const RunTotals *totals)
{
    if (row[TIMED_CALLS].integer == 0)
        row[TOTAL].integer = row[SHARED].integer = UNKNOWN;
    row[SHARE] = share_of(row[SHARED], totals->shared_ns);
    row[AVG] = cell_average(row[TOTAL], row[TIMED_CALLS].integer);
    row[MEDIAN].integer = samples_median(row[TIMES].samples);
    row[STDDEV].integer = samples_deviation(row[TIMES].samples);
}

const View kernels_view = {
    .title = "Kernels",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST_AND_DEVICE | BY(SHAPE),
    .order = {"total_ns", "calls"},
    .gpu_order = {"total_ns", "avg_ns", "max_ns", "min_ns"},
    .brief_rows = 8,
    .collect = collect,
    .derive = derive,
};
