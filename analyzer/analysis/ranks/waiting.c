#include "analysis/ranks/waiting.h"

#include "analysis/ranks/matching.h"

#include <stdlib.h>

struct Waiting {
    IdMap index; /* (rank, start of the collective's first kernel) -> an index into waits_ns */
    ARRAY(int64_t) waits_ns;
};

/* The collectives of an NCCL group share one kernel, which waits as long as the one that waits longest. */
static void add_participant(Waiting *waiting, int64_t rank, const Participant *participant)
{
    uint32_t *index = id_map_at(&waiting->index, rank, participant->start_ns);
    if (*index >= waiting->waits_ns.count) {
        *index = waiting->waits_ns.count;
        *array_push(&waiting->waits_ns) = 0;
    }
    waiting->waits_ns.items[*index] = value_max(waiting->waits_ns.items[*index], participant->wait_ns);
}

Waiting *waiting_find(Table *const tables[])
{
    Matching *matching = matching_build(&(MergedTables){.of = tables});
    Waiting *waiting = NULL;
    ARRAY_FOR_EACH (collective, &matching->collectives) {
        if (collective->matched && !waiting)
            waiting = memory_zeroed(1, sizeof *waiting);
        FOR_EACH_PARTICIPANT (each, matching, collective)
            if (collective->matched)
                add_participant(waiting, matching_rank_of(matching, each)->rank, each);
    }
    matching_free(matching);
    return waiting;
}

void waiting_free(Waiting *waiting)
{
    if (!waiting)
        return;
    id_map_free(&waiting->index);
    array_free(&waiting->waits_ns);
    free(waiting);
}

int64_t *waiting_of_kernels(const Waiting *waiting, const Model *model)
{
    const Trace *trace = model->trace;
    int64_t *waited_ns = NULL;
    for (size_t i = 0; i < trace->device.count; i++) {
        const DeviceEvent *kernel = &trace->device.items[i];
        if (!model->device[i].communicates || kernel->flags & DEVICE_UNTIMED)
            continue;
        uint32_t index = id_map_get(&waiting->index, trace->rank, kernel->start_ns);
        if (index == NONE)
            continue;
        if (!waited_ns)
            waited_ns = memory_zeroed(trace->device.count, sizeof *waited_ns);
        waited_ns[i] = value_min(waiting->waits_ns.items[index], kernel->end_ns - kernel->start_ns);
    }
    return waited_ns;
}
