/* Chooses the source of device times, CUPTI or CUDA events, when CUDA starts. It then keeps that source
 * consistent with recording windows, the program's own use of CUPTI, and the end of the process.
 *
 * CUPTI allows only one subscriber, so the recorder hands it over when the program wants it. For example, a
 * program starts torch.profiler in step 10, and that calls cuptiSubscribe:
 *
 *     1. The wrapper in intercept/cupti_users.c calls timing_hand_over().
 *     2. That waits up to 200 ms for running kernels, and writes their records.
 *     3. It disables activity, unsubscribes and finalizes CUPTI.
 *     4. The wrapper calls the real cuptiSubscribe, which finds CUPTI unused.
 *
 * The trace has device times up to that point. After it, the trace has only ranges and wrapped calls, and a
 * note that says why. */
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

/* Set once a CUDA call has succeeded. The recorder starts inside cuInit, and the helper thread must not call
 * the driver or CUPTI until cuInit has returned. */
extern bool timing_cuda_is_ready;

bool timing_has_callbacks(void);

/* Call this when CUPTI has had a fatal error and has finalized itself. */
void timing_cupti_failed(const char *reason);

/* Functions of the intercept/ layer that this layer calls when it starts or stops using a source of times. */
typedef struct {
    CUptiResult (*subscribe)(void);
    void (*unsubscribe)(bool finalize);
    void (*context_created)(void); /* called before CUDA events are first used in a context */
} TimingClient;

/* Returns true only once per process. The caller that gets true then calls timing_start(). */
bool timing_claim_start(void);
void timing_start(const TimingClient *callbacks);

/* Call this when a CUDA call fails before CUDA has started. If the error means that CUDA will never start,
 * timing is turned off. */
void timing_after_early_failure(int result);

/* Returns true from the start of CUDA until timing_finish(). */
bool timing_may_call_driver(void);

void timing_follow_window(bool open);

/* Writes the finished device events. Only the helper thread calls this and the next two functions. */
void timing_drain(void);
/* Returns whether all device work of the closed window has been written. With `force`, work that is still
 * running may be written without times. */
bool timing_is_drained(bool force);
void timing_finish(void);

void timing_context_created(void);

/* Call this after the program has allocated managed memory. */
void timing_trace_unified_memory(void);

/* Call this before the program destroys `context`. If that is NULL, the context of `device` is meant, and
 * device -1 is the current one. */
void timing_context_ends(CUcontext context, int device);

/* Call these before and after the program releases a device's primary context. Only the release of the last
 * reference destroys it. */
void timing_release_begins(void);
void timing_release_ended(int device);

/* Call this before the program uses CUPTI itself. */
void timing_hand_over(void);

void timing_after_fork(void);
