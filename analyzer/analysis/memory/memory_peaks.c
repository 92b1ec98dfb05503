/* The `memory_peaks` table: the most memory in use in each place. A step's peak includes the memory that
 * was already in use when the step began. */
#include "analysis/tally.h"

#include <stdlib.h>

enum {
    RANK,
    PLACE,
    PEAKS,
    ON_GPU = PEAKS + POOL_COUNT,
    MISSES_A_GPU, /* the rank ran kernels on a GPU that has no row */
    PARTIAL       /* for each pool; see MemoryNode.partial_pools */
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [PLACE] = {"place", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [PEAKS + POOL_ALLOCATED] = {"peak_allocated_bytes", CELL_BYTES, MERGE_MAX, SHOW_ALWAYS},
    [PEAKS + POOL_RESERVED] = {"peak_reserved_bytes", CELL_BYTES, MERGE_MAX, SHOW_ALWAYS},
    [ON_GPU] = {"on_gpu", CELL_FLAG, MERGE_MAX, SHOW_NEVER},
    [MISSES_A_GPU] = {"misses_a_gpu", CELL_FLAG, MERGE_MAX, SHOW_NEVER},
    [PARTIAL + POOL_ALLOCATED] = {"allocated_is_partial", CELL_FLAG, MERGE_MAX, SHOW_NEVER},
    [PARTIAL + POOL_RESERVED] = {"reserved_is_partial", CELL_FLAG, MERGE_MAX, SHOW_NEVER},
};

typedef struct {
    NameId place;
    bool on_gpu;
    uint8_t partial_pools;
    int64_t totals[POOL_COUNT];
} PlaceUsage;

typedef ARRAY(PlaceUsage) PlaceUsages;

static void keys_of(const Model *model, uint64_t place, Cell keys[])
{
    keys[RANK].integer = model->trace->rank;
    keys[PLACE].text = model_name(model, place);
}

static void raise_peaks(Tally *tally, const PlaceUsage *usage, uint32_t step)
{
    Where where = NOWHERE;
    where.step = step;
    Cell *row = tally_at(tally, usage->place, where);
    row[ON_GPU].integer = usage->on_gpu;
    for (int pool = 0; pool < POOL_COUNT; pool++) {
        cell_raise(&row[PEAKS + pool], usage->totals[pool]);
        row[PARTIAL + pool].integer = usage->partial_pools >> pool & 1;
    }
}

/* Counts the current usage in each step that starts by this time. Returns the first step that starts
 * later. */
static size_t begin_steps(Tally *tally, const PlaceUsages *usages, size_t next_step, int64_t until_ns)
{
    const Model *model = tally->model;
    for (; next_step < model->steps.count && model->steps.items[next_step].start_ns <= until_ns; next_step++)
        for (size_t i = 0; model_selects(model, next_step) && i < usages->count; i++)
            raise_peaks(tally, &usages->items[i], next_step);
    return next_step;
}

/* Our own full recording has every allocation, so a GPU without any has none. Only the numbers of GPUs are
 * compared, because on ROCm, PyTorch's memory events and its kernels give one GPU different ids. */
static bool misses_a_gpu(const Trace *trace, const PlaceUsages *usages)
{
    if ((trace->run.is_native && (!trace->run.began_late || trace->run.has_older_memory)) ||
        usages->count == 0)
        return false;
    IdMap gpus = {0};
    uint32_t last_stream = NONE;
    ARRAY_FOR_EACH (event, &trace->device) {
        if (event->type == EVENT_KERNEL && event->stream != last_stream &&
            trace->streams.items[event->stream].device >= 0)
            id_map_at(&gpus, trace->streams.items[event->stream].device, 0);
        last_stream = event->type == EVENT_KERNEL ? event->stream : last_stream;
    }
    int64_t missing = gpus.count;
    id_map_free(&gpus);
    ARRAY_FOR_EACH (usage, usages)
        missing -= usage->on_gpu;
    return missing > 0;
}

static void collect(Tally *tally, const Model *model)
{
    tally_use_ids(tally, keys_of, names_limit(&model->trace->names));
    PlaceUsages usages = {0};
    IdMap usage_of_place = {0};
    size_t next_step = 0;
    for (size_t i = 0; i < model->trace->memory.count; i++) {
        const MemoryEvent *event = &model->trace->memory.items[i];
        next_step = begin_steps(tally, &usages, next_step, event->time_ns);
        uint32_t *index = id_map_at(&usage_of_place, event->place, 0);
        if (*index >= usages.count) {
            *index = usages.count;
            bool on_gpu = trace_place_of(model->trace, event->place).kind == PLACE_GPU;
            *array_push(&usages) =
                (PlaceUsage){event->place, on_gpu, model->memory[i].partial_pools, {UNKNOWN, UNKNOWN}};
        }
        PlaceUsage *usage = &usages.items[*index];
        for (int pool = 0; pool < POOL_COUNT; pool++)
            if (event->totals[pool] != UNKNOWN)
                usage->totals[pool] = event->totals[pool];
        /* What is held when --time begins counts, even if nothing changes in it. */
        bool is_held_at_start =
            model->whole_run && model->own.start_ns == model->trace->stretch.wanted.start_ns &&
            event->time_ns < model->own.start_ns &&
            (i + 1 == model->trace->memory.count || event[1].time_ns >= model->own.start_ns);
        for (size_t j = 0; is_held_at_start && j < usages.count; j++)
            raise_peaks(tally, &usages.items[j], NONE);
        if (model_counts(model, &model->memory[i]))
            raise_peaks(tally, usage, model->memory[i].step);
    }
    begin_steps(tally, &usages, next_step, INT64_MAX);
    bool is_missing = misses_a_gpu(model->trace, &usages);
    for (size_t row = 0; row < tally->table->row_count; row++)
        tally_row(tally, row)[MISSES_A_GPU].integer = is_missing;
    array_free(&usages);
    id_map_free(&usage_of_place);
}

const View memory_peaks_view = {
    .title = "Memory peaks",
    VIEW_COLUMNS(columns),
    .splits = BY(STEP),
    .brief_rows = 4,
    .adds_over_steps = true,
    .collect = collect,
};
