/* Where in Python each thread was when a run was killed, or is now in a run that goes on. */
#pragma once

#include "model/model.h"

typedef struct {
    const StackSample *sample; /* NULL if the thread had ended, or ran no Python code */
    int64_t since_ns;          /* from when on it had this stack */
} LastStack;

/* Returns an array parallel to the threads, which the caller frees. Returns NULL if the program had time to
 * shut down, because its last stacks then say nothing. */
LastStack *last_stacks_find(const Model *model);

/* What the user's line calls, or else its function. */
NameId last_stack_call(const Model *model, const LastStack *last);

/* "sleeping", "running", "waiting for the GIL" or "waiting for a core". */
const char *last_stack_state(const LastStack *last);

/* "Queue.get (queue.py:171) < <module> (train.py:40)". The caller frees it. */
char *last_stack_text(const Model *model, const LastStack *last);
