/* The begin and end of a call, which wrappers, CUPTI's callbacks and NCCL's ranges all go through. */
#pragma once

#include "intercept/draft.h"

/* CUDA is in use: starts the recorder, and writes the names of the calls. */
void calls_start(void);

/* Writes the record, as late as can be before the call. `frame` is the wrapper's, or NULL. Gives NULL if the
 * call is not followed; call_end takes that too. */
OpenCall *call_begin(Draft *draft, const void *frame);
void call_end(OpenCall *call, int result);

static inline OpenCall *call_innermost(Thread *thread)
{
    return thread && thread->call_count ? &thread->calls[thread->call_count - 1] : NULL;
}

/* It follows the saved frame pointer, on x86-64 as on AArch64. */
static inline const void *frame_return_address(const void *frame)
{
    return ((const void *const *)frame)[1];
}

/* Whether a call's wrapper was left with no return, as seen from `frame`. The stack grows down, so the
 * wrapper's frame is then below this one, or has been written over. */
static inline bool call_frame_is_gone(const OpenCall *call, const void *frame)
{
    return call->frame <= frame || frame_return_address(call->frame) != call->caller;
}

/* The innermost call that encloses a wrapper with this frame. Calls that were left with no return are ended.
 */
OpenCall *call_enclosing(Thread *thread, const void *frame);

/* The field of its record that names a device, if it has one that is not yet filled; else NULL. */
int32_t *call_missing_device(OpenCall *call);
