/* Looks up the intervals in which a trace recorded nothing. */
#pragma once

#include "model/trace.h"

/* Returns the time, from `time_ns` on, at which the recording is first paused, or else INT64_MAX. */
static inline int64_t pause_after(const Trace *trace, int64_t time_ns)
{
    size_t index = range_set_first_after(&trace->pauses, time_ns);
    return index < trace->pauses.count ? value_max(trace->pauses.items[index].start_ns, time_ns) : INT64_MAX;
}
