/* Lists the outermost range of each phase. Where the producer leaves the forward pass unmarked, it is what a
 * step's thread computes outside other phases before a backward pass, or in a step that has none. */
#include "model/stages.h"

#include <stdlib.h>

typedef struct {
    bool has_forward;
    int64_t last_backward_ns; /* the start of its last backward range, or UNKNOWN */
    uint32_t open_span;       /* the inferred span that the next operator would extend, or NONE */
} StepPhases;

static bool starts_phase(const Model *model, uint32_t index)
{
    uint32_t parent = model->host[index].parent;
    return event_type_is_phase(model->trace->host.items[index].type) &&
           (parent == NONE || model->host[parent].phase == NO_PHASE);
}

static bool on_thread_of_step(const Model *model, const HostEvent *event, uint32_t step)
{
    uint32_t range = step == NONE ? NONE : model->steps.items[step].host_event;
    return range != NONE && model->trace->host.items[range].thread == event->thread;
}

static void add_span(Model *model, const HostEvent *event, uint32_t step, EventType phase)
{
    *array_push(&model->phases) = (PhaseSpan){event->start_ns, event->end_ns, event->thread, step, phase};
}

static StepPhases *survey_steps(const Model *model)
{
    StepPhases *steps = memory_new(model->steps.count, sizeof *steps);
    for (size_t i = 0; i < model->steps.count; i++)
        steps[i] = (StepPhases){.last_backward_ns = UNKNOWN, .open_span = NONE};
    for (size_t i = 0; i < model->trace->host.count; i++) {
        const HostNode *node = &model->host[i];
        if (node->step == NONE || !starts_phase(model, i))
            continue;
        steps[node->step].has_forward |= node->phase == EVENT_FORWARD;
        if (node->phase == EVENT_BACKWARD)
            steps[node->step].last_backward_ns = model->trace->host.items[i].start_ns;
    }
    return steps;
}

static void infer_forward(Model *model, uint32_t index, StepPhases *step)
{
    const HostEvent *event = &model->trace->host.items[index];
    HostNode *node = &model->host[index];
    if (node->parent != NONE && model->host[node->parent].phase == EVENT_FORWARD) {
        node->phase = EVENT_FORWARD;
        return;
    }
    bool computes = event->type == EVENT_OPERATOR || event->type == EVENT_MODULE;
    bool before_backward = step->last_backward_ns == UNKNOWN || event->end_ns <= step->last_backward_ns;
    if (node->phase != NO_PHASE || !computes || !before_backward ||
        !on_thread_of_step(model, event, node->step))
        return;
    node->phase = EVENT_FORWARD;
    if (step->open_span == NONE) {
        step->open_span = model->phases.count;
        add_span(model, event, node->step, EVENT_FORWARD);
    }
    PhaseSpan *span = &model->phases.items[step->open_span];
    span->end_ns = value_max(span->end_ns, event->end_ns);
}

/* A range around loss.backward() waits while the autograd thread runs its own: those are the same pass. */
static void find_framework_phases(Model *model)
{
    StepPhases *steps = survey_steps(model);
    int64_t waiting_until_ns = UNKNOWN;
    for (size_t i = 0; i < model->trace->host.count; i++) {
        const HostEvent *event = &model->trace->host.items[i];
        const HostNode *node = &model->host[i];
        StepPhases *step = node->step == NONE ? NULL : &steps[node->step];
        if (starts_phase(model, i)) {
            bool is_backward = event->type == EVENT_BACKWARD;
            if (!is_backward || event->end_ns > waiting_until_ns)
                add_span(model, event, node->step, event->type);
            if (is_backward && on_thread_of_step(model, event, node->step))
                waiting_until_ns = event->end_ns;
            if (step)
                step->open_span = NONE;
        } else if (step && !step->has_forward) {
            infer_forward(model, i, step);
        }
    }
    free(steps);
}

void model_find_phases(Model *model)
{
    if (model->trace->infer_forward) {
        model->phases.count = 0;
        find_framework_phases(model);
        return;
    }
    ARRAY_FOR_EACH (span, &model->phases)
        span->step = model->host[span->step].step;
}
