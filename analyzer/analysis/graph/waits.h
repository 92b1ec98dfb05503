/* The stage of graph_build() that replays the calls in order, to learn what each wait was for. */
#pragma once

#include "analysis/graph/graph.h"

/* Needs the links' previous events and positions. Fills the rest of them, the edges, and unsorted blocks. */
void graph_find_waits(Graph *graph);
