/* Recording windows. A window is an interval in which the process records events. It is opened and closed by
 * `kernspan start` and `stop`, by the timers of --delay and --duration, by --steps, or by the program itself.
 *
 * Opening takes effect at once. Closing has two stages, because the device runs behind the host. For example,
 * `kernspan stop` writes a request into the trace folder, and the helper thread reads it in its next round,
 * at 5.000 s:
 *
 *     5.000 s  window_serial goes from 1 to 2, so new calls are not recorded.
 *     5.005 s  Every launch call that began in the window has returned.
 *     5.040 s  The last of their kernels has finished, and is written to the trace.
 *
 * Only then does the helper store the request's serial in the file's header, which `kernspan stop` is waiting
 * for. */
#pragma once

#include "base/system.h"
#include "kernspan_format.h"

/* Incremented whenever a window opens or closes, so it is odd while one is open. */
extern uint32_t window_serial;

static inline bool window_is_open(void)
{
    return LOAD(window_serial) & 1;
}

/* Sets the initial state. Call it before anything is recorded. */
void window_start(void);

/* Handles cudaProfilerStart and related calls. They are ignored if --delay or --steps is set. */
void window_set_by_program(bool open);

/* Call this just before a step begins, so that --steps can open or close the window. A negative `number`
 * means the previous step's number plus one. Returns the step's number. */
int64_t window_step_begins(int64_t number);
void window_last_step_ended(void);
int64_t window_next_step(void);

/* The helper calls this in each round. Returns the time at which it must be called again, which is at most
 * `latest_ns`. */
uint64_t window_tick(uint64_t latest_ns);

void window_after_fork(void);
