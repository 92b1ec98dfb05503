/* A caching allocator takes segments from the driver, and divides them into blocks for its tensors. A tensor
 * needs one free range within one segment:
 *
 *     segment 1  [ tensor | free 30 | tensor | free 20 ]
 *     segment 2  [ free 40 | tensor                    ]
 *
 * Here 90 are free, but the largest tensor that fits has 40. A snapshot lists its segments. In our own
 * traces, a segment is memory from the driver that has held a tensor. */
#pragma once

#include "model/model.h"

typedef struct {
    bool has_cache; /* A framework's allocator reports on the place. */
    int64_t totals[POOL_COUNT];
    int64_t largest_free_bytes; /* or UNKNOWN */

    /* What the process has from the driver besides the segments, or UNKNOWN; and the largest such allocation,
     * as a memory event, or NONE. */
    int64_t outside_bytes;
    uint32_t largest_outside;
} CacheState;

/* Describes the state's place at the state's time. What the state gives counts for more than the events. */
CacheState cache_state_at(const Model *model, const AllocatorState *state);
