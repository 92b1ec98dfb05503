/* In torch.profiler's traces, the forward pass is every operator of a step's thread before the step's last
 * backward pass. Our own traces also tell each call of the model, which allows more:
 *
 *     loss.item()   x.to("cuda")   x * 2   model(x)   F.cross_entropy()   backward   clip_grad_norm_()
 *        other         other       ------------- forward -------------               other
 *
 * What comes before the model's call is forward only if it computes and the host does not wait after it,
 * since such a wait is for earlier work. What comes after the call is forward only if a backward pass
 * follows. Both depend on what lies ahead, so the events are read from the last to the first. */
#include "model/forward.h"

#include <stdlib.h>

/* In place of a step, for the capture of a graph: its replays need to know the phases too. */
#define IN_CAPTURE (NONE - 1)

/* What lies between an event and the next backward pass of its thread, or else the end of its step. */
typedef struct {
    uint32_t step;
    bool backward, model_call;
    bool wait; /* or a fetch or zero_grad(), before that call */
} Ahead;

typedef struct {
    const Model *model;
    bool has_only_operators;
} Scan;

static bool calls_model(const HostEvent *event)
{
    return event->type == EVENT_MODULE || event->type == EVENT_FORWARD;
}

/* A module with no parameters that neither a model nor a backward pass follows. In a program that trains,
 * that is a metric or the like. */
static bool is_metric(const Model *model, const HostEvent *event, const Ahead *ahead)
{
    const Trace *trace = model->trace;
    if (event->type != EVENT_MODULE || event->detail == NONE || ahead->backward || ahead->model_call ||
        !model_has(model, EVENT_OPTIMIZATION))
        return false;
    uint32_t module = trace->details.items[event->detail].module;
    return module != NONE && trace->framework.modules.items[module].parameters == 0;
}

static ForwardRole role_of(Scan *scan, const HostEvent *event, const Ahead *ahead)
{
    if (calls_model(event))
        return FORWARD_CALLS_MODEL;
    if (event->type != EVENT_OPERATOR && event->type != EVENT_RUNTIME && event->type != EVENT_COMMUNICATION)
        return FORWARD_NEVER;
    if (!ahead->backward && !ahead->model_call && !scan->has_only_operators)
        return FORWARD_NEVER;
    bool computes = event->type == EVENT_RUNTIME
                        ? model_call_kind(scan->model, event) == CALL_LAUNCH
                        : !model_name_is(scan->model, event->name, NAME_ONLY_MOVES_DATA);
    return computes && !ahead->wait ? FORWARD_MAY_BEGIN : FORWARD_MAY_CONTINUE;
}

static void look_back_from(Scan *scan, const HostEvent *event, Ahead *ahead)
{
    if (event->type == EVENT_BACKWARD)
        *ahead = (Ahead){.step = ahead->step, .backward = true};
    else if (calls_model(event))
        *ahead = (Ahead){.step = ahead->step, .backward = ahead->backward, .model_call = true};
    else if (event->type == EVENT_EVALUATION || (event->type == EVENT_RANGE && event->flags & HOST_CAPTURED))
        *ahead = (Ahead){.step = ahead->step, .backward = event->type == EVENT_EVALUATION && ahead->backward};
    else if (ahead->model_call && !ahead->wait)
        ahead->wait = event->type == EVENT_OPTIMIZATION || event->type == EVENT_DATALOADER ||
                      model_name_is(scan->model, event->name, NAME_READS_RESULTS);
}

static void judge_own_events(const Model *model, uint8_t *roles)
{
    const Trace *trace = model->trace;
    Scan scan = {model,

                 !model_has(model, EVENT_MODULE) && !model_has(model, EVENT_FORWARD) &&
                     !model_has(model, EVENT_BACKWARD)};
    Ahead *threads = memory_new(trace->threads.count, sizeof *threads);
    for (size_t i = 0; i < trace->threads.count; i++)
        threads[i] = (Ahead){.step = NONE};
    for (size_t i = trace->host.count; i-- > 0;) {
        const HostEvent *event = &trace->host.items[i];
        const HostNode *node = &model->host[i];
        uint32_t step = on_thread_of_step(model, event, node->step) ? node->step
                        : node->flags & NODE_IN_CAPTURE             ? IN_CAPTURE
                                                                    : NONE;
        Ahead *ahead = &threads[event->thread];
        if (step != ahead->step)
            *ahead = (Ahead){.step = step};
        if (step == NONE || is_metric(model, event, ahead))
            continue;
        roles[i] = role_of(&scan, event, ahead);
        look_back_from(&scan, event, ahead);
    }
    free(threads);
}

static bool is_outermost(const Model *model, uint32_t index)
{
    uint32_t parent = model->host[index].parent;
    return parent == NONE || model->host[parent].phase != model->trace->host.items[index].type;
}

static void judge_imported_events(const Model *model, uint8_t *roles)
{
    const Trace *trace = model->trace;
    int64_t *last_backward_ns = memory_new(model->steps.count, sizeof *last_backward_ns);
    for (size_t i = 0; i < model->steps.count; i++)
        last_backward_ns[i] = INT64_MAX;
    MODEL_FOR_EACH (i, event, node, model, host)
        if (event->type == EVENT_BACKWARD && node->step != NONE && is_outermost(model, i))
            last_backward_ns[node->step] = event->start_ns;
    for (size_t i = 0; i < trace->host.count; i++) {
        const HostEvent *event = &trace->host.items[i];
        uint32_t step = model->host[i].step;
        if ((event->type == EVENT_OPERATOR || event->type == EVENT_MODULE) &&
            on_thread_of_step(model, event, step) && event->end_ns <= last_backward_ns[step])
            roles[i] = FORWARD_MAY_BEGIN;
    }
    free(last_backward_ns);
}

/* Where a step marks its forward pass, that is all of it. In our own traces only the user's marks say so
 * much. */
static void respect_marks(const Model *model, bool is_own, uint8_t *roles)
{
    bool *is_marked = memory_zeroed(model->steps.count, sizeof *is_marked);
    MODEL_FOR_EACH (i, event, node, model, host)
        if (event->type == EVENT_FORWARD && node->step != NONE && (!is_own || event->flags & HOST_NAMED_SO) &&
            (node->phase == EVENT_FORWARD || node->phase == EVENT_OPTIMIZATION))
            is_marked[node->step] = true;
    for (size_t i = 0; i < model->trace->host.count; i++)
        if (model->host[i].step != NONE && is_marked[model->host[i].step])
            roles[i] = FORWARD_NEVER;
    free(is_marked);
}

uint8_t *forward_roles(const Model *model)
{
    uint8_t *roles = memory_zeroed(model->trace->host.count, 1);
    bool is_own = model->trace->run.is_native;
    if (is_own)
        judge_own_events(model, roles);
    else
        judge_imported_events(model, roles);
    respect_marks(model, is_own, roles);
    return roles;
}
