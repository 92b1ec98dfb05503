/* The `fragmentation` table: how much of each GPU's reserved memory is in use, and the largest tensor that
 * would fit in the rest. It shows the last failure to allocate, or else the end. */
#include "analysis/memory/segments.h"
#include "analysis/tally.h"
#include "base/text.h"
#include "model/allocation_failures.h"
#include "table/joins.h"

enum {
    RANK,
    PLACE,
    AT,
    RESERVED,
    ALLOCATED,
    CACHED,
    LARGEST_FREE,
    REQUESTED
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [PLACE] = {"place", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [AT] = {"at", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [RESERVED] = {"reserved_bytes", CELL_BYTES, MERGE_MAX, SHOW_ALWAYS},
    [ALLOCATED] = {"allocated_bytes", CELL_BYTES, MERGE_MAX, SHOW_ALWAYS},
    [CACHED] = {"unused_bytes", CELL_BYTES, MERGE_DERIVED, SHOW_ALWAYS},
    [LARGEST_FREE] = {"largest_free_bytes", CELL_BYTES, MERGE_MAX, SHOW_ALWAYS},
    [REQUESTED] = {"requested_bytes", CELL_BYTES, MERGE_MAX, SHOW_IF_NONZERO},
};

static void add_row(Tally *tally, const AllocatorState *state, const CacheState *cache, const char *at)
{
    Cell *row = tally_keyed(tally, NOWHERE,
                            (Cell[]){{.integer = tally->model->trace->rank},
                                     {.text = model_name(tally->model, state->place)},
                                     {.text = at}});
    row[RESERVED].integer = cache->totals[POOL_RESERVED];
    row[ALLOCATED].integer = cache->totals[POOL_ALLOCATED];
    row[LARGEST_FREE].integer = cache->largest_free_bytes;
    row[REQUESTED].integer = state->requested_bytes;
}

static int64_t end_of_steps(const Model *model)
{
    int64_t end_ns = UNKNOWN;
    ARRAY_FOR_EACH (step, &model->steps)
        end_ns = step->selected ? value_max(end_ns, step->end_ns) : end_ns;
    return end_ns;
}

/* A program that trains in a function has freed its model before it exits. That state would say nothing. */
static bool is_mostly_freed(int64_t after_steps_bytes, int64_t at_end_bytes)
{
    return after_steps_bytes / 2 > at_end_bytes;
}

static void add_end(Tally *tally, NameId place)
{
    const Model *model = tally->model;
    int64_t exit_ns = model->trace->run.python_exit_ns;
    AllocatorState end = allocator_state_unknown(exit_ns == UNKNOWN ? INT64_MAX : exit_ns, place, 0);
    ARRAY_FOR_EACH (state, &model->trace->allocator_states)
        end = state->place == place && state->requested_bytes == UNKNOWN ? *state : end;
    const TraceStretch *stretch = &model->trace->stretch;
    bool has_end = !stretch->is_part ||
                   (end.time_ns == INT64_MAX ? stretch->reaches_end : range_holds(stretch->cut, end.time_ns));
    has_end &= stretch->wanted.end_ns == TIME_LIMIT_NS;
    AllocatorState in_loop = allocator_state_unknown(end_of_steps(model), place, 0);
    CacheState last = cache_state_at(model, &end), stepped = last;
    if (in_loop.time_ns != UNKNOWN && (end.largest_free_bytes == UNKNOWN || !model->whole_run))
        stepped = cache_state_at(model, &in_loop);
    if (!has_end && in_loop.time_ns == UNKNOWN)
        return;
    if (!model->whole_run || !has_end ||
        is_mostly_freed(stepped.totals[POOL_ALLOCATED], last.totals[POOL_ALLOCATED]))
        add_row(tally, &in_loop, &stepped, "last step");
    else
        add_row(tally, &end, &last, "end");
}

static void collect(Tally *tally, const Model *model)
{
    const Trace *trace = model->trace;
    IdMap is_done = {0};
    AllocationFailures failures = allocation_failures_find(model);
    ARRAY_FOR_EACH (place, &failures) {
        const AllocatorState *state = &trace->allocator_states.items[place->last];
        CacheState cache = cache_state_at(model, state);
        *id_map_at(&is_done, state->place, 0) = true;
        add_row(tally, state, &cache, "failure");
    }
    NameId previous = NO_NAME;
    bool has_steps = end_of_steps(model) != UNKNOWN;
    ARRAY_FOR_EACH (event, &trace->memory) {
        if (event->place == previous)
            continue;
        previous = event->place;
        uint32_t *done = id_map_at(&is_done, event->place, 0);
        if (*done == NONE && (model->whole_run || has_steps || !trace->stretch.is_part) &&
            trace_place_of(trace, event->place).kind == PLACE_GPU)
            add_end(tally, event->place);
        *done = true;
    }
    array_free(&failures);
    id_map_free(&is_done);
}

static bool replaces(const Table *table, const Cell old[], const Cell later[])
{
    (void)table;
    if (text_equal(old[AT].text, "last step") && text_equal(later[AT].text, "end"))
        return !is_mostly_freed(old[ALLOCATED].integer, later[ALLOCATED].integer);
    return later[REQUESTED].integer != UNKNOWN || old[REQUESTED].integer == UNKNOWN;
}

static void merge_stretch(ViewId id, Table **whole, Table *part)
{
    (void)id;
    table_merge_groups(whole, part, AT, replaces);
}

static void derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    bool is_known = row[RESERVED].integer >= 0 && row[ALLOCATED].integer >= 0;
    row[CACHED].integer = is_known ? value_max(row[RESERVED].integer - row[ALLOCATED].integer, 0) : UNKNOWN;
}

const View fragmentation_view = {
    .title = "Fragmentation",
    VIEW_COLUMNS(columns),
    .order = {"requested_bytes"},
    .brief_rows = 4,
    .explains_memory = true,
    .merge_stretch = merge_stretch,
    .collect = collect,
    .derive = derive,
};
