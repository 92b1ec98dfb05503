#include "model/shares.h"

#include "model/pauses.h"
#include "model/recorded_time.h"

StepRelay step_relay_new(void)
{
    return (StepRelay){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                       .handover = {-TIME_LIMIT_NS, UNKNOWN, .last_step.number = UNKNOWN}};
}

Handover *shares_await_turn(const TraceStretch *stretch)
{
    StepRelay *relay = stretch->relay;
    if (!relay)
        return NULL;
    pthread_mutex_lock(&relay->lock);
    while (relay->turn != stretch->turn)
        pthread_cond_wait(&relay->turn_ended, &relay->lock);
    pthread_mutex_unlock(&relay->lock);
    if (stretch->steps_before != UNKNOWN) {
        relay->handover.until_ns = stretch->cut.start_ns;
        relay->handover.step_start_ns = UNKNOWN;
        relay->handover.steps = stretch->steps_before;
    }
    return &relay->handover;
}

void shares_end_turn(const TraceStretch *stretch)
{
    StepRelay *relay = stretch->relay;
    if (!relay)
        return;
    pthread_mutex_lock(&relay->lock);
    relay->turn++;
    pthread_cond_broadcast(&relay->turn_ended);
    pthread_mutex_unlock(&relay->lock);
}

static size_t steps_before(const Model *model, int64_t time_ns)
{
    size_t count = 0;
    while (count < model->steps.count && model->steps.items[count].start_ns < time_ns)
        count++;
    return count;
}

/* Two stretches may not infer the same steps. So the first counts up to the end of its last step, and the
 * second gives up what it has of a step that began before then. */
static void align_with_inferred_steps(Model *model, Range *time, Handover *handover)
{
    size_t first = steps_before(model, time->start_ns), end = steps_before(model, time->end_ns);
    if (first > 0)
        model->steps.items[first - 1].end_ns =
            value_min(model->steps.items[first - 1].end_ns, time->start_ns);
    if (end > 0)
        time->end_ns = value_max(time->end_ns, model->steps.items[end - 1].end_ns);
    if (end < model->steps.count && model->steps.items[end].start_ns == time->end_ns)
        handover->step_start_ns = time->end_ns;
}

static void continue_numbers(Model *model, size_t first, const Handover *handover)
{
    model->steps_before = handover->steps - (int64_t)first;
    ARRAY_FOR_EACH (step, &model->steps)
        step->number += step->has_own_number ? 0 : model->steps_before;
    if (first == model->steps.count)
        return;
    const Step *own = &model->steps.items[first], *last = &handover->last_step;
    uint32_t round = last->round + (own->number <= last->number && own->start_ns >= last->end_ns),
             was = own->round;
    ARRAY_FOR_EACH (step, &model->steps)
        step->round = value_max((int64_t)step->round + round - was, 0);
}

void model_take_steps(Model *model, Handover *handover, bool are_ranges)
{
    const TraceStretch *stretch = &model->trace->stretch;
    Range time = stretch->cut;
    if (handover) {
        time.start_ns = value_max(time.start_ns, handover->until_ns);
        time.end_ns = value_max(time.start_ns, time.end_ns);
        handover->step_start_ns = UNKNOWN;
        if (!are_ranges)
            align_with_inferred_steps(model, &time, handover);
        size_t first = steps_before(model, time.start_ns), end = steps_before(model, time.end_ns);
        continue_numbers(model, first, handover);
        handover->until_ns = time.end_ns;
        handover->steps += (int64_t)(end - first);
        handover->last_step = end > first ? model->steps.items[end - 1] : handover->last_step;
    }
    model->own = range_common(time, stretch->wanted);
}

void trace_demote_background(Trace *trace)
{
    if (trace->background.count == 0)
        return;
    int64_t last_ns = trace->background.items[trace->background.count - 1];
    for (HostEvent *event = trace->host.items;
         event < trace->host.items + trace->host.count && event->start_ns <= last_ns; event++)
        if (event->type == EVENT_STEP && trace_is_background(trace, event))
            event->type = EVENT_RANGE;
}

static inline EventShare share_at(const Model *model, uint32_t step, int64_t time_ns)
{
    if (step != NONE)
        return model->steps.items[step].share;
    return range_holds(model->own, time_ns)                     ? SHARE_OWN
           : range_holds(model->trace->stretch.wanted, time_ns) ? SHARE_OF_NEIGHBOR
                                                                : SHARE_OF_NONE;
}

