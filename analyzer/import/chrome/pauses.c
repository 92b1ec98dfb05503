/* Finds the pauses in a file that was merged from several profiler cycles. Kineto writes an event that spans
 * each cycle, but does not say which process it is of. So the cycles of all processes are united. A rank's
 * pause lasts from its last event in one cycle to its first in the next, as it does between two files.
 *
 * For example, with cycles 0..100 and 500..600, and events 10..90 and 520..580, the pause is 90..520. */
#include "import/chrome/builder.h"
#include "model/recorded_time.h"

#include <stdlib.h>

/* Where a rank's events lie in each cycle. */
typedef struct {
    RangeSet cycles;
    Range *extents; /* parallel to `cycles` */
    ARRAY(size_t) used;
} CycleExtents;

static const Range NO_EXTENT = {TIME_LIMIT_NS, -TIME_LIMIT_NS};

static int by_start(const void *left, const void *right)
{
    return value_order(&((const Range *)left)->start_ns, &((const Range *)right)->start_ns);
}

void unite_ranges(RangeSet *ranges)
{
    RangeSet united = {0};
    if (ranges->count > 1)
        qsort(ranges->items, ranges->count, sizeof(Range), by_start);
    ARRAY_FOR_EACH (range, ranges)
        range_set_add(&united, range->start_ns, range->end_ns);
    array_free(ranges);
    *ranges = united;
}

/* An event that starts between two cycles belongs to the nearer one. */
static size_t cycle_at(const RangeSet *cycles, int64_t time_ns)
{
    size_t next = range_set_first_after(cycles, time_ns);
    if (next == 0 || next == cycles->count)
        return next - (next > 0);
    return next - (time_ns < cycles->items[next - 1].end_ns / 2 + cycles->items[next].start_ns / 2);
}

static void add_event(CycleExtents *found, int64_t start_ns, int64_t end_ns)
{
    size_t cycle = cycle_at(&found->cycles, start_ns);
    if (found->extents[cycle].start_ns == NO_EXTENT.start_ns)
        *array_push(&found->used) = cycle;
    found->extents[cycle] = range_spanning(found->extents[cycle], (Range){start_ns, end_ns});
}

static void set_pauses(CycleExtents *found, Trace *trace)
{
    ARRAY_FOR_EACH (event, &trace->host)
        add_event(found, event->start_ns, event->end_ns);
    ARRAY_FOR_EACH (event, &trace->device)
        if (!(event->flags & DEVICE_UNTIMED))
            add_event(found, event->start_ns, event->end_ns);
    RangeSet recorded = {0};
    ARRAY_FOR_EACH (cycle, &found->used) {
        *array_push(&recorded) = found->extents[*cycle];
        found->extents[*cycle] = NO_EXTENT;
    }
    found->used.count = 0;
    unite_ranges(&recorded);
    for (size_t i = 1; i < recorded.count; i++)
        range_set_add(&trace->pauses, recorded.items[i - 1].end_ns, recorded.items[i].start_ns);
    array_free(&recorded);
}

void pauses_find(RangeSet *cycles, Trace *const traces[], size_t count)
{
    unite_ranges(cycles);
    if (cycles->count < 2)
        return;
    CycleExtents found = {*cycles, .extents = memory_new(cycles->count, sizeof(Range))};
    for (size_t i = 0; i < cycles->count; i++)
        found.extents[i] = NO_EXTENT;
    for (size_t i = 0; i < count; i++)
        set_pauses(&found, traces[i]);
    free(found.extents);
    array_free(&found.used);
}
