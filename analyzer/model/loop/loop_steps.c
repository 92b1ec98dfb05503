/* Makes steps of the iterations of a program's main loop, for a trace that has no other steps.
 *
 * An iteration is found by its launches and waits. Its step also has the ranges and operators around those,
 * and the other events that each iteration has before its first launch, such as cudaEventRecord. Whatever
 * else lies between two iterations belongs to the earlier one. No host event is added, so the steps of an
 * export are inferred again. */
#include "model/loop/iterations.h"
#include "model/loop/main_loop.h"
#include "model/steps.h"

enum {
    MOST_EVENTS_SEARCHED = 4096 /* how far from an iteration its other events are looked for */
};

typedef struct {
    const CallSequence *sequence;
    const Model *model;
    const HostEvent *events;
    ARRAY(NameId) lead_in; /* the names of the events before an iteration's first call, last first */
} StepMaker;

static uint32_t event_at(const StepMaker *maker, size_t position)
{
    return maker->sequence->calls.items[position].host_event;
}

/* Returns the thread's next event in the direction 1 or -1, or NONE if it has none before `limit`. */
static uint32_t neighbor(const StepMaker *maker, uint32_t event, int direction, uint32_t limit)
{
    for (int searched = 0; (event += direction) != limit && searched < MOST_EVENTS_SEARCHED; searched++)
        if (maker->events[event].thread == maker->sequence->thread)
            return event;
    return NONE;
}

static uint32_t event_before(const StepMaker *maker, size_t position)
{
    return position == 0 ? NONE : event_at(maker, position - 1);
}

/* The lead-in is what the first two iterations have in common, so it has nothing of the set-up. */
static void find_lead_in(StepMaker *maker, const Turn iterations[])
{
    uint32_t first = event_at(maker, iterations[0].start), second = event_at(maker, iterations[1].start);
    while ((first = neighbor(maker, first, -1, event_before(maker, iterations[0].start))) != NONE &&
           (second = neighbor(maker, second, -1, event_before(maker, iterations[1].start))) != NONE &&
           maker->events[first].name == maker->events[second].name)
        *array_push(&maker->lead_in) = maker->events[first].name;
}

/* Returns the outermost event around this one that starts after `after`, which may be NONE, and has ended by
 * `end_ns`. */
static uint32_t outermost_within(const StepMaker *maker, uint32_t event, uint32_t after, int64_t end_ns)
{
    for (uint32_t parent; (parent = maker->model->host[event].parent) != NONE &&
                          (after == NONE || parent > after) && maker->events[parent].end_ns <= end_ns;)
        event = parent;
    return event;
}

static uint32_t first_event_of(const StepMaker *maker, Turn calls, int64_t next_ns)
{
    uint32_t event = event_at(maker, calls.start), previous_call = event_before(maker, calls.start);
    ARRAY_FOR_EACH (name, &maker->lead_in) {
        uint32_t earlier = neighbor(maker, event, -1, previous_call);
        if (earlier == NONE || maker->events[earlier].name != *name ||
            maker->events[earlier].end_ns > next_ns)
            break;
        event = earlier;
    }
    return outermost_within(maker, event, previous_call, next_ns);
}

/* With a thread for each GPU, another thread may be a little ahead. Its launch of the same kernel then starts
 * the step, if it is in the last quarter of the step before. */
static int64_t start_with_other_threads(const StepMaker *maker, Turn calls, uint32_t first,
                                        int64_t previous_ns)
{
    uint32_t call = event_at(maker, calls.start), limit = event_before(maker, calls.start);
    int64_t start_ns = maker->events[first].start_ns, earliest_ns = start_ns - (start_ns - previous_ns) / 4;
    for (uint32_t at = first; at-- > limit + 1 && first - at < MOST_EVENTS_SEARCHED;) {
        const HostEvent *event = &maker->events[at];
        if (event->start_ns < earliest_ns || event->thread == maker->sequence->thread)
            break;
        if (event->name == maker->events[call].name && maker->model->host[at].phase != EVENT_BACKWARD)
            start_ns = maker->events[outermost_within(maker, at, limit, INT64_MAX)].start_ns;
    }
    return start_ns;
}

