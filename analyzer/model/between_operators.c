/* Gives a phase to the launches between the operators of a pass. A Triton kernel, or one of a C++ extension,
 * is often launched with no operator around it:
 *
 *     aten::mm   cuLaunchKernel   aten::sum   MmBackward0   cuLaunchKernel   AddBackward0   cuLaunchKernel
 *     -------------- forward --------------   ---------------- backward -----------------       other
 *
 * The neighbors must be on the launch's thread and in its step. */
#include "model/forward.h"

#include <stdlib.h>

/* The pass of the nearest event that has a phase, in one direction along a thread. */
typedef struct {
    uint32_t step;
    EventType pass;
} Neighbor;

/* A range that marks a whole pass has stated where that pass ends. */
static EventType pass_of(const HostEvent *event, EventType phase)
{
    if (phase == EVENT_FORWARD && event->type != EVENT_FORWARD)
        return EVENT_FORWARD;
    return event->type == EVENT_BACKWARD && !(event->flags & HOST_TYPED_BY_NAME) ? EVENT_BACKWARD : NO_PHASE;
}

/* Returns the neighbor's pass for a launch that has no phase, and otherwise NO_PHASE. */
static EventType visit(const Model *model, Neighbor neighbors[], size_t index)
{
    const HostEvent *event = &model->trace->host.items[index];
    const HostNode *node = &model->host[index];
    Neighbor *neighbor = &neighbors[event->thread];
    if (node->phase == NO_PHASE)
        return neighbor->step == node->step && is_loose_launch(model, index) ? neighbor->pass : NO_PHASE;
    if (node->parent == NONE || model->host[node->parent].phase == NO_PHASE)
        *neighbor = (Neighbor){node->step, pass_of(event, node->phase)};
    return NO_PHASE;
}

typedef struct {
    uint32_t event;
    EventType pass_before;
} Launch;

void phase_launches_between_operators(Model *model)
{
    const Trace *trace = model->trace;
    Neighbor *neighbors = memory_zeroed(trace->threads.count, sizeof *neighbors);
    ARRAY(Launch) launches = {0};
    for (size_t i = 0; i < trace->host.count; i++) {
        EventType pass = visit(model, neighbors, i);
        if (pass != NO_PHASE)
            *array_push(&launches) = (Launch){i, pass};
    }
    memset(neighbors, 0, trace->threads.count * sizeof *neighbors);
    for (size_t i = trace->host.count, left = launches.count; left > 0 && i-- > 0;) {
        EventType pass = visit(model, neighbors, i);
        if (launches.items[left - 1].event == i && launches.items[--left].pass_before == pass)
            model->host[i].phase = pass;
    }
    array_free(&launches);
    free(neighbors);
}
