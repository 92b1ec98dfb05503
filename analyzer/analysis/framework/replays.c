#include "analysis/framework/replays.h"

#include <stdlib.h>

/* Returns, for each host event, the innermost counted event at or above it, or NONE. The caller frees it. */
static uint32_t *find_owners(const Model *model, const bool *counted)
{
    uint32_t *owners = memory_new(model->trace->host.count, sizeof *owners);
    for (size_t i = 0; i < model->trace->host.count; i++) {
        uint32_t parent = model->host[i].parent;
        owners[i] = counted[i] ? i : parent == NONE ? NONE : owners[parent];
    }
    return owners;
}

/* Only CUPTI links a graph's node to the call that captured it. Without it no event is marked as captured
 * here, and an operator counts once, at the capture. */
Replays replays_of(const Model *model, const bool *counted)
{
    const Trace *trace = model->trace;
    Replays replays = {0};
    uint32_t *owners = find_owners(model, counted);
    replays.counts = memory_new_indexes(trace->host.count);
    for (size_t i = 0; i < trace->host.count; i++)
        if (trace->host.items[i].flags & HOST_CAPTURED && owners[i] != NONE)
            replays.counts[owners[i]] = 0;
    IdMap index = {0};
    MODEL_FOR_EACH (i, work, node, model, device) {
        uint32_t owner = node->capture == NONE || node->launch == NONE ? NONE : owners[node->capture];
        if (owner == NONE || replays.counts[owner] == NONE || !model_counts(model, node))
            continue;
        uint32_t *known = id_map_at(&index, owner, node->launch);
        if (*known >= replays.list.count) {
            *known = replays.list.count;
            *array_push(&replays.list) = (Replay){owner, node->launch, 0};
            replays.counts[owner]++;
        }
        Replay *replay = &replays.list.items[*known];
        replay->device_ns = value_add(replay->device_ns, work->end_ns - work->start_ns);
    }
    id_map_free(&index);
    free(owners);
    return replays;
}

void replays_release(Replays *replays)
{
    array_free(&replays->list);
    free(replays->counts);
}