/* The last step gets the events after its last call as far as they repeat those of the step before it. */
static int64_t end_of_last_step(const StepMaker *maker, const Turn *calls, uint32_t first)
{
    const CallSequence *sequence = maker->sequence;
    uint32_t last = event_at(maker, calls->end - 1), expected = event_at(maker, calls->start - 1);
    uint32_t limit =
        calls->end < sequence->calls.count ? event_at(maker, calls->end) : maker->model->trace->host.count;
    int64_t limit_ns = calls->end < sequence->calls.count ? maker->events[limit].start_ns : INT64_MAX;
    int64_t end_ns = maker->events[outermost_within(maker, last, first - 1, limit_ns)].end_ns;
    while ((last = neighbor(maker, last, 1, limit)) != NONE && expected < first &&
           (expected = neighbor(maker, expected, 1, first)) != NONE &&
           maker->events[last].name == maker->events[expected].name && maker->events[last].end_ns <= limit_ns)
        end_ns = value_max(end_ns, maker->events[last].end_ns);
    return end_ns;
}

static void add_steps(Model *model, StepMaker *maker, const Iterations *iterations)
{
    find_lead_in(maker, iterations->items);
    array_reserve(&model->steps, iterations->count);
    ARRAY_FOR_EACH (calls, iterations) {
        bool has_next = calls->end < maker->sequence->calls.count;
        uint32_t first = first_event_of(
            maker, *calls, has_next ? maker->events[event_at(maker, calls->end)].start_ns : INT64_MAX);
        Step step = {.number = calls - iterations->items,
                     .start_ns = maker->events[first].start_ns,
                     .host_event = event_at(maker, calls->start)};
        if (maker->events[step.host_event].thread != maker->sequence->thread)
            step.host_event = NONE;
        if (model->steps.count > 0) {
            Step *previous = &model->steps.items[model->steps.count - 1];
            step.start_ns = previous->end_ns = value_max(
                start_with_other_threads(maker, *calls, first, previous->start_ns), previous->start_ns);
        }
        if (calls + 1 == calls_end)
            step.end_ns = value_max(end_of_last_step(maker, calls, first), step.start_ns + 1);
        *array_push(&model->steps) = step;
    }
}

/* The sequence has one thread's calls. Other threads may do most of the work at another time. */
static bool holds_half_of_the_run(const StepMaker *maker, const Iterations *iterations)
{
    const Model *model = maker->model;
    if (model->trace->threads.count == 1)
        return true;
    uint32_t first = event_at(maker, iterations->items[0].start);
    uint32_t last = event_at(maker, iterations->items[iterations->count - 1].end - 1);
    double kernels = 0, time_ns = 0; /* inside the loop less outside it */
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (node->launch == NONE || event->type != EVENT_KERNEL)
            continue;
        int sign = first <= node->launch && node->launch <= last ? 1 : -1;
        kernels += sign;
        time_ns += sign * (double)model_device_ns(model, i);
    }
    return kernels >= 0 || time_ns > 0;
}

static size_t first_call_from(const Model *model, const CallSequence *sequence, int64_t time_ns)
{
    size_t position = 0;
    while (position < sequence->calls.count &&
           model->trace->host.items[sequence->calls.items[position].host_event].start_ns < time_ns)
        position++;
    return position;
}

bool model_find_loop(Model *model, Handover *handover)
{
    int64_t known_start_ns = handover ? handover->step_start_ns : UNKNOWN;
    CallSequence sequence = sequence_of(model);
    size_t known_start = known_start_ns == UNKNOWN ? NONE : first_call_from(model, &sequence, known_start_ns);
    Repetition loop = main_loop_of(&sequence, handover ? handover->loop_launches : 0);
    if (handover && loop.anchors.count)
        handover->loop_launches = loop.launches;
    Iterations iterations =
        loop.anchors.count ? iterations_of(&sequence, &loop, known_start) : (Iterations){0};
    StepMaker maker = {&sequence, model, model->trace->host.items, {0}};
    if (iterations.count >= 2 && holds_half_of_the_run(&maker, &iterations))
        add_steps(model, &maker, &iterations);
    array_free(&maker.lead_in);
    array_free(&iterations);
    repetition_free(&loop);
    sequence_free(&sequence);
    return model->steps.count > 0;
}
