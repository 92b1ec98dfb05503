/* The time from the entry of a host event to its exit, as CUDA events recorded at those two points would
 * measure it.
 *
 * For example, an operator runs on the host from 10 to 12 us and launches a kernel. Earlier work keeps the
 * stream busy until 30, and the kernel ends at 45. The first CUDA event would complete at 30 and the
 * second at 45, so the elapsed time is 15 us. */
#pragma once

#include "model/model.h"
#include "model/range_set.h"

/* The device's side of a host event: when a stream was first free for its work, and when the last of that
 * work ended. */
typedef struct {
    int64_t ready_ns, done_ns;
} DeviceWorkSpan;

#define NO_DEVICE_WORK ((DeviceWorkSpan){INT64_MAX, INT64_MIN})

static inline DeviceWorkSpan device_work_join(DeviceWorkSpan a, DeviceWorkSpan b)
{
    return (DeviceWorkSpan){value_min(a.ready_ns, b.ready_ns), value_max(a.done_ns, b.done_ns)};
}

/* Returns an array parallel to the host events, with the span of all the work that each one launched,
 * including its children's. Each parent must come before its children. The caller frees the result. */
DeviceWorkSpan *device_work_spans(const Model *model, const uint32_t parents[]);

/* If the event launched nothing, this is its host time. */
static inline int64_t elapsed_ns(Range host, DeviceWorkSpan work)
{
    if (work.done_ns == INT64_MIN)
        return host.end_ns - host.start_ns;
    return value_max(host.end_ns, work.done_ns) - value_max(host.start_ns, work.ready_ns);
}
