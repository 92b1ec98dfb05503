#include "analysis/stacks/state_times.h"

#include <math.h>

void state_times_add(StateTimes *times, const StackSample *sample, int64_t time_ns)
{
    StateTimes own = {0};
    if (sample->seen == SEEN_UNKNOWN) {
        own.of[THREAD_SLEEPS] = (double)(sample->end_ns - sample->start_ns);
        for (int state = 0; state < SAMPLE_STATE_COUNT; state++)
            own.of[THREAD_SLEEPS] -= own.of[state] = (double)sample->state_ns[state];
    } else if (sample->seen == SEEN_READY) {
        own.of[THREAD_RUNS] = (double)value_max(sample->state_ns[THREAD_RUNS], 1);
        own.of[THREAD_WAITS_FOR_CORE] = (double)sample->state_ns[THREAD_WAITS_FOR_CORE];
    } else {
        own.of[sample->seen == SEEN_AT_GIL ? THREAD_WAITS_FOR_GIL : THREAD_SLEEPS] = 1;
    }
    for (int state = 0; state <= THREAD_SLEEPS && time_ns > 0; state++)
        times->of[state] += (double)time_ns * fmax(state_times_share(&own, state), 0);
}

double state_times_share(const StateTimes *times, SampleState state)
{
    double total = 0;
    for (int each = 0; each <= THREAD_SLEEPS; each++)
        total += times->of[each];
    return total > 0 ? times->of[state] / total : NAN;
}
