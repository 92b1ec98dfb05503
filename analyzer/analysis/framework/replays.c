#include "analysis/framework/replays.h"

#include <stdlib.h>

/* Beside the host events: the innermost counted one at or above each. */
static uint32_t *find_holders(const Model *model, const bool *counted)
{
    uint32_t *holders = memory_new(model->trace->host.count, sizeof *holders);
    for (size_t i = 0; i < model->trace->host.count; i++) {
        uint32_t parent = model->host[i].parent;
        holders[i] = counted[i] ? i : parent == NONE ? NONE : holders[parent];
    }
    return holders;
}

/* Without CUPTI no node is tied to its capture, and the capture is all that can be counted. */
Replays replays_of(const Model *model, const bool *counted)
{
    const Trace *trace = model->trace;
    Replays replays = {0};
    uint32_t *holders = find_holders(model, counted);
    replays.counts = memory_new(trace->host.count, sizeof *replays.counts);
    memset(replays.counts, 0xff, trace->host.count * sizeof *replays.counts);
    for (size_t i = 0; i < trace->host.count; i++)
        if (trace->host.items[i].flags & HOST_CAPTURED && holders[i] != NONE)
            replays.counts[holders[i]] = 0;
    IdMap index = {0};
    MODEL_FOR_EACH (i, work, node, model, device) {
        uint32_t holder = node->capture == NONE || node->launch == NONE ? NONE : holders[node->capture];
        if (holder == NONE || replays.counts[holder] == NONE || !model_selects(model, node->step))
            continue;
        uint32_t *known = id_map_at(&index, holder, node->launch);
        if (*known >= replays.list.count) {
            *known = replays.list.count;
            *array_push(&replays.list) = (Replay){holder, node->launch, 0};
            replays.counts[holder]++;
        }
        Replay *replay = &replays.list.items[*known];
        replay->device_ns = value_add(replay->device_ns, work->end_ns - work->start_ns);
    }
    id_map_free(&index);
    free(holders);
    return replays;
}

void replays_release(Replays *replays)
{
    array_free(&replays->list);
    free(replays->counts);
}
