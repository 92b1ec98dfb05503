/* Ties backward work to the forward operator that caused it. */
#pragma once

#include "model/model.h"

/* An array beside the host events, to be freed. Where one stands for a backward node, with whatever the
 * engine does around that node, it holds the operator that made the node; everywhere else, NONE. */
uint32_t *origins_find(const Model *model);
