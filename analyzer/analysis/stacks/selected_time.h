/* The times that the tables and flame graphs of Python's lines cover. */
#pragma once

#include "analysis/graph/graph.h"

/* The selected steps, or for the whole run, all time from its first event to its last. Pauses are left out.
 */
RangeSet selected_time_of(const Model *model);

/* The time in which any GPU worked, and the gaps in that. */
RangeSet busy_time_of(const Graph *graph);
RangeSet idle_time_of(const Graph *graph);
