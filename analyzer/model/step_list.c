#include "model/step_list.h"

#include "base/sorted.h"

#include <stdlib.h>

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
    size_t low =
        PARTITION_POINT(at, 0, steps->list.count, by_thread_and_start(&steps->list.items[at], &key) < 0);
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

int64_t step_list_nest(FoundSteps *steps, const Trace *trace, size_t first_event)
{
    int64_t last_ns = UNKNOWN;
    for (size_t i = first_event; i < trace->host.count; i++) {
        const HostEvent *event = &trace->host.items[i];
        last_ns = value_max(last_ns, event->end_ns);
        if (event->type != EVENT_RUNTIME && event->type != EVENT_PYTHON && !(event->flags & HOST_MAY_CROSS) &&
            event->end_ns > event->start_ns)
            nest_with(steps, event);
    }
    return last_ns;
}

bool step_list_sort(FoundSteps *steps)
{
    if (steps->list.count)
        qsort(steps->list.items, steps->list.count, sizeof(FoundStep), by_thread_and_start);
    return steps->list.count > 0;
}
