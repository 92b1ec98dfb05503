/* Call stacks, as interned lists of addresses. The analyzer gives them names. */
#pragma once

#include "base/system.h"

enum {
    MOST_FRAMES = 128
};

/* libunwind's unw_backtrace, or NULL while stacks cannot be had. */
extern int (*stacks_backtrace)(void **addresses, int most);
extern THREAD_LOCAL bool stacks_unwinding;

void stacks_load(void);

uint32_t stacks_intern(void *const *addresses, size_t count);

/* The id of the caller's stack, less the recorder's own frames; or 0. Inlined, to spare unwinding a frame. */
__attribute__((always_inline)) static inline uint32_t stacks_take(void)
{
    int (*backtrace)(void **, int) = LOAD(stacks_backtrace);
    if (!backtrace)
        return 0;
    void *addresses[MOST_FRAMES];
    UNNOTICED;
    stacks_unwinding = true;
    int count = backtrace(addresses, MOST_FRAMES);
    stacks_unwinding = false;
    return count > 0 ? stacks_intern(addresses, (size_t)count) : 0;
}

/* A library has been unloaded, so an address may now mean something else. */
void stacks_forget_addresses(void);
void stacks_after_fork(void);
