#include "import/native/found_steps.h"

#include "import/native/step_boundaries.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void found_steps_add(FoundSteps *steps, uint32_t cause, FoundStep step)
{
    if (cause < steps->cause)
        return;
    if (cause > steps->cause)
        steps->list.count = 0;
    steps->cause = cause;
    if (steps->list.count && steps->list.items[steps->list.count - 1].number == step.number)
        steps->list.count--;
    *array_push(&steps->list) = step;
}

static int by_thread_and_start(const void *left, const void *right)
{
    const FoundStep *a = left, *b = right;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

FoundStep *found_step_before(const FoundSteps *steps, uint32_t thread, int64_t time_ns)
{
    FoundStep key = {.start_ns = time_ns, .thread = thread};
    size_t low = 0, high = steps->list.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_thread_and_start(&steps->list.items[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low && steps->list.items[low - 1].thread == thread ? &steps->list.items[low - 1] : NULL;
}

FoundStep *found_step_neighbor(const FoundSteps *steps, const FoundStep *step, int direction)
{
    size_t index = (size_t)(step - steps->list.items + direction);
    return index < steps->list.count && steps->list.items[index].thread == step->thread
               ? &steps->list.items[index]
               : NULL;
}

/* Returns the step that this time lies strictly inside, or NULL. */
static FoundStep *step_around(FoundSteps *steps, uint32_t thread, int64_t time_ns)
{
    FoundStep *step = found_step_before(steps, thread, time_ns);
    return step && time_ns < step->end_ns ? step : NULL;
}

/* Moves the boundaries of the steps that overlap a range. A range that covers a whole step, such as an
 * epoch, ends up around steps. Any other range ends up inside one step. */
static void nest_with(FoundSteps *steps, const HostEvent *range)
{
    FoundStep *first = step_around(steps, range->thread, range->start_ns);
    if (first && range->end_ns <= first->end_ns)
        return;
    if (first) {
        FoundStep *next = found_step_neighbor(steps, first, 1);
        if (range->flags & HOST_UNFINISHED || (next && next->end_ns <= range->end_ns)) {
            first->start_ns = range->start_ns;
        } else {
            first->end_ns = range->end_ns;
            if (next)
                next->start_ns = value_max(next->start_ns, range->end_ns);
        }
    }
    FoundStep *last = step_around(steps, range->thread, range->end_ns);
    if (last && last->start_ns > range->start_ns) {
        const FoundStep *previous = found_step_neighbor(steps, last, -1);
        last->start_ns = previous && previous->end_ns > range->start_ns ? range->end_ns : range->start_ns;
    }
}

/* Returns the latest end of any event. */
static int64_t nest_with_all(FoundSteps *steps, const Trace *trace, size_t first_event)
{
    int64_t last_ns = UNKNOWN;
    for (size_t i = first_event; i < trace->host.count; i++) {
        const HostEvent *event = &trace->host.items[i];
        last_ns = value_max(last_ns, event->end_ns);
        if (event->type != EVENT_RUNTIME && event->end_ns > event->start_ns)
            nest_with(steps, event);
    }
    return last_ns;
}

static void add_event(Trace *trace, const FoundStep *found, EventType type, const char *name)
{
    *array_push(&trace->host) = (HostEvent){.start_ns = found->start_ns,
                                            .end_ns = found->end_ns,
                                            .name = names_add(&trace->names, name),
                                            .detail = NONE,
                                            .thread = found->thread,
                                            .type = type};
}

static bool sort_steps(FoundSteps *steps)
{
    if (steps->list.count)
        qsort(steps->list.items, steps->list.count, sizeof(FoundStep), by_thread_and_start);
    return steps->list.count > 0;
}

void found_evaluations_place(FoundSteps *evaluations, Trace *trace, FirstEvents first)
{
    if (!sort_steps(evaluations))
        return;
    nest_with_all(evaluations, trace, first.host);
    ARRAY_FOR_EACH (evaluation, &evaluations->list)
        add_event(trace, evaluation, EVENT_EVALUATION, event_type_name(EVENT_EVALUATION));
}

void found_steps_place(FoundSteps *steps, Trace *trace, FirstEvents first)
{
    if (!sort_steps(steps))
        return;
    for (size_t i = first.host; i < trace->host.count; i++)
        if (trace->host.items[i].type == EVENT_STEP)
            return;
    step_boundaries_adjust(steps, trace, first);
    int64_t last_ns = nest_with_all(steps, trace, first.host);
    ARRAY_FOR_EACH (step, &steps->list) {
        /* The step after the last mark is cut off by the end of the program. Drop it if it is empty. */
        if (steps->cause == KSPAN_AFTER_MARK && step + 1 == step_end && step->start_ns >= last_ns)
            break;
        char name[32];
        snprintf(name, sizeof name, "step %" PRId64, step->number);
        add_event(trace, step, EVENT_STEP, name);
    }
}
