/* A pause is a time in which none of the rank's processes had a window open. Work that was launched in a
 * window is recorded even if it runs after the window has closed, so the pause begins when that work ends.
 *
 * For example, with windows 0..100 and 500..600, and a kernel that runs 90..130, the pause is 130..500. */
#include "import/native/windows.h"

#include "model/recorded_time.h"

#include <stdlib.h>

static int by_time(const void *left, const void *right)
{
    const WindowChange *a = left, *b = right;
    return a->time_ns != b->time_ns ? value_order(&a->time_ns, &b->time_ns) : a->opens - b->opens;
}

static RangeSet windows_of(const WindowChanges *changes, Range life)
{
    RangeSet windows = {0};
    int64_t opened_ns = life.start_ns;
    ARRAY_FOR_EACH (change, changes) {
        if (!change->opens && opened_ns != UNKNOWN)
            range_set_add(&windows, opened_ns, change->time_ns);
        if (!change->opens || opened_ns == UNKNOWN)
            opened_ns = change->opens ? change->time_ns : UNKNOWN;
    }
    if (opened_ns != UNKNOWN)
        range_set_add(&windows, opened_ns, life.end_ns);
    return windows;
}

void windows_add(RangeSet *recorded, WindowChanges *changes, Range life)
{
    if (changes->count)
        qsort(changes->items, changes->count, sizeof *changes->items, by_time);
    RangeSet windows = windows_of(changes, life);
    range_set_include(recorded, &windows);
    array_free(&windows);
}

/* A gap may become empty. */
static void shorten_by_device_work(RangeSet *gaps, const Trace *trace)
{
    ARRAY_FOR_EACH (event, &trace->device) {
        size_t gap = range_set_first_after(gaps, event->start_ns);
        if (gap == gaps->count || event->flags & DEVICE_UNTIMED)
            continue;
        /* A ring keeps the work that is under way when its kept time begins. */
        Range *time = &gaps->items[gap];
        if (trace->run.is_native && event->end_ns >= time->end_ns &&
            time->end_ns - event->start_ns < event->start_ns - time->start_ns)
            time->end_ns = event->start_ns;
        else
            time->start_ns = value_max(time->start_ns, event->end_ns);
    }
}

void windows_add_pauses(Trace *trace, RangeSet *gaps)
{
    shorten_by_device_work(gaps, trace);
    Range extent = trace_recorded_extent(trace);
    ARRAY_FOR_EACH (gap, gaps)
        if (extent.start_ns < gap->start_ns && gap->end_ns < extent.end_ns)
            range_set_add(&trace->pauses, gap->start_ns, gap->end_ns);
    array_free(gaps);
}

void windows_set_pauses(Trace *trace, const RangeSet *recorded)
{
    if (recorded->count < 2)
        return;
    RangeSet gaps = {0};
    for (size_t i = 1; i < recorded->count; i++)
        range_set_add(&gaps, recorded->items[i - 1].end_ns, recorded->items[i].start_ns);
    windows_add_pauses(trace, &gaps);
    if (trace->pauses.count)
        trace_add_note(trace, "The trace has several windows. The time between them is left out.");
}
