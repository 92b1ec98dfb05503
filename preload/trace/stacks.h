/* Call stacks, stored once each as lists of addresses. The analyzer turns the addresses into names. */
#pragma once

#include "base/system.h"

extern THREAD_LOCAL bool stacks_unwinding;

void stacks_load(void);

/* Returns the id of the current stack without the recorder's own frames, or 0 if there is none. */
uint32_t stacks_take(void);

/* Whether this call may come from a signal handler that has interrupted the recorder. It takes no lock. */
bool stacks_may_interrupt_recorder(void);

/* Call this after a library is unloaded, because its addresses may be reused for other code. */
void stacks_clear_cache(void);
void stacks_after_fork(void);
