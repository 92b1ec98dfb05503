/* Call stacks, stored once each as lists of addresses. The analyzer turns the addresses into names. */
#pragma once

#include "base/system.h"

enum {
    MAX_FRAMES = 128
};

/* Points to libunwind's unw_backtrace, or is NULL while stacks are not available. */
extern int (*stacks_backtrace)(void **addresses, int capacity);
extern THREAD_LOCAL bool stacks_unwinding;

void stacks_load(void);

uint32_t stacks_intern(void *const *addresses, size_t count);

/* Returns the id of the current stack without the recorder's own frames, or 0 if there is none. It is inlined
 * so that there is one frame less to unwind. */
__attribute__((always_inline)) static inline uint32_t stacks_take(void)
{
    int (*backtrace)(void **, int) = LOAD(stacks_backtrace);
    if (!backtrace)
        return 0;
    void *addresses[MAX_FRAMES];
    PRESERVE_THREAD_STATE;
    stacks_unwinding = true;
    int count = backtrace(addresses, MAX_FRAMES);
    stacks_unwinding = false;
    return count > 0 ? stacks_intern(addresses, (size_t)count) : 0;
}

/* Call this after a library is unloaded, because its addresses may be reused for other code. */
void stacks_clear_cache(void);
void stacks_after_fork(void);
