/* Reads the stacks of PyTorch's pickles: lists of dicts with a filename, a line and a name, innermost first.
 * Python's frames become a call site. Those of C++ only tell the operator and the phase. */
#pragma once

#include "import/pickle/pickle.h"
#include "model/stack_purposes.h"
#include "model/trace.h"

typedef struct {
    uint32_t call_site; /* NONE if it has no Python frame */
    NameId owner;       /* the operator or the backward node, or NO_NAME */
    StackPurpose purpose;
    uint32_t label; /* for the caller's use; it starts as 0 */
} PickledStack;

typedef struct {
    uint32_t frame; /* in the trace's stacks, or NONE for C++ */
    NameId owner;
    StackPurpose purpose;
} PickledFrame;

typedef struct {
    Pickle *pickle;
    Trace *trace;
    ARRAY(PickledStack) stacks;
    ARRAY(PickledFrame) frames;
    IdMap stack_by_items;
    uint32_t *frame_by_dict; /* for each container, 1 + an index into `frames`, or 0 */
} PickledStacks;

PickledStacks pickled_stacks_new(Pickle *pickle, Trace *trace);
void pickled_stacks_free(PickledStacks *stacks);

/* The result is valid until the next call. A value that is not a list gives an empty stack. */
PickledStack *pickled_stack_of(PickledStacks *stacks, PickleValue frames);
