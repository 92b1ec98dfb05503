/* Released chunks whose space can be used again once `record` has packed them. A run of any length then needs
 * only a few megabytes of raw chunks. The caller holds the file's lock. */
#pragma once

#include "base/system.h"

void spare_chunks_add(uint64_t offset, size_t bytes, uint32_t release);

/* Returns the offset of a chunk of this size whose release number is at most `reusable`, or 0. */
uint64_t spare_chunks_take(size_t bytes, uint32_t reusable);

void spare_chunks_after_fork(void);
