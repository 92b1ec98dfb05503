/* What each stack means to the program's owner: the line of theirs that it passes last, and what that line
 * calls. For this stack, outermost frame first,
 *
 *     <module>                    train.py:40
 *     Net.forward                 net.py:12                          <- the user's line
 *     Module._wrapped_call_impl   torch/nn/modules/module.py:1776
 *     Linear.forward              torch/nn/modules/linear.py:134     <- the call
 *
 * the line is net.py:12 in Net.forward, and it calls Linear.forward. Private functions and wrappers are
 * passed over, because the user's code does not name them. */
#pragma once

#include "model/trace.h"

typedef struct {
    uint32_t frame;  /* the innermost frame of the user's code, or NONE */
    NameId source;   /* its "file:line", or NO_NAME */
    NameId function; /* its function; for a comprehension or a lambda, the function that it stands in */
    NameId call;     /* the label of the first public function beneath that frame, or NO_NAME */
    /* The label of the stack's innermost function. One outside a class has its module's name, as json.dumps
     * does. NO_NAME for native code, the user's code, wrappers and nested functions. */
    NameId label;
    bool is_wrapper;    /* The innermost function is one that only passes a call on. */
    bool fetches_batch; /* The stack is inside a DataLoader's reading of a batch from its dataset. */
    bool is_compiled;   /* The stack ends in code that torch.compile has generated, or beneath it. */
} UserLine;

/* Whether the inner label only names the implementation of the outer, as _save does for save. */
bool label_repeats(const char *outer, const char *inner);

/* Returns an array parallel to the call sites, which the caller frees. It adds names to the trace. */
UserLine *user_lines_find(Trace *trace);
