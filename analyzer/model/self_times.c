#include "model/self_times.h"

#include <stdlib.h>

typedef struct {
    ARRAY(uint32_t) open; /* in the order of their starts; those below the last may have ended */
    int64_t reached_ns;
} ThreadClock;

static void advance(ThreadClock *clock, int64_t time_ns, const HostEvent events[], int64_t self_ns[])
{
    for (; clock->open.count > 0; clock->open.count--) {
        uint32_t last = clock->open.items[clock->open.count - 1];
        self_ns[last] +=
            range_cover(&clock->reached_ns, clock->reached_ns, value_min(events[last].end_ns, time_ns));
        if (events[last].end_ns > time_ns)
            break;
    }
    clock->reached_ns = time_ns;
}

int64_t *model_self_times(const Model *model)
{
    const Trace *trace = model->trace;
    int64_t *self_ns = memory_zeroed(trace->host.count, sizeof *self_ns);
    ThreadClock *clocks = memory_zeroed(trace->threads.count, sizeof *clocks);
    MODEL_FOR_EACH (i, event, node, model, host) {
        if (node->flags & NODE_SET_ASIDE)
            continue;
        advance(&clocks[event->thread], event->start_ns, trace->host.items, self_ns);
        *array_push(&clocks[event->thread].open) = i;
    }
    for (size_t thread = 0; thread < trace->threads.count; thread++) {
        advance(&clocks[thread], INT64_MAX, trace->host.items, self_ns);
        array_free(&clocks[thread].open);
    }
    free(clocks);
    return self_ns;
}
