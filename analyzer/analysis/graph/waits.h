/* The stage of graph_build() that finds what each wait was for. */
#pragma once

#include "analysis/graph/graph.h"

/* Needs `previous` and `position` in each DeviceLinks. Fills their other fields, the edges, the times of work
 * that the trace lacks, and the list of blocking calls, which it does not sort. */
void graph_find_waits(Graph *graph);
