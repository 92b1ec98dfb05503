/* The `unified_memory` table: the page faults on managed memory, and the pages that moved, on demand or by a
 * prefetch. */
#include "analysis/tally.h"
#include "model/steps.h"

enum {
    KIND,
    DIRECTION,
    COUNT,
    BYTES,
    TOTAL
};

static const Column columns[] = {
    [KIND] = {"kind", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [DIRECTION] = {"direction", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [COUNT] = {"count", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [BYTES] = {"bytes", CELL_BYTES, MERGE_SUM, SHOW_ALWAYS},
    [TOTAL] = {"total_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
};

/* A row's id is its kind times DIRECTION_COUNT, plus its direction. */
enum {
    MIGRATION,
    PREFETCH,
    GPU_FAULT,
    CPU_FAULT,
    KIND_COUNT
};

static void keys_of(const Model *model, uint64_t id, Cell keys[])
{
    static const char *const kinds[KIND_COUNT] = {"migration", "prefetch", "gpu_fault", "cpu_fault"};
    (void)model;
    keys[KIND].text = kinds[id / DIRECTION_COUNT];
    keys[DIRECTION].text = id / DIRECTION_COUNT < GPU_FAULT ? direction_name(id % DIRECTION_COUNT) : NULL;
}

static void add_migrations(Tally *tally, const Model *model)
{
    ARRAY_FOR_EACH (index, &model->transfers) {
        const DeviceEvent *event = &model->trace->device.items[*index];
        if (!(event->flags & DEVICE_MIGRATION) || !model_counts(model, &model->device[*index]))
            continue;
        uint64_t kind = event->flags & DEVICE_PREFETCH ? PREFETCH : MIGRATION;
        Cell *row = tally_device(tally, kind * DIRECTION_COUNT + event->direction, *index);
        row[COUNT].integer++;
        cell_add(&row[BYTES], value_max(event->bytes, 0));
        cell_add(&row[TOTAL], model_device_ns(model, *index));
    }
}

/* A fault has no size, and one of the CPU has no length. */
static void add_faults(Tally *tally, const Model *model)
{
    StepCursor cursor = {.model = model};
    ARRAY_FOR_EACH (faults, &model->trace->page_faults) {
        Where where = NOWHERE;
        where.step = step_at_time(&cursor, faults->start_ns);
        if (!model_counts_time(model, where.step, faults->start_ns))
            continue;
        Cell *row =
            tally_at(tally, (uint64_t)(faults->device < 0 ? CPU_FAULT : GPU_FAULT) * DIRECTION_COUNT, where);
        cell_add(&row[COUNT], faults->count);
        row[BYTES].integer = UNKNOWN;
        row[TOTAL].integer =
            faults->device < 0 ? UNKNOWN : value_add(row[TOTAL].integer, faults->end_ns - faults->start_ns);
    }
}

static void collect(Tally *tally, const Model *model)
{
    tally_use_ids(tally, keys_of, (size_t)KIND_COUNT * DIRECTION_COUNT);
    add_migrations(tally, model);
    add_faults(tally, model);
}

const View unified_memory_view = {
    .title = "Unified memory",
    VIEW_COLUMNS(columns),
    .splits = BY(STEP),
    .order = {"total_ns", "count"},
    .gpu_order = {"total_ns"},
    .brief_rows = 4,
    .collect = collect,
};
