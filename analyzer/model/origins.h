/* Finds the origin of each backward node: the forward operator that created it.
 *
 * PyTorch gives a forward operator and its backward node the same link (see AutogradMark). If aten::mm has
 * link 41, and the node MmBackward0 later runs with link 41, that aten::mm is its origin. A link can be used
 * again, so the latest forward operator with the link is taken. */
#pragma once

#include "model/model.h"

/* Returns an array parallel to the host events. It holds the origin at the engine's range around each
 * backward node, or at the node itself if it has no such range, and NONE elsewhere. The caller frees it. */
uint32_t *origins_find(const Model *model);
