/* Gives each device event the step and phase of its launch, and decides whether it communicates. The events
 * are split among all cores. */
#include "model/stages.h"
#include "model/steps.h"

typedef struct {
    Model *model;
    size_t first, end;
    int64_t unmatched, skewed, untimed;
    int64_t end_ns, last_step_end_ns;
    bool communicates;
} Stretch;

static void mark_capture(Model *model, uint32_t event)
{
    for (; event != NONE && !(model->host[event].flags & NODE_HOLDS_CAPTURE);
         event = model->host[event].parent)
        model->host[event].flags |= NODE_HOLDS_CAPTURE;
}

static void complete_stretch(void *context, size_t index)
{
    static const HostNode nothing = {.phase = NO_PHASE};
    Stretch stretch = ((Stretch *)context)[index];
    const Model *model = stretch.model;
    const Trace *trace = model->trace;
    StepCursor cursor = {.model = model};
    const HostEvent *calls = trace->host.items;
    const HostNode *host = model->host;
    const DeviceEvent *events = trace->device.items;
    DeviceNode *nodes = model->device;
    uint32_t last_step = model->steps.count ? model->steps.count - 1 : NONE - 1;
    for (size_t i = stretch.first; i < stretch.end; i++) {
        const DeviceEvent *event = &events[i];
        DeviceNode *node = &nodes[i];
        memory_read_ahead(event);
        memory_read_ahead(node);
        const HostNode *launch = node->launch == NONE ? &nothing : &host[node->launch];
        const HostNode *capture = node->capture == NONE ? &nothing : &host[node->capture];
        node->step = node->launch == NONE ? step_under_way(&cursor, event->start_ns) : launch->step;
        /* If a graph is launched outside any phase, each of its nodes has the phase in which it was captured.
         */
        node->phase = launch->phase == NO_PHASE ? capture->phase : launch->phase;
        node->communicates = event->type == EVENT_KERNEL &&
                             ((launch->flags | capture->flags) & NODE_IN_COMMUNICATION ||
                              model_name_kind(model, event->name).category == KERNEL_COMMUNICATION);
        stretch.communicates |= node->communicates;

        if (node->launch == NONE)
            stretch.unmatched++;
        else if (event->start_ns < calls[node->launch].start_ns)
            stretch.skewed++;
        if (event->flags & DEVICE_UNTIMED) {
            stretch.untimed++;
            continue;
        }
        stretch.end_ns = value_max(stretch.end_ns, event->end_ns);
        if (node->step == last_step)
            stretch.last_step_end_ns = value_max(stretch.last_step_end_ns, event->end_ns);
    }
    ((Stretch *)context)[index] = stretch;
}

void model_complete_device_nodes(Model *model)
{
    Trace *trace = model->trace;
    Stretch stretches[MOST_STRETCHES];
    size_t events = trace->device.count, count = stretch_count(events);
    for (size_t i = 0; i < count; i++)
        stretches[i] = (Stretch){model, events * i / count, events * (i + 1) / count, .end_ns = UNKNOWN,
                                 .last_step_end_ns = UNKNOWN};
    parallel_for(count, complete_stretch, stretches);

    int64_t last_step_end_ns = UNKNOWN;
    for (const Stretch *stretch = stretches; stretch < stretches + count; stretch++) {
        trace->health[HEALTH_UNMATCHED_DEVICE_EVENTS] += stretch->unmatched;
        trace->health[HEALTH_CLOCK_SKEW_EVENTS] += stretch->skewed;
        trace->health[HEALTH_UNTIMED_EVENTS] += stretch->untimed;
        model->kernels_communicate |= stretch->communicates;
        model->end_ns = value_max(model->end_ns, stretch->end_ns);
        last_step_end_ns = value_max(last_step_end_ns, stretch->last_step_end_ns);
    }
    model_measure_steps(model, last_step_end_ns);
    ARRAY_FOR_EACH (link, &trace->captures)
        mark_capture(model, link->host_event);
}
