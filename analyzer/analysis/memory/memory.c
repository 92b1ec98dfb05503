/* The `memory` table: allocations and frees, by the operator, function or range that owns the memory. */
#include "analysis/tally.h"
#include "model/memory_owners.h"

enum {
    PLACE,
    POOL,
    OWNER,
    ALLOCATIONS,
    ALLOCATED,
    FREES,
    FREED,
    INCREASE,
    IS_ALLOCATED_POOL,
    HAS_OWNER,
};

static const Column columns[] = {
    [PLACE] = {"place", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [POOL] = {"pool", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [OWNER] = {"owner", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [ALLOCATIONS] = {"allocations", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [ALLOCATED] = {"allocated_bytes", CELL_BYTES, MERGE_SUM, SHOW_ALWAYS},
    [FREES] = {"frees", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [FREED] = {"freed_bytes", CELL_BYTES, MERGE_SUM, SHOW_ALWAYS},
    [INCREASE] = {"increase_bytes", CELL_BYTES, MERGE_DERIVED, SHOW_ALWAYS},
    [IS_ALLOCATED_POOL] = {"is_allocated_pool", CELL_FLAG, MERGE_COMPARED, SHOW_NEVER},
    [HAS_OWNER] = {"has_owner", CELL_FLAG, MERGE_COMPARED, SHOW_NEVER},
};

/* The names of steps differ only in their numbers, so all steps count as one owner. */
#define ANY_STEP (NONE - 1)

static void keys_of(const Model *model, uint64_t id, Cell keys[])
{
    uint32_t owner = id;
    keys[PLACE].text = model_name(model, (id >> 32) / POOL_COUNT);
    keys[POOL].text = (id >> 32) % POOL_COUNT == POOL_ALLOCATED ? "allocated" : "reserved";
    keys[OWNER].text = owner == NONE ? NULL : owner == ANY_STEP ? "step" : model_name(model, owner);
}

static uint32_t owner_of(const Model *model, uint32_t memory_event)
{
    uint32_t host_event = model_memory_host_event(model, memory_event);
    NameId function = model_label_owner(model, model->trace->memory.items[memory_event].label)
                          ?: model_asking_function(model, host_event);
    if (function != NO_NAME)
        return function;
    uint32_t owner = host_event == NONE ? NONE : model->host[host_event].owner;
    if (owner == NONE)
        return NONE;
    const HostEvent *event = &model->trace->host.items[owner];
    return event->type == EVENT_STEP ? ANY_STEP : event->name;
}

static void collect(Tally *tally, const Model *model)
{
    tally_use_ids(tally, keys_of, 0);
    for (size_t i = 0; i < model->trace->memory.count; i++) {
        const MemoryEvent *event = &model->trace->memory.items[i];
        const MemoryNode *node = &model->memory[i];
        Where where = NOWHERE;
        where.thread = event->thread;
        where.step = node->step;
        for (int pool = 0; pool < POOL_COUNT && !event->is_older && model_counts(model, node); pool++) {
            if (!(node->pools & 1U << pool))
                continue;
            uint64_t place_and_pool = (uint64_t)event->place * POOL_COUNT + pool;
            uint32_t owner = owner_of(model, i);
            Cell *row = tally_at(tally, place_and_pool << 32 | owner, where);
            row[IS_ALLOCATED_POOL].integer = pool == POOL_ALLOCATED;
            row[HAS_OWNER].integer = owner != NONE && owner != ANY_STEP;
            row[event->bytes >= 0 ? ALLOCATIONS : FREES].integer++;
            if (event->bytes >= 0)
                cell_add(&row[ALLOCATED], event->bytes);
            else if (event->bytes != UNKNOWN)
                cell_add(&row[FREED], -event->bytes);
        }
    }
}

static void derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    row[INCREASE].integer = row[ALLOCATED].integer - row[FREED].integer;
}

const View memory_view = {
    .title = "Memory by owner",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST,
    .order = {"allocated_bytes", "freed_bytes"},
    .adds_over_steps = true,
    .collect = collect,
    .derive = derive,
};
