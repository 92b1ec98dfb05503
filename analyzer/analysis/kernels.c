/* The `kernels` table: each kernel's times. The grid, block and occupancy are those of its first launch, and
 * the category is that of its longest; --by shape gives a row for each grid and block. */
#include "analysis/tally.h"
#include "model/occupancy.h"

#include <stdlib.h>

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
    CATEGORY,
    OCCUPANCY,
    OCCUPANCY_LIMIT,
    WAVES,
    TIMED_CALLS,
    SHARED,
    TIMES,
    COMMUNICATES,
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
    [CATEGORY] = {"category", CELL_TEXT, MERGE_FIRST, SHOW_IF_ROOM},
    [OCCUPANCY] = {"occupancy", CELL_SHARE, MERGE_FIRST, SHOW_IF_ROOM},
    [OCCUPANCY_LIMIT] = {"occupancy_limit", CELL_TEXT, MERGE_FIRST, SHOW_IN_DATA},
    [WAVES] = {"waves", CELL_REAL, MERGE_FIRST, SHOW_IN_DATA},
    [TIMED_CALLS] = {"timed_calls", CELL_COUNT, MERGE_SUM, SHOW_NEVER},
    [SHARED] = {"shared_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
    [TIMES] = {"times", CELL_SAMPLES, MERGE_SUM, SHOW_NEVER},
    [COMMUNICATES] = {"communicates", CELL_FLAG, MERGE_COMPARED, SHOW_NEVER},
};

/* The texts of a launch shape, which many kernels may share. */
typedef struct {
    const char *grid, *block;
} ShapeTexts;

static void describe_launch(Table *table, Cell row[], const LaunchShape *shape, ShapeTexts *texts)
{
    char text[DIMENSIONS_BYTES];
    if (!texts->grid) {
        texts->grid = table_text(table, dimensions_text(text, shape->grid));
        texts->block = table_text(table, dimensions_text(text, shape->block));
    }
    row[GRID].text = texts->grid;
    row[BLOCK].text = texts->block;
    row[REGISTERS].integer = shape->registers < 0 ? UNKNOWN : shape->registers;
    row[SHARED_MEMORY].integer = shape->shared_bytes < 0 ? UNKNOWN : shape->shared_bytes;
}

static void add_occupancy(Table *table, Cell row[], Occupancy occupancy)
{
    row[OCCUPANCY].real = occupancy.occupancy;
    row[WAVES].real = occupancy.waves;
    if (occupancy.resident_blocks != UNKNOWN)
        row[OCCUPANCY_LIMIT].text = table_text(table, occupancy_limit_names[occupancy.limit]);
}

static void collect(Tally *tally, const Model *model)
{
    const Trace *trace = model->trace;
    tally_use_names(tally);
    ShapeTexts *texts = memory_zeroed(trace->launch_shapes.count, sizeof *texts);
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (!tally_in_slice(tally, event->name) || event->type != EVENT_KERNEL || !model_counts(model, node))
            continue;
        Cell *row = tally_device(tally, event->name, i);
        uint32_t shape = event->launch_shape;
        if (row[CALLS].integer++ == 0 && shape != NONE) {
            describe_launch(tally->table, row, &trace->launch_shapes.items[shape], &texts[shape]);
            add_occupancy(tally->table, row,
                          occupancy_of(model_device_of(model, i), &trace->launch_shapes.items[shape]));
        }
        if (!row[CATEGORY].text || event->end_ns - event->start_ns > row[MOST].integer)
            row[CATEGORY].text = table_text(tally->table, work_category_names[node->category]);
        if (node->communicates)
            row[COMMUNICATES].integer = true;
        if (event->flags & DEVICE_UNTIMED)
            continue;
        int64_t time_ns = event->end_ns - event->start_ns;
        row[TIMED_CALLS].integer++;
        cell_add_length(&row[TOTAL], time_ns);
        cell_bound_length(&row[LEAST], &row[MOST], time_ns);
        if (counts_in_share(model, node->step))
            cell_add_length(&row[SHARED], time_ns);
        samples_add_one(&row[TIMES].samples, time_ns);
    }
    free(texts);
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
    .brief_rows = 5,
    .adds_over_steps = true,
    .collect = collect,
    .derive = derive,
};
