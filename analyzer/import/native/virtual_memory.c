#include "import/native/virtual_memory.h"

#include <stdlib.h>

typedef struct {
    Trace *trace;
    const HoldChange *changes;
    IdMap extra_holds; /* by handle: how many it has besides the first */
    IdMap mappings;    /* by address: the change that made it */
} Replay;

static int by_time(const void *left, const void *right)
{
    const HoldChange *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static uint32_t *extra_holds_of(Replay *replay, uint64_t handle)
{
    uint32_t *count = id_map_at(&replay->extra_holds, handle, 0);
    *count = *count == NONE ? 0 : *count;
    return count;
}

/* The place is only a stand-in until the free is paired with its allocation. */
static void let_go(Replay *replay, uint64_t handle, const HoldChange *change)
{
    uint32_t *extra = extra_holds_of(replay, handle);
    if (*extra > 0) {
        --*extra;
        return;
    }
    *array_push(&replay->trace->memory) = (MemoryEvent){.time_ns = change->time_ns,
                                                        .bytes = UNKNOWN,
                                                        .address = handle,
                                                        .totals = {UNKNOWN, UNKNOWN},
                                                        .place = trace_place(replay->trace, place_on_gpu(0)),
                                                        .thread = change->thread,
                                                        .source = MEMORY_DRIVER};
}

/* The mappings that one call takes away lie side by side. */
static void unmap(Replay *replay, const HoldChange *change)
{
    for (uint64_t address = change->address; address - change->address < change->bytes;) {
        uint32_t *known = id_map_at(&replay->mappings, address, 0);
        if (*known == NONE)
            return;
        const HoldChange *mapping = &replay->changes[*known];
        *known = NONE;
        let_go(replay, mapping->handle, change);
        address += mapping->bytes;
    }
}

void virtual_memory_add_frees(HoldChanges *changes, Trace *trace)
{
    if (changes->count == 0)
        return;
    qsort(changes->items, changes->count, sizeof(HoldChange), by_time);
    Replay replay = {.trace = trace, .changes = changes->items};
    ARRAY_FOR_EACH (change, changes) {
        if (change->type == KSPAN_FREE)
            let_go(&replay, change->handle, change);
        else if (change->type == KSPAN_UNMAP)
            unmap(&replay, change);
        else
            ++*extra_holds_of(&replay, change->handle);
        if (change->type == KSPAN_MAP)
            *id_map_at(&replay.mappings, change->address, 0) = change - changes->items;
    }
    id_map_free(&replay.extra_holds);
    id_map_free(&replay.mappings);
}
