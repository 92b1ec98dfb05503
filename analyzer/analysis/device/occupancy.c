/* The `occupancy` table: how well each kernel can fill the GPU, and what limits that. A kernel has a row for
 * each block that it is launched with. Its waves are an average, weighted by time. */
#include "model/occupancy.h"
#include "analysis/tally.h"

#include <math.h>

enum {
    NAME,
    THREADS,
    REGISTERS,
    SHARED_MEMORY,
    TOTAL,
    OCCUPANCY,
    LIMIT,
    WAVES,
    CALLS,
    RESIDENT_BLOCKS,
    WEIGHTED_WAVES,
};

static const Column columns[] = {
    [NAME] = {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [THREADS] = {"threads", CELL_COUNT, MERGE_KEY, SHOW_ALWAYS},
    [REGISTERS] = {"registers", CELL_COUNT, MERGE_KEY, SHOW_ALWAYS},
    [SHARED_MEMORY] = {"shared_bytes", CELL_BYTES, MERGE_KEY, SHOW_ALWAYS},
    [TOTAL] = {"total_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [OCCUPANCY] = {"occupancy", CELL_SHARE, MERGE_FIRST, SHOW_ALWAYS},
    [LIMIT] = {"limit", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [WAVES] = {"waves", CELL_REAL, MERGE_DERIVED, SHOW_ALWAYS},
    [CALLS] = {"calls", CELL_COUNT, MERGE_SUM, SHOW_IF_ROOM},
    [RESIDENT_BLOCKS] = {"blocks_per_multiprocessor", CELL_COUNT, MERGE_FIRST, SHOW_IF_ROOM},
    [WEIGHTED_WAVES] = {"weighted_waves", CELL_REAL, MERGE_SUM, SHOW_NEVER},
};

/* An id holds the kernel's name and its launch shape. */
static void keys_of(const Model *model, uint64_t id, Cell keys[])
{
    const LaunchShape *shape = &model->trace->launch_shapes.items[(uint32_t)id];
    keys[NAME].text = model_name(model, id >> 32);
    keys[THREADS].integer = (int64_t)shape->block[0] * shape->block[1] * shape->block[2];
    keys[REGISTERS].integer = shape->registers;
    keys[SHARED_MEMORY].integer = shape->shared_bytes;
}

static void add_launch(Tally *tally, uint32_t index, const Occupancy *occupancy)
{
    const DeviceEvent *event = &tally->model->trace->device.items[index];
    Cell *row = tally_device(tally, (uint64_t)event->name << 32 | event->launch_shape, index);
    if (row[CALLS].integer++ == 0) {
        row[OCCUPANCY].real = occupancy->occupancy;
        row[LIMIT].text = table_text(tally->table, occupancy_limit_names[occupancy->limit]);
        row[RESIDENT_BLOCKS].integer = occupancy->resident_blocks;
    }
    cell_add_length(&row[TOTAL], event->end_ns - event->start_ns);
    row[WEIGHTED_WAVES].real += occupancy->waves * (double)(event->end_ns - event->start_ns);
}

static void collect(Tally *tally, const Model *model)
{
    tally_use_ids(tally, keys_of, 0);
    IdMap index = {0}; /* by stream and launch shape */
    ARRAY(Occupancy) known = {0};
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (event->type != EVENT_KERNEL || event->launch_shape == NONE || event->flags & DEVICE_UNTIMED ||
            !model_counts(model, node))
            continue;
        uint32_t *at = id_map_at(&index, event->stream, event->launch_shape);
        if (*at >= known.count) {
            *at = known.count;
            *array_push(&known) = occupancy_of(model_device_of(model, i),
                                               &model->trace->launch_shapes.items[event->launch_shape]);
        }
        if (known.items[*at].resident_blocks != UNKNOWN)
            add_launch(tally, i, &known.items[*at]);
    }
    array_free(&known);
    id_map_free(&index);
}

static void derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    row[WAVES].real = row[TOTAL].integer > 0 ? row[WEIGHTED_WAVES].real / (double)row[TOTAL].integer : NAN;
}

const View occupancy_view = {
    .title = "Occupancy",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST_AND_DEVICE | BY(SHAPE),
    .order = {"total_ns"},
    .gpu_order = {"total_ns"},
    .collect = collect,
    .derive = derive,
};
