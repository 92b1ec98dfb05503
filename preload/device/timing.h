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

/* Set once a call has succeeded. The recorder starts inside cuInit, and until that has returned the helper
 * thread must call neither the driver nor CUPTI. */
extern bool timing_cuda_is_ready;

bool timing_has_callbacks(void);

/* CUPTI has met a fatal error, and has finalized itself. */
void timing_cupti_failed(const char *reason);

/* What is done for the rest of the recorder as a source is taken up or given away. */
typedef struct {
    CUptiResult (*subscribe)(void);
    void (*unsubscribe)(bool finalize);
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
/* Whether a closed window's work is all written. `insist` may give up the times of work that is still
 * running. */
bool timing_is_drained(bool insist);
void timing_finish(void);

void timing_context_made(void);

/* The program is about to destroy `context`; or if that is NULL, the one of `device`, which is -1 for the
 * current. */
void timing_context_ends(CUcontext context, int device);

/* Around the release of a reference to a device's primary context, which ends only with the last one. */
void timing_release_begins(void);
void timing_release_ended(int device);

/* The program is about to use CUPTI itself. */
void timing_hand_over(void);

void timing_after_fork(void);
