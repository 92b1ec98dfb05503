/* Chooses where device times come from, once CUDA has started, and keeps that source in step with windows,
 * with the program's own use of CUPTI, and with the process's end. */
#pragma once

#include "device/driver.h"
#include "process/options.h"

typedef enum {
    TIMING_UNDECIDED,
    TIMING_BY_CUPTI,
    TIMING_BY_EVENTS,
    TIMING_OFF
} TimingState;

extern TimingState timing_state;

static inline bool timing_may_use_events(void)
{
    TimingState state = LOAD(timing_state);
    return state == TIMING_BY_EVENTS || (state == TIMING_UNDECIDED && options.timing == TIMING_EVENTS);
}

bool timing_has_callbacks(void);

/* A wrapped call has returned, and CUDA has not called the recorder in: there is no driver, or no injection.
 */
void timing_after_early_call(int result);

void timing_follow_window(bool open);

/* For the helper. */
void timing_drain(void);
bool timing_is_drained(void);
void timing_finish(void);

/* Registers an exit handler, which runs before all those that CUDA has registered so far. */
void timing_finish_at_exit(void);

/* The program is about to destroy `context`; or if that is NULL, the one of `device`, which is -1 for the
 * current. */
void timing_context_ends(CUcontext context, int device);

/* The program is about to use CUPTI itself. */
void timing_hand_over(void);

void timing_after_fork(void);
