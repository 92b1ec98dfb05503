/* On a GPU, PyTorch runs the backward pass on threads of its own, while the thread that asked for it waits.
 * Where no operators are recorded, nothing on those threads would say what they are doing. So each gets a
 * backward range of its own, from the first thing that it records in a pass to the end of that pass. */
#pragma once

#include "trace/thread.h"

/* For the thread that asks, which holds the GIL. Passes that overlap count as one. */
void autograd_pass_begins(void);
void autograd_pass_ends(void);

void autograd_join_pass(Thread *thread);

/* Before the thread records a call or a range. */
static inline void autograd_follow(Thread *thread)
{
    if (UNLIKELY(thread->runs_autograd))
        autograd_join_pass(thread);
}
