/* An operator under which a graph was captured computed nothing then. It computes each time that the graph is
 * replayed, and so that is where its arithmetic counts. */
#pragma once

#include "model/model.h"

/* What one launch of a graph ran of one captured host event. */
typedef struct {
    uint32_t event, launch;
    int64_t device_ns;
} Replay;

typedef struct {
    ARRAY(Replay) list; /* in the selected steps */
    uint32_t
        *counts; /* beside the host events: how many of those; NONE where it was not captured. May be NULL. */
} Replays;

/* `counted` is beside the host events, and is true of those to follow. Each graph node goes to the innermost
 * of them that was open at its capture. */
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
                                                 : model_selects(model, model->host[host_event].step);
}
