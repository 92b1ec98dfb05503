/* The helper is a thread that the recorder starts in every process. Every 100 ms it writes finished device
 * events, handles the window's timers and start/stop requests, and samples CPU usage. It blocks all signals,
 * and is never joined. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void helper_start(void);
bool helper_is_running(void);
void helper_wake(void);

typedef enum {
    HELPER_FLUSH = 1, /* write the device events that have finished */
    HELPER_FINISH = 2 /* also write the unfinished ones, and never call CUDA or CUPTI again */
} HelperRequest;

/* Asks the helper to do the work, and waits until it is done or has made no progress for 5 s. The caller may
 * be a signal handler that interrupted CUDA, so it must neither do the work itself nor wait forever. */
void helper_request(HelperRequest request);

void helper_after_fork(void);
