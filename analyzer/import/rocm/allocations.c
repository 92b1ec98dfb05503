/* Turns allocations and frees into memory events. A free states only its address, so it takes its size and
 * its place from the allocation before it. */
#include "import/rocm/process.h"

#include <stdlib.h>

static int compare_times(const void *left, const void *right)
{
    const RocmAllocation *a = left, *b = right;
    return a->time_ns != b->time_ns ? value_order(&a->time_ns, &b->time_ns) : a->is_free - b->is_free;
}

/* HSA locks the host memory that it allocates, so that GPUs can reach it. */
static MemoryPlace place_of(const RocmAgent *agent)
{
    return agent->is_gpu ? place_on_gpu(agent->device.id) : place_on_host(PLACE_PINNED);
}

static void add_event(Trace *trace, const RocmAllocation *record, NameId place, int64_t bytes)
{
    *array_push(&trace->memory) =
        (MemoryEvent){.time_ns = record->time_ns,
                      .bytes = bytes,
                      .address = (uint64_t)record->address,
                      .totals = {UNKNOWN, UNKNOWN},
                      .place = place,
                      .thread = trace_thread(trace, 0, value_max(record->thread, 0)),
                      .source = MEMORY_DRIVER};
}

/* `live` maps an address to the index of its allocation in Trace.memory. The runtime also frees null pointers
 * and memory that it got in other ways. Those frees change no figure, and are left out. */
static void add_record(Trace *trace, const RocmCatalog *catalog, const RocmAllocation *record, IdMap *live)
{
    uint32_t *allocation = id_map_at(live, (uint64_t)record->address, 0);
    const RocmAgent *agent = rocm_agent_of(catalog, record->agent);
    if (record->is_free && *allocation != NONE) {
        MemoryEvent allocated = trace->memory.items[*allocation];
        add_event(trace, record, allocated.place, -allocated.bytes);
        *allocation = NONE;
    } else if (!record->is_free && agent) {
        *allocation = (uint32_t)trace->memory.count;
        add_event(trace, record, trace_place(trace, place_of(agent)), record->bytes);
    } else if (!record->is_free) {
        trace->health[HEALTH_SKIPPED_EVENTS]++;
    }
}

void rocm_finish_allocations(RocmProcess *process, const RocmCatalog *catalog)
{
    if (process->allocations.count == 0)
        return;
    qsort(process->allocations.items, process->allocations.count, sizeof(RocmAllocation), compare_times);
    IdMap live = {0};
    ARRAY_FOR_EACH (record, &process->allocations)
        if (record->address != 0 && record->address != UNKNOWN)
            add_record(process->trace, catalog, record, &live);
    id_map_free(&live);
}