/* This and mark_device() return how many of the events are the model's own. */
static int64_t mark_host(Model *model)
{
    const Trace *trace = model->trace;
    Range own = model->own;
    const int64_t *background = trace->background.items;
    int64_t own_events = 0;
    for (size_t i = 0, next = 0, count = trace->host.count; i < count; i++) {
        const HostEvent *event = &trace->host.items[i];
        HostNode *node = &model->host[i];
        while (next < trace->background.count && background[next] < event->start_ns)
            next++;
        bool is_background = next < trace->background.count && background[next] == event->start_ns;
        node->share = is_background ? SHARE_OF_NONE : share_at(model, node->step, event->start_ns);
        own_events += node->share == SHARE_OWN;
        /* The whole of a step counts where the step starts, so an event in it starts there too. */
        int64_t start_ns = node->step == NONE
                               ? event->start_ns
                               : value_min(event->start_ns, model->steps.items[node->step].start_ns);
        bool crosses = start_ns < own.start_ns ? event->end_ns > own.start_ns
                                               : start_ns < own.end_ns && event->end_ns > own.end_ns;
        if (!trace->stretch.is_part || !(crosses || node->flags & NODE_HOLDS_CAPTURE))
            continue;
        bool is_in_one_step = node->step != NONE && event->end_ns <= model->steps.items[node->step].end_ns;
        if (!is_in_one_step || node->flags & NODE_HOLDS_CAPTURE)
            node->flags |= NODE_SPREADS;
        if (crosses && !is_in_one_step && trace_is_stack_function(trace, event))
            node->flags |= NODE_IS_CUT;
    }
    return own_events;
}

static int64_t mark_device(Model *model)
{
    int64_t own_events = 0;
    for (size_t i = 0; i < model->trace->device.count; i++) {
        const DeviceEvent *event = &model->trace->device.items[i];
        DeviceNode *node = &model->device[i];
        node->share = node->launch != NONE ? model->host[node->launch].share
                                           : share_at(model, node->step, event->start_ns);
        if (node->launch == NONE && event->flags & DEVICE_LAUNCHED_EARLIER && node->share == SHARE_OWN)
            node->share = SHARE_OF_NEIGHBOR;
        own_events += node->share == SHARE_OWN;
    }
    return own_events;
}

/* The time between two steps belongs to the first, even if it is too long to be loaded. */
static void reach_next_step(Model *model)
{
    int64_t next_ns = model->trace->stretch.next_step_ns;
    Step *last = model->steps.count ? &model->steps.items[model->steps.count - 1] : NULL;
    if (last && next_ns > last->start_ns && pause_after(model->trace, last->start_ns) >= next_ns)
        last->wall_ns = next_ns - last->start_ns;
}

void model_mark_shares(Model *model)
{
    const Trace *trace = model->trace;
    model->has_shares = trace->background.count > 0 || model->own.start_ns > -TIME_LIMIT_NS ||
                        model->own.end_ns < TIME_LIMIT_NS;
    model->own_events = (int64_t)(trace->host.count + trace->device.count + trace->memory.count);
    if (!model->has_shares)
        return;
    reach_next_step(model);
    ARRAY_FOR_EACH (step, &model->steps)
        step->share = share_at(model, NONE, step->start_ns);
    model->own_events = mark_host(model);
    model->own_events += mark_device(model);
    for (size_t i = 0; i < trace->memory.count; i++) {
        model->memory[i].share = share_at(model, model->memory[i].step, trace->memory.items[i].time_ns);
        model->own_events += model->memory[i].share == SHARE_OWN;
    }
    ARRAY_FOR_EACH (span, &model->phases)
        span->share = trace_is_background(trace, &(HostEvent){.start_ns = span->start_ns})
                          ? SHARE_OF_NONE
                          : share_at(model, span->step, span->start_ns);
}

int64_t model_counted_part_ns(const Model *model, uint32_t host_event)
{
    const HostEvent *event = &model->trace->host.items[host_event];
    return model->whole_run ? range_common_ns((Range){event->start_ns, event->end_ns}, model->own) : 0;
}
