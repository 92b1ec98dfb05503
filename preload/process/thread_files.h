/* Asks the kernel what another thread of this process has been doing. Only the sampler calls these. */
#pragma once

#include "base/system.h"

#include <sys/types.h>

/* How long the thread has run in all. Returns false if it has ended. */
bool thread_running_ns(pid_t thread, uint64_t *running_ns);

/* How long it has waited for a core in all, or 0 if the kernel does not say. A wait is added when it ends. */
uint64_t thread_core_wait_ns(pid_t thread);

typedef struct {
    bool is_known;
    bool is_blocked;
    uintptr_t futex; /* the address that it waits at, if it waits for a lock or a condition; else 0 */
} ThreadWait;

ThreadWait thread_wait(pid_t thread);

void thread_files_after_fork(void);
