/* The time that each step takes once the GPU's part is counted. A step is done when both the host and the GPU
 * have finished its work, and it lasts from when the previous step was done. That length is steady even if
 * the host runs several steps ahead of the GPU.
 *
 * Example, in milliseconds: the host runs three steps from 0 to 1, 1 to 2 and 2 to 3, and their kernels end
 * at 10, 20 and 30. The steps last from 0 to 10, from 10 to 20 and from 20 to 30.
 *
 * The first step after a pause in the recording starts afresh, as the trace's first step does. A serving
 * engine schedules a step ahead, so there such a step starts only once the GPU has finished the step before.
 */
#pragma once

#include "model/model.h"

typedef struct {
    int64_t from_ns, done_ns;
    int64_t length_ns;  /* between those two, without any pause */
    int64_t latency_ns; /* the length, but from its own start if it overlaps a step of another thread */
    uint32_t last_work; /* the device event that ends at done_ns, or NONE if the host finished later */
} StepPace;

/* Returns an array parallel to Model.steps. The caller frees it. */
StepPace *pace_of_steps(const Model *model);

/* Adds a step's time without any pause. Steps must be added in their order. */
void pace_add_time(RangeSet *time, const Model *model, const StepPace *pace);

/* Whether the recording paused between this step and the next one. */
bool pace_pauses_after(const Model *model, size_t step);
