/* Decides which host events' arithmetic counts. The outermost that has a formula stands for all under it. An
 * operator with none counts by the operators that it calls; if those compute nothing, it is uncounted. */
#pragma once

#include "analysis/framework/formulas.h"
#include "analysis/framework/replays.h"

/* In place of an index into Counting.works. */
#define COUNTS_NOTHING NONE
#define COUNTED_ABOVE (NONE - 1)
#define UNCOUNTED (NONE - 2)

typedef struct {
    uint32_t *of; /* beside the host events */
    ARRAY(Work) works;
    Replays replays;
} Counting;

/* Without shapes, nothing can be counted, and it is not worth saying so of each operator. */
bool counting_is_possible(const Model *model);

Counting counting_of(const Model *model);
void counting_release(Counting *counting);

/* NULL unless the event itself is counted. */
static inline const Work *counting_work(const Counting *counting, uint32_t host_event)
{
    return counting->of[host_event] < UNCOUNTED ? &counting->works.items[counting->of[host_event]] : NULL;
}

/* FLOP/s over the device's time if there is any, else over the host's; NAN if that says nothing. */
double counting_rate(int64_t flops, int64_t cpu_ns, int64_t device_ns);
