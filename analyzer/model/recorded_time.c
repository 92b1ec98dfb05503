#include "model/recorded_time.h"

#include "base/text.h"

#include <stdlib.h>

Range trace_host_extent(const Trace *trace)
{
    Range extent = {TIME_LIMIT_NS, -TIME_LIMIT_NS};
    ARRAY_FOR_EACH (event, &trace->host)
        extent = range_spanning(extent, (Range){event->start_ns, event->end_ns});
    return extent;
}

Range trace_device_extent(const Trace *trace)
{
    Range extent = {TIME_LIMIT_NS, -TIME_LIMIT_NS};
    ARRAY_FOR_EACH (event, &trace->device)
        if (!(event->flags & DEVICE_UNTIMED))
            extent = range_spanning(extent, (Range){event->start_ns, event->end_ns});
    return extent;
}

Range trace_whole_extent(const Trace *trace)
{
    return range_spanning(trace_host_extent(trace), trace_device_extent(trace));
}

bool trace_is_background(const Trace *trace, const HostEvent *event)
{
    return trace->background.count > 0 && bsearch(&event->start_ns, trace->background.items,
                                                  trace->background.count, sizeof(int64_t), value_order);
}

Range trace_recorded_extent(const Trace *trace)
{
    if (trace->stretch.is_part)
        return trace->stretch.extent;
    Range extent = trace_device_extent(trace);
    ARRAY_FOR_EACH (event, &trace->host)
        if ((event->start_ns < extent.start_ns || event->end_ns > extent.end_ns) &&
            !trace_is_background(trace, event))
            extent = range_spanning(extent, (Range){event->start_ns, event->end_ns});
    return extent;
}

/* The pauses of `paused` during which `other` was not recording. */
static RangeSet pauses_outside(const Trace *paused, const Trace *other)
{
    Range extent = trace_whole_extent(other);
    RangeSet whole = {0};
    range_set_add(&whole, extent.start_ns, extent.end_ns);
    RangeSet recorded = range_set_difference(&whole, &other->pauses);
    RangeSet left = range_set_difference(&paused->pauses, &recorded);
    array_free(&whole);
    array_free(&recorded);
    return left;
}

/* What the process counts for: a helper, which has no device work, gives way to a process that has some. */
static int standing(const Trace *trace)
{
    return trace->device.count ? 2 : trace->host.count > 0;
}

/* While a helper alone records, nothing is known about the device, so that time stays a pause. Of two
 * processes that both use the device, one that records ends the other's pause. */
void trace_merge_pauses(Trace *trace, const Trace *part)
{
    bool is_helper = part->device.count == 0 && standing(part) <= standing(trace);
    if (is_helper || trace->pauses.count + part->pauses.count == 0)
        return;
    bool takes_over = standing(part) > standing(trace);
    RangeSet own = takes_over ? (RangeSet){0} : pauses_outside(trace, part);
    RangeSet added = takes_over ? range_set_union(&part->pauses, &own) : pauses_outside(part, trace);
    array_free(&trace->pauses);
    trace->pauses = range_set_union(&own, &added);
    array_free(&own);
    array_free(&added);
}

int64_t trace_cycle_count(const Trace *trace)
{
    bool is_pytorch = text_equal(names_text(&trace->names, trace->run.format), "pytorch");
    RangeSet pauses = trace_recording_pauses(trace);
    int64_t count = 1 + (is_pytorch ? (int64_t)pauses.count : 0);
    array_free(&pauses);
    return count;
}
