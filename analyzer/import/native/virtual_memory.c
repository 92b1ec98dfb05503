#include "import/native/virtual_memory.h"

#include <stdlib.h>

typedef struct {
    Trace *trace;
    const ReferenceChange *changes;
    IdMap extra_references; /* from a handle to its number of references, less 1 */
    IdMap mappings;         /* from a mapped address to the index of the change that mapped it */
} Replay;

static int by_time(const void *left, const void *right)
{
    const ReferenceChange *a = left, *b = right;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

static uint32_t *extra_references_of(Replay *replay, uint64_t handle)
{
    uint32_t *count = id_map_at(&replay->extra_references, handle, 0);
    *count = *count == NONE ? 0 : *count;
    return count;
}

/* The free's place is a placeholder. The model replaces it with the place of the allocation. */
static void drop_reference(Replay *replay, uint64_t handle, const ReferenceChange *change)
{
    uint32_t *extra = extra_references_of(replay, handle);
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

/* One call can remove several adjacent mappings. */
static void unmap(Replay *replay, const ReferenceChange *change)
{
    for (uint64_t address = change->address; address - change->address < change->bytes;) {
        uint32_t *known = id_map_at(&replay->mappings, address, 0);
        if (*known == NONE)
            return;
        const ReferenceChange *mapping = &replay->changes[*known];
        *known = NONE;
        drop_reference(replay, mapping->handle, change);
        address += mapping->bytes;
    }
}

void virtual_memory_add_frees(ReferenceChanges *changes, Trace *trace)
{
    if (changes->count == 0)
        return;
    qsort(changes->items, changes->count, sizeof(ReferenceChange), by_time);
    Replay replay = {.trace = trace, .changes = changes->items};
    ARRAY_FOR_EACH (change, changes) {
        if (change->type == KSPAN_FREE)
            drop_reference(&replay, change->handle, change);
        else if (change->type == KSPAN_UNMAP)
            unmap(&replay, change);
        else
            ++*extra_references_of(&replay, change->handle);
        if (change->type == KSPAN_MAP)
            *id_map_at(&replay.mappings, change->address, 0) = change - changes->items;
    }
    id_map_free(&replay.extra_references);
    id_map_free(&replay.mappings);
}
