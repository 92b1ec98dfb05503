/* Predicts step times for --what-if, by replaying the wait graph with scaled durations.
 *
 * Events are replayed in the order of their launches. Each starts as soon as all its edges allow, and its
 * duration is multiplied by its factor. The replay stores shifts: a new time minus the recorded one. With
 * every factor 1, all shifts are 0, and the prediction is exactly the recorded time.
 *
 * Example: in a step of 1000 us, a kernel runs from 160 to 500, and cudaDeviceSynchronize from 300 to 510.
 * With a factor of 0.5 the kernel ends at 330, a shift of -170. The call still needs 10 us to wake up, so it
 * ends at 340, and the step takes 830 us. With a factor of 0 the kernel ends before the call starts. The call
 * then takes only its 10 us, so the step takes 800 us, and not 660. */
#pragma once

#include "analysis/graph/factors.h"
#include "analysis/graph/graph.h"

typedef struct {
    int64_t cpu_ns, wall_ns;
} ReplayedStep;

/* Returns an array parallel to the model's steps, or one entry for the whole run if there are no steps. The
 * caller frees it. `waited_ns` is NULL, or parallel to the device events: how long each waited for other
 * ranks. That time is subtracted before the factor is applied. */
ReplayedStep *replay_steps(const Graph *graph, const Factors *factors, const int64_t waited_ns[]);
