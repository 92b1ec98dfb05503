/* A device has one engine for copies from the host, and one for copies to it. Each does one copy at a time.
 */
#pragma once

#include "device/queue.h"

/* Returns the first time from `op->earliest_ns` on at which its engine is free for long enough. Other work
 * needs no engine. The caller holds the lock. */
int64_t sim_reserve_copy_engine(const Op *op);
