/* The time from a host event's entry to its exit, as CUDA events recorded at both would measure it. */
#pragma once

#include "model/model.h"
#include "model/range_set.h"

/* When a stream was free for some work, and when the last of that work ended. */
typedef struct {
    int64_t ready_ns, done_ns;
} Reach;

#define NO_REACH ((Reach){INT64_MAX, INT64_MIN})

static inline Reach reach_join(Reach a, Reach b)
{
    return (Reach){value_min(a.ready_ns, b.ready_ns), value_max(a.done_ns, b.done_ns)};
}

/* Beside the host events, that of all that each launched; to be freed. Each parent precedes its child. */
Reach *reaches_find(const Model *model, const uint32_t parents[]);

/* With nothing launched, it is the host's time. */
static inline int64_t elapsed_ns(Range host, Reach reach)
{
    if (reach.done_ns == INT64_MIN)
        return host.end_ns - host.start_ns;
    return value_max(host.end_ns, reach.done_ns) - value_max(host.start_ns, reach.ready_ns);
}
