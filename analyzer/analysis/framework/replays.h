/* An operator that runs while a CUDA graph is being captured computes nothing then. Its kernels run each time
 * that the graph is replayed, so its FLOPs count once for each replay. */
#pragma once

#include "model/model.h"

/* The device work that one launch of a graph ran for one captured host event. */
typedef struct {
    uint32_t event, launch;
    int64_t device_ns;
} Replay;

typedef struct {
    ARRAY(Replay) list; /* in the selected steps */
    /* Parallel to the host events: the number of replays of each, or NONE if it was not captured. It is NULL
     * if the trace has no captures. */
    uint32_t *counts;
} Replays;

/* `counted` is parallel to the host events, and marks those whose replays are wanted. Each node of a graph
 * belongs to the innermost marked event that was open when the node was captured. */
Replays replays_of(const Model *model, const bool *counted);
void replays_release(Replays *replays);

static inline bool replays_captured(const Replays *replays, uint32_t host_event)
{
    return replays->counts && replays->counts[host_event] != NONE;
}

/* How many times the event's arithmetic was done in the selected steps. */
static inline int64_t replays_runs(const Replays *replays, const Model *model, uint32_t host_event)
{
    return replays_captured(replays, host_event) ? replays->counts[host_event]
                                                 : model_counts(model, &model->host[host_event]);
}
