/* The recorder's one thread. With all signals blocked, it drains the device's events, obeys the window's
 * timers and requests, and samples CPU use. It is never joined. */
#pragma once

#include <stdint.h>

void helper_start(void);
void helper_wake(void);

typedef enum {
    HELPER_FLUSH = 1, /* write the device events that are complete */
    HELPER_FINISH = 2 /* write the others too, and never call CUDA or CUPTI again */
} HelperRequest;

/* Has the helper do it, and waits for as long as it makes progress. The caller may be a signal handler that
 * has interrupted CUDA, so it must not do the work itself, nor wait for ever. */
void helper_request(HelperRequest request);

void helper_after_fork(void);
