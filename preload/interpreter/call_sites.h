/* Python's stacks, stored once each as a KspanCallSite: a line, and the call site of its caller. */
#pragma once

#include "interpreter/interpreter.h"

uint32_t call_sites_read_own(void);

/* Returns the call site of the Python code that has led to the current C function, or 0 if there is none.
 * This is exact, because a thread's frames stand still while it runs C code. */
static inline uint32_t call_sites_own(void)
{
    return python.minor ? call_sites_read_own() : 0;
}

/* Reads the stack of another thread, given by the address of its PyThreadState, without stopping it. The call
 * site is 0 if the thread runs no Python code. Returns false if the stack changed too much while it was read.
 */
bool call_sites_read(uintptr_t thread, uint32_t *call_site);

void call_sites_after_fork(void);
