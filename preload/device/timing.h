/* Chooses where device times come from, once CUDA has started, and keeps that source in step with windows,
 * with the program's own use of CUPTI, and with the process's end. */
#pragma once

#include "base/options.h"
#include "device/cupti.h"
#include "device/driver.h"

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

/* What is done for the rest of the recorder as a source is taken up or given away. */
typedef struct {
    CUptiResult (*subscribe)(void);
    void (*unsubscribe)(void);
    void (*context_made)(void); /* events are about to be used in it */
} TimingClient;

/* True once in a process. That caller goes on to timing_start. */
bool timing_claim_start(void);
void timing_start(const TimingClient *given);

/* A call has failed before CUDA has started. If it never will, timing is given up. */
void timing_after_early_failure(int result);

/* From CUDA's start to timing_finish. */
bool timing_may_call_driver(void);

void timing_follow_window(bool open);

/* For the helper. */
void timing_drain(void);
bool timing_is_drained(void);
void timing_finish(void);

void timing_context_made(void);

/* The program is about to destroy `context`; or if that is NULL, the one of `device`, which is -1 for the
 * current. */
void timing_context_ends(CUcontext context, int device);

/* The program is about to use CUPTI itself. */
void timing_hand_over(void);

void timing_after_fork(void);
