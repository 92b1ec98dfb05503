/* Runs the graph again with other durations, in the order of the launches. With every factor 1 it gives the
 * trace's own times. */
#pragma once

#include "analysis/graph/factors.h"
#include "analysis/graph/graph.h"

typedef struct {
    int64_t cpu_ns, wall_ns;
} ReplayedStep;

/* Beside the model's steps, or if it has none, one for the whole run; to be freed. `waited_ns`, if given,
 * lies beside the device events, and is taken off their times first. */
ReplayedStep *replay_steps(const Graph *graph, const Factors *factors, const int64_t waited_ns[]);
