/* The depth of each node of an autograd graph. */
#pragma once

#include "model/framework.h"

/* Returns an array parallel to the graph's nodes: the number of edges on the longest path from an output to
 * each node. A node on or below a cycle gets NONE, and an edge to a missing node is skipped; only a damaged
 * trace has either. The caller frees the result. */
uint32_t *autograd_depths(const Framework *framework, const AutogradGraph *graph);
