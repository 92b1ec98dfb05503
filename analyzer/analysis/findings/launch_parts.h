/* Divides the host's time between launches into the launch calls, the framework's operators and the rest, and
 * estimates how much of it the profiler has added. */
#pragma once

#include "analysis/findings/context.h"

typedef struct {
    int64_t calls_ns;
    int64_t operators_ns; /* without the launch calls in them; UNKNOWN if there are no operators */

    int64_t profiler_ns;  /* a low estimate */
    int64_t no_work_ns;   /* the median time of NO_WORK_NAME, if that is suspiciously long; or UNKNOWN */
    int64_t python_calls; /* how many the profiler has recorded */
} LaunchParts;

LaunchParts launch_parts_of(const FindingContext *context, const RangeSet *time);
