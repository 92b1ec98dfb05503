/* Decides which host events may be the forward pass, in a trace that does not mark all of it. */
#pragma once

#include "model/model.h"

typedef enum {
    FORWARD_NEVER,
    FORWARD_MAY_CONTINUE, /* it is forward only after one that begins the pass */
    FORWARD_MAY_BEGIN,
    FORWARD_CALLS_MODEL
} ForwardRole;

/* A ForwardRole beside each host event; to be freed. Whether the event lies in another phase is not looked
 * at. */
uint8_t *forward_roles(const Model *model);

/* Whether the event is a launch in a step, with no operator around it. */
static inline bool is_loose_launch(const Model *model, uint32_t index)
{
    return model->host[index].step != NONE && model_operator_of(model, index) == NONE &&
           call_kind_launches(model_call_kind(model, &model->trace->host.items[index]));
}

/* Gives each such launch that has no phase the pass of the operators on both sides of it. */
void phase_launches_between_operators(Model *model);

/* Whether the event is on the thread that runs this step, which may be NONE. */
static inline bool on_thread_of_step(const Model *model, const HostEvent *event, uint32_t step)
{
    uint32_t range = step == NONE ? NONE : model->steps.items[step].host_event;
    return range != NONE && model->trace->host.items[range].thread == event->thread;
}
