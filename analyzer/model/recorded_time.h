/* When a trace was recording: from its first event to its last, without its pauses. */
#pragma once

#include "model/trace.h"

/* Each gives the time from the first start to the last end. With no event, the start is after the end. Device
 * events that have no time are left out. */
Range trace_host_extent(const Trace *trace);
Range trace_device_extent(const Trace *trace);
Range trace_whole_extent(const Trace *trace);

/* The same without the background. For a stretch, it is the extent of the whole trace. */
Range trace_recorded_extent(const Trace *trace);

bool trace_is_background(const Trace *trace, const HostEvent *event);

static inline Range range_spanning(Range a, Range b)
{
    return (Range){value_min(a.start_ns, b.start_ns), value_max(a.end_ns, b.end_ns)};
}

/* Sets the pauses of `trace` to those of both traces together. Call it before their events are merged. */
void trace_merge_pauses(Trace *trace, const Trace *part);

/* The pauses without the waits for requests. The caller frees the result. */
static inline RangeSet trace_recording_pauses(const Trace *trace)
{
    return range_set_difference(&trace->pauses, &trace->request_waits);
}

/* Whether any of this time was not recorded. */
static inline bool trace_stops_recording(const Trace *trace, int64_t from_ns, int64_t to_ns)
{
    return range_set_within(&trace->pauses, from_ns, to_ns) >
           range_set_within(&trace->request_waits, from_ns, to_ns);
}

static inline bool trace_waits_in(const Trace *trace, Range pause)
{
    return !trace_stops_recording(trace, pause.start_ns, pause.end_ns);
}

/* How many of torch.profiler's cycles the trace joins. It is 1 for any other trace. */
int64_t trace_cycle_count(const Trace *trace);
