/* What a Python stack shows about why PyTorch allocates memory. This serves where no phase is recorded: in a
 * memory snapshot, and while a model is loaded. */
#pragma once

#include "model/trace.h"

typedef enum {
    PURPOSE_UNKNOWN,
    PURPOSE_PARAMETERS, /* a module is made, moved or loaded */
    PURPOSE_FORWARD,
    PURPOSE_BACKWARD,
    PURPOSE_OPTIMIZER,
    PURPOSE_WORKSPACE /* of cuBLAS */
} StackPurpose;

StackPurpose frame_purpose(const char *file, const char *function);

/* The inner frame decides, as when an optimizer's closure runs the model. But a forward pass that is repeated
 * for a checkpoint stays a part of the backward pass. */
static inline StackPurpose purpose_within(StackPurpose outer, StackPurpose inner)
{
    return inner == PURPOSE_UNKNOWN || (outer == PURPOSE_BACKWARD && inner == PURPOSE_FORWARD) ? outer
                                                                                               : inner;
}

/* Returns a StackPurpose for each call site. The caller frees the result. */
uint8_t *stack_purposes_find(const Trace *trace);
