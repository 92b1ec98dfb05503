#include "import/native/tensor_kinds.h"

#include "base/sorted.h"

#include <stdlib.h>

static int by_address_and_time(const void *left, const void *right)
{
    const TensorKind *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return value_order(&a->time_ns, &b->time_ns);
}

/* Returns the first kind that was noted at the event's address after the event, or NONE. */
static uint32_t next_kind(const TensorKinds *kinds, const MemoryEvent *event)
{
    const TensorKind wanted = {event->address, event->time_ns, 0};
    size_t low = PARTITION_POINT(at, 0, kinds->count, by_address_and_time(&kinds->items[at], &wanted) < 0);
    return low < kinds->count && kinds->items[low].address == event->address ? low : NONE;
}

/* A kind belongs to the last event at its address before it, if that is an allocation. */
void tensor_kinds_apply(TensorKinds *kinds, Trace *trace, uint32_t process)
{
    if (kinds->count == 0)
        return;
    int64_t last_ns = UNKNOWN;
    ARRAY_FOR_EACH (kind, kinds)
        last_ns = value_max(last_ns, kind->time_ns);
    qsort(kinds->items, kinds->count, sizeof *kinds->items, by_address_and_time);
    MemoryEvent *events = trace->memory.items;
    uint32_t *latest = memory_new_indexes(kinds->count);
    ARRAY_FOR_EACH (event, &trace->memory) {
        if (event->time_ns > last_ns || event->source != MEMORY_FRAMEWORK_ALLOCATED ||
            trace->threads.items[event->thread].process != process)
            continue;
        uint32_t kind = next_kind(kinds, event);
        if (kind != NONE && (latest[kind] == NONE || events[latest[kind]].time_ns <= event->time_ns))
            latest[kind] = event - events;
    }
    for (size_t i = 0; i < kinds->count; i++)
        if (latest[i] != NONE && events[latest[i]].bytes > 0)
            events[latest[i]].label = kinds->items[i].label;
    free(latest);
}
