/* On a GPU, PyTorch runs the backward pass on its own threads, while the thread that called backward() waits.
 * When operators are not recorded, nothing on those threads would show that their work belongs to the
 * backward phase. So each of them gets a backward range, from its first recorded event in a pass to the end
 * of that pass. */
#pragma once

#include "trace/thread.h"

/* The thread that calls backward() calls these, while it holds the GIL. Overlapping passes count as one. */
void autograd_pass_begins(void);
void autograd_pass_ends(void);

void autograd_join_pass(Thread *thread);

/* Call this before the thread records a call or a range. */
static inline void autograd_check_thread(Thread *thread)
{
    if (UNLIKELY(thread->runs_autograd))
        autograd_join_pass(thread);
}
