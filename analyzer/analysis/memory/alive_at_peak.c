/* The allocations that were alive at the peak of each place (a GPU, the host, pinned memory), grouped by
 * their kind, and by the phase, module, operator and line that made them. */
#include "analysis/memory/peaks.h"

enum {
    RANK,
    PLACE,
    KIND,
    PHASE,
    MODULE,
    OWNER,
    SOURCE,
    ALLOCATIONS,
    BYTES,
    SHARE,
    PEAK,
    ON_GPU
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [PLACE] = {"place", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [KIND] = {"kind", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [PHASE] = {"phase", CELL_TEXT, MERGE_KEY, SHOW_IF_ROOM},
    [MODULE] = {"module", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [OWNER] = {"owner", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [SOURCE] = {"source", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [ALLOCATIONS] = {"allocations", CELL_COUNT, MERGE_SUM, SHOW_IF_ROOM},
    [BYTES] = {"bytes", CELL_BYTES, MERGE_SUM, SHOW_ALWAYS},
    [SHARE] = {"share", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [PEAK] = {"peak_bytes", CELL_BYTES, MERGE_MAX, SHOW_NEVER},
    [ON_GPU] = {"on_gpu", CELL_FLAG, MERGE_MAX, SHOW_NEVER},
};

#define NOT_IN_TRACE "(allocation not in the trace)"

static void add(Tally *tally, const Holdings *holdings, Where where, const MemoryUse *use, HeldMemory held)
{
    const Model *model = tally->model;
    bool is_unknown = use->kind == MEMORY_KIND_UNKNOWN;
    Cell *row =
        tally_keyed(tally, where,
                    (Cell[]){{.integer = model->trace->rank},
                             {.text = model_name(model, holdings->place)},
                             {.text = memory_kind_names[use->kind]},
                             {.text = use->phase == NO_PHASE ? NULL : event_type_name(use->phase)},
                             {.text = use->module},
                             {.text = is_unknown ? NOT_IN_TRACE : model_name_or_null(model, use->owner)},
                             {.text = model_name_or_null(model, use->source)}});
    row[ALLOCATIONS].integer =
        held.allocations == UNKNOWN ? UNKNOWN : value_add(row[ALLOCATIONS].integer, held.allocations);
    cell_add(&row[BYTES], held.bytes);
    row[PEAK].integer = holdings->totals[POOL_ALLOCATED];
    row[ON_GPU].integer = trace_place_of(model->trace, holdings->place).kind == PLACE_GPU;
}

static void add_peak(Tally *tally, const Holdings *holdings, Where where)
{
    for (size_t i = 0; i < holdings->uses->list.count; i++)
        if (holdings->of_uses[i].allocations > 0)
            add(tally, holdings, where, &holdings->uses->list.items[i], holdings->of_uses[i]);
    if (holdings->unexplained_bytes > 0)
        add(tally, holdings, where, &(MemoryUse){.phase = NO_PHASE},
            (HeldMemory){holdings->unexplained_bytes, UNKNOWN});
}

static void collect(Tally *tally, const Model *model)
{
    (void)model;
    memory_peaks_visit(tally, add_peak);
}

static void derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    row[SHARE] = share_of(row[BYTES], row[PEAK].integer);
}

const View alive_at_peak_view = {
    .title = "Alive at the memory peak",
    VIEW_COLUMNS(columns),
    .splits = BY(STEP),
    .order = {"on_gpu", "bytes"},
    .brief_rows = 8,
    .explains_memory = true,
    .merge_stretch = view_join_peaks,
    .collect = collect,
    .derive = derive,
};
