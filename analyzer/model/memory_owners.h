/* Whose memory an allocation is. */
#pragma once

#include "model/model.h"

/* A free through the driver counts against the code that made the allocation. A framework's operator answers
 * for its own frees. Returns the host event that decides a memory event's owner, or NONE. */
static inline uint32_t model_memory_host_event(const Model *model, uint32_t memory_event)
{
    const MemoryEvent *event = &model->trace->memory.items[memory_event];
    const MemoryNode *node = &model->memory[memory_event];
    bool is_paired_free = event->source == MEMORY_DRIVER && event->bytes < 0 && node->partner != NONE;
    return is_paired_free ? model->memory[node->partner].host_event : node->host_event;
}

/* For a call whose owner is a function from its stack, returns the function that asked for the memory. A
 * buffer class or a container of Thrust only allocates for its caller, while cuBLAS allocates for itself.
 * Returns NO_NAME for any other host event, and for NONE. */
NameId model_asking_function(const Model *model, uint32_t host_event);

/* Returns a label's operator. Without one, it is what the user's line calls, or else the innermost function.
 */
NameId model_label_owner(const Model *model, uint32_t label);
