/* How a thread spends its time at one line. A sample's own times cover all lines since the last sample, so
 * this goes by the state in which the thread was seen at the line. */
#pragma once

#include "model/stack_tables.h"

/* Indexed by SampleState, with THREAD_SLEEPS. */
typedef struct {
    double of[THREAD_SLEEPS + 1];
} StateTimes;

/* Counts the sample as this much time. */
void state_times_add(StateTimes *times, const StackSample *sample, int64_t time_ns);

/* Returns a number from 0 to 1, or NAN if no time has been added. */
double state_times_share(const StateTimes *times, SampleState state);
