/* The `memory_kinds` table: how the peak of each place divides into parameters, gradients, optimizer state,
 * activations and other memory. It has a column for each kind, so with --by step it shows them over time. */
#include "analysis/memory/peaks.h"

enum {
    RANK,
    PLACE,
    PEAK,
    KINDS, /* from MEMORY_PARAMETERS on, and then the unknown */
    UNKNOWN_KIND = KINDS + MEMORY_KIND_COUNT - 1,
    ON_GPU
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [PLACE] = {"place", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [PEAK] = {"peak_bytes", CELL_BYTES, MERGE_MAX, SHOW_ALWAYS},
    [KINDS] = {"parameters_bytes", CELL_BYTES, MERGE_MAX, SHOW_IF_NONZERO},
    {"gradients_bytes", CELL_BYTES, MERGE_MAX, SHOW_IF_NONZERO},
    {"optimizer_bytes", CELL_BYTES, MERGE_MAX, SHOW_IF_NONZERO},
    {"activations_bytes", CELL_BYTES, MERGE_MAX, SHOW_IF_NONZERO},
    {"other_bytes", CELL_BYTES, MERGE_MAX, SHOW_IF_NONZERO},
    [UNKNOWN_KIND] = {"unknown_bytes", CELL_BYTES, MERGE_MAX, SHOW_IF_NONZERO},
    [ON_GPU] = {"on_gpu", CELL_FLAG, MERGE_MAX, SHOW_NEVER},
};

static void add_peak(Tally *tally, const Holdings *holdings, Where where)
{
    const Trace *trace = tally->model->trace;
    Cell *row =
        tally_keyed(tally, where,
                    (Cell[]){{.integer = trace->rank}, {.text = model_name(tally->model, holdings->place)}});
    row[PEAK].integer = holdings->totals[POOL_ALLOCATED];
    for (int kind = MEMORY_PARAMETERS; kind < MEMORY_KIND_COUNT; kind++)
        row[KINDS + kind - MEMORY_PARAMETERS].integer = holdings->of_kinds[kind];
    row[UNKNOWN_KIND].integer = holdings->of_kinds[MEMORY_KIND_UNKNOWN];
    row[ON_GPU].integer = trace_place_of(trace, holdings->place).kind == PLACE_GPU;
}

static void collect(Tally *tally, const Model *model)
{
    (void)model;
    memory_peaks_visit(tally, add_peak);
}

const View memory_kinds_view = {
    .title = "Memory by kind, at the peak",
    VIEW_COLUMNS(columns),
    .splits = BY(STEP),
    .order = {"on_gpu"},
    .brief_rows = 4,
    .explains_memory = true,
    .merge_stretch = view_join_peaks,
    .collect = collect,
};
