/* The allocations that were alive at the peak of each place (a GPU, the host, pinned memory), grouped by the
 * phase, module and operator that made them. */
#include "analysis/framework/calls.h"
#include "analysis/rank_analysis.h"
#include "analysis/tally.h"
#include "model/memory_owners.h"

#include <stdlib.h>

enum {
    RANK,
    PLACE,
    PHASE,
    MODULE,
    OWNER,
    ALLOCATIONS,
    BYTES,
    SHARE,
    PEAK
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [PLACE] = {"place", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [PHASE] = {"phase", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [MODULE] = {"module", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [OWNER] = {"owner", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [ALLOCATIONS] = {"allocations", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [BYTES] = {"bytes", CELL_BYTES, MERGE_SUM, SHOW_ALWAYS},
    [SHARE] = {"share", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [PEAK] = {"peak_bytes", CELL_BYTES, MERGE_MAX, SHOW_NEVER},
};

typedef struct {
    uint32_t event; /* the index of the memory event at the peak plus 1, or 0 if there is no peak */
    int64_t bytes, explained_bytes;
} Peak;

/* Returns an array indexed by the place's NameId. The caller frees it. */
static Peak *find_peaks(const Model *model)
{
    Peak *peaks = memory_zeroed(names_limit(&model->trace->names), sizeof *peaks);
    for (size_t i = 0; i < model->trace->memory.count; i++) {
        const MemoryEvent *event = &model->trace->memory.items[i];
        if (event->totals[POOL_ALLOCATED] > peaks[event->place].bytes &&
            model_selects(model, model->memory[i].step))
            peaks[event->place] = (Peak){.event = i + 1, .bytes = event->totals[POOL_ALLOCATED]};
    }
    return peaks;
}

/* Returns an array parallel to the memory events: true for an allocation that is not yet freed at the peak of
 * its place. The caller frees it. */
static bool *find_alive(const Model *model, const Peak *peaks)
{
    const Trace *trace = model->trace;
    bool *alive = memory_zeroed(trace->memory.count, sizeof *alive);
    IdMap latest = {0};
    for (size_t i = 0; i < trace->memory.count; i++) {
        const MemoryEvent *event = &trace->memory.items[i];
        uint32_t until = peaks[event->place].event, process = trace->threads.items[event->thread].process;
        if (i >= until || !(model->memory[i].pools & 1U << POOL_ALLOCATED) || event->address == 0)
            continue;
        uint32_t *allocation = id_map_at(&latest, (uint64_t)process << 32 | event->place, event->address);
        if (*allocation != NONE)
            alive[*allocation] = false;
        alive[i] = event->bytes > 0;
        *allocation = i;
    }
    id_map_free(&latest);
    return alive;
}

/* Returns the owner of each host event. It is the operator that the program called, such as aten::conv2d, and
 * not the aten::empty inside it. The caller frees the result. */
static uint32_t *find_owners(const Model *model)
{
    uint32_t *owners = memory_new(model->trace->host.count, sizeof *owners);
    for (size_t i = 0; i < model->trace->host.count; i++) {
        uint32_t parent = model->host[i].parent;
        bool is_inside =
            model_operator_of(model, parent) != NONE && model->trace->host.items[parent].type != EVENT_MODULE;
        owners[i] = is_inside ? owners[parent] : model->host[i].owner;
    }
    return owners;
}

static void add(Tally *tally, Cell keys[], const Peak *peak, int64_t allocations, int64_t bytes)
{
    keys[RANK].integer = tally->model->trace->rank;
    keys[PLACE].text = model_name(tally->model, tally->model->trace->memory.items[peak->event - 1].place);
    Cell *row = tally_find_keys(tally, keys, OWNER + 1, NOWHERE);
    row[ALLOCATIONS].integer = allocations == UNKNOWN ? UNKNOWN : row[ALLOCATIONS].integer + allocations;
    cell_add(&row[BYTES], bytes);
    row[PEAK].integer = peak->bytes;
}

static void add_alive(Tally *tally, const Model *model, Peak *peaks)
{
    bool *alive = find_alive(model, peaks);
    uint32_t *owners = find_owners(model);
    const ModuleCalls *found = rank_module_calls(tally->analysis);
    for (size_t i = 0; i < model->trace->memory.count; i++) {
        if (!alive[i])
            continue;
        const MemoryEvent *event = &model->trace->memory.items[i];
        uint32_t host = model->memory[i].host_event, owner = host == NONE ? NONE : owners[host];
        Cell keys[OWNER + 1] = {0};
        if (host != NONE && model->host[host].phase != NO_PHASE)
            keys[PHASE].text = event_type_name(model->host[host].phase);
        if (host != NONE && found && found->charged[host] != NONE)
            keys[MODULE].text =
                found->tree.modules.items[found->calls.items[found->charged[host]].module].name;
        keys[OWNER].text = model_name_or_null(model, model_asking_function(model, host));
        if (!keys[OWNER].text && owner != NONE && model->trace->host.items[owner].type != EVENT_STEP)
            keys[OWNER].text = model_name(model, model->trace->host.items[owner].name);
        add(tally, keys, &peaks[event->place], 1, event->bytes);
        peaks[event->place].explained_bytes = value_add(peaks[event->place].explained_bytes, event->bytes);
    }
    free(owners);
    free(alive);
}

static void collect(Tally *tally, const Model *model)
{
    if (model->trace->memory.count == 0)
        return;
    Peak *peaks = find_peaks(model);
    add_alive(tally, model, peaks);
    for (const Peak *peak = peaks; peak < peaks + names_limit(&model->trace->names); peak++)
        if (peak->bytes > peak->explained_bytes)
            add(tally, (Cell[]){[OWNER].text = "(allocation not in the trace)"}, peak, UNKNOWN,
                peak->bytes - peak->explained_bytes);
    free(peaks);
}

static void derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    row[SHARE] = share_of(row[BYTES], row[PEAK].integer);
}

const View alive_at_peak_view = {
    .title = "Alive at the memory peak",
    VIEW_COLUMNS(columns),
    .order = {"bytes"},
    .collect = collect,
    .derive = derive,
};
