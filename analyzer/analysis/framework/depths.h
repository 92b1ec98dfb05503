/* How deep each node of an autograd graph lies. */
#pragma once

#include "model/framework.h"

/* Beside the graph's nodes, to be freed: the edges on the longest path from an output to each. NONE for a
 * node on or below a cycle, which only a damaged trace has. An edge that leads nowhere is passed over. */
uint32_t *autograd_depths(const Framework *framework, const AutogradGraph *graph);
