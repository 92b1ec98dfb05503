/* Whether the process is recording, and all that changes it: requests, timers, steps and the program itself.
 */
#pragma once

#include "base/system.h"
#include "kernspan_format.h"

/* Odd while a window is open; it rises at each opening and closing. */
extern uint32_t window_serial;

static inline bool window_is_open(void)
{
    return LOAD(window_serial) & 1;
}

/* Sets the first state, before anything is recorded. */
void window_start(void);

/* For cudaProfilerStart and its kin, which yield to --delay and --steps. */
void window_set_by_program(bool open);

/* A step is about to begin; its number is negative if it has none of its own. Gives its number. */
int64_t window_step_begins(int64_t number);
void window_last_step_ended(void);
int64_t window_next_step(void);

/* The helper's round. Gives the time at which it is next needed, `latest_ns` at most. */
uint64_t window_tick(uint64_t latest_ns);

void window_after_fork(void);
