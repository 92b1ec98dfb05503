/* Replays a trace's memory events: it pairs each free with its allocation, and keeps running totals for
 * each place. */
#include "model/stages.h"

#include <stdlib.h>

typedef struct {
    bool has_framework;
    bool counted[POOL_COUNT]; /* At least one event has counted in the pool. */
    int64_t held[POOL_COUNT];
    bool has_framework_totals[POOL_COUNT]; /* The framework reports its own totals. */
    uint32_t process;                      /* the first process that the framework reports on */
    bool has_several_processes;
    bool has_unmatched_frees;
    int64_t framework_total; /* the framework's latest total of allocated bytes */
    int64_t shared_bytes;    /* bytes of shared memory, which the framework's totals leave out */
} PlaceState;

/* A DataLoader's workers pass batches in shared memory. PyTorch reports those allocations with totals of
 * 0. */
static bool is_outside_totals(const MemoryEvent *event)
{
    return event->source == MEMORY_FRAMEWORK_ALLOCATED && event->bytes > 0 &&
           event->totals[POOL_ALLOCATED] == 0;
}

/* Gives a free the place of its allocation, and its size if that is unknown. Returns the allocation, or
 * NULL if it is not in the trace. For an allocation, or an event with no address, it returns the event
 * itself. */
static const MemoryEvent *pair_with_allocation(Trace *trace, IdMap *alive, MemoryEvent *event)
{
    if (event->address == 0)
        return event;
    uint64_t space = (uint64_t)trace->threads.items[event->thread].process << 8 | event->source;
    uint32_t *index = id_map_at(alive, space, event->address);
    if (event->bytes >= 0) {
        *index = event - trace->memory.items;
        return event;
    }
    if (*index == NONE)
        return NULL;
    const MemoryEvent *allocation = &trace->memory.items[*index];
    event->place = allocation->place;
    if (event->bytes == UNKNOWN && allocation->bytes > 0)
        event->bytes = -allocation->bytes;
    *index = NONE;
    return allocation;
}

static void link_partners(Model *model, uint32_t event, uint32_t allocation)
{
    model->memory[event].partner = allocation;
    if (allocation != NONE)
        model->memory[allocation].partner = event;
}

static unsigned pools_of(const MemoryEvent *event, const PlaceState *place)
{
    if (event->source == MEMORY_FRAMEWORK_ALLOCATED)
        return 1U << POOL_ALLOCATED;
    if (event->source == MEMORY_FRAMEWORK_RESERVED || place->has_framework)
        return 1U << POOL_RESERVED;
    return 1U << POOL_ALLOCATED | 1U << POOL_RESERVED;
}

static void update_totals(MemoryEvent *event, PlaceState *place, unsigned pools, bool paired)
{
    for (int pool = 0; pool < POOL_COUNT; pool++) {
        if (pools & 1U << pool && paired && event->bytes != UNKNOWN) {
            place->held[pool] = value_max(0, value_add(place->held[pool], event->bytes));
            place->counted[pool] = true;
        }
        if (!place->has_framework_totals[pool] && place->counted[pool])
            event->totals[pool] = place->held[pool];
    }
}

static void add_shared_memory(MemoryEvent *event, PlaceState *place, bool is_shared)
{
    if (is_shared)
        place->shared_bytes = value_max(0, value_add(place->shared_bytes, event->bytes));
    else if (event->totals[POOL_ALLOCATED] != UNKNOWN)
        place->framework_total = event->totals[POOL_ALLOCATED];
    else
        return;
    event->totals[POOL_ALLOCATED] = value_add(place->framework_total, place->shared_bytes);
}

/* A framework's totals cover one process. If several processes use a place, the totals are summed from the
 * events instead. */
static void scan_places(const Trace *trace, PlaceState *places)
{
    ARRAY_FOR_EACH (event, &trace->memory) {
        PlaceState *place = &places[event->place];
        if (event->source == MEMORY_FRAMEWORK_ALLOCATED) {
            uint32_t process = trace->threads.items[event->thread].process;
            place->process = place->has_framework ? place->process : process;
            place->has_several_processes |= process != place->process;
            place->has_framework = true;
        }
        for (int pool = 0; pool < POOL_COUNT; pool++)
            place->has_framework_totals[pool] =
                !place->has_several_processes &&
                (place->has_framework_totals[pool] || event->totals[pool] != UNKNOWN);
    }
}

static void mark_partial_totals(Model *model, const PlaceState *places)
{
    for (size_t i = 0; i < model->trace->memory.count; i++) {
        const PlaceState *place = &places[model->trace->memory.items[i].place];
        bool misses_some = (model->trace->run.began_late || place->has_unmatched_frees) &&
                           !(model->trace->run.began_late && model->trace->run.has_older_memory);
        model->memory[i].partial_pools = 0;
        model->memory[i].share = SHARE_OWN;
        for (int pool = 0; pool < POOL_COUNT; pool++)
            if (misses_some && !place->has_framework_totals[pool])
                model->memory[i].partial_pools |= 1U << pool;
    }
}

void model_follow_memory(Model *model)
{
    Trace *trace = model->trace;
    if (trace->memory.count == 0)
        return;
    PlaceState *places = memory_zeroed(names_limit(&trace->names), sizeof *places);
    scan_places(trace, places);
    IdMap alive = {0};
    bool *is_shared = memory_new(trace->memory.count, sizeof *is_shared);
    ARRAY_FOR_EACH (event, &trace->memory) {
        size_t index = event - trace->memory.items;
        const MemoryEvent *allocation = pair_with_allocation(trace, &alive, event);
        link_partners(model, index,
                      allocation == event || !allocation ? NONE : allocation - trace->memory.items);
        PlaceState *place = &places[event->place];
        trace_count_at(trace, HEALTH_UNMATCHED_FREES, event->time_ns, !allocation && !event->is_older);
        place->has_unmatched_frees |= !allocation && !event->is_older;
        is_shared[index] = allocation == event ? is_outside_totals(event)
                                               : allocation && is_shared[allocation - trace->memory.items];
        add_shared_memory(event, place, is_shared[index]);
        model->memory[index].pools = pools_of(event, place);
        update_totals(event, place, model->memory[index].pools, allocation != NULL);
    }
    mark_partial_totals(model, places);
    free(is_shared);
    id_map_free(&alive);
    free(places);
}
