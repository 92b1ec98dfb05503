/* Follows memory through a trace: pairs each free with its allocation, and keeps each place's totals. */
#include "model/stages.h"

#include <stdlib.h>

typedef struct {
    bool has_framework;
    bool counted[POOL_COUNT]; /* some event has counted in the pool */
    int64_t held[POOL_COUNT];
    bool has_figures[POOL_COUNT]; /* the framework gives its own totals */
} Place;

/* Completes a free from its allocation. False if the trace does not hold that. */
static bool pair(Trace *trace, IdMap *alive, MemoryEvent *event)
{
    if (event->address == 0)
        return true;
    uint64_t space = (uint64_t)trace->threads.items[event->thread].process << 8 | event->source;
    uint32_t *allocation = id_map_at(alive, space, event->address);
    if (event->bytes >= 0) {
        *allocation = event - trace->memory.items;
        return true;
    }
    if (*allocation == NONE)
        return false;
    event->place = trace->memory.items[*allocation].place;
    if (event->bytes == UNKNOWN && trace->memory.items[*allocation].bytes > 0)
        event->bytes = -trace->memory.items[*allocation].bytes;
    *allocation = NONE;
    return true;
}

static unsigned pools_of(const MemoryEvent *event, const Place *place)
{
    if (event->source == MEMORY_FRAMEWORK_ALLOCATED)
        return 1U << POOL_ALLOCATED;
    if (event->source == MEMORY_FRAMEWORK_RESERVED || place->has_framework)
        return 1U << POOL_RESERVED;
    return 1U << POOL_ALLOCATED | 1U << POOL_RESERVED;
}

static void count(MemoryEvent *event, Place *place, unsigned pools, bool paired)
{
    for (int pool = 0; pool < POOL_COUNT; pool++) {
        if (pools & 1U << pool && paired && event->bytes != UNKNOWN) {
            place->held[pool] = value_max(0, value_add(place->held[pool], event->bytes));
            place->counted[pool] = true;
        }
        if (!place->has_figures[pool] && place->counted[pool])
            event->totals[pool] = place->held[pool];
    }
}

void model_follow_memory(Model *model)
{
    Trace *trace = model->trace;
    if (trace->memory.count == 0)
        return;
    Place *places = memory_zeroed(names_limit(&trace->names), sizeof *places);
    ARRAY_FOR_EACH (event, &trace->memory) {
        places[event->place].has_framework |= event->source == MEMORY_FRAMEWORK_ALLOCATED;
        for (int pool = 0; pool < POOL_COUNT; pool++)
            places[event->place].has_figures[pool] |= event->totals[pool] != UNKNOWN;
    }
    IdMap alive = {0};
    ARRAY_FOR_EACH (event, &trace->memory) {
        bool paired = pair(trace, &alive, event);
        trace->health[HEALTH_UNMATCHED_FREES] += !paired;
        MemoryNode *node = &model->memory[event - trace->memory.items];
        node->pools = pools_of(event, &places[event->place]);
        count(event, &places[event->place], node->pools, paired);
    }
    id_map_free(&alive);
    free(places);
}
