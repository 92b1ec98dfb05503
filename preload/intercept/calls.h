/* Records the begin and end of a call. Wrappers, CUPTI's callbacks and NCCL's NVTX ranges all use these
 * functions. */
#pragma once

#include "intercept/pending_call.h"

/* Call this when CUDA is first used. It starts the recorder, and writes the names of the calls to the
 * trace. */
void calls_start(void);

/* Writes the call's record, as close as possible to the real call. `frame` is the wrapper's stack frame, or
 * NULL if there is no wrapper. Returns NULL if the call cannot be tracked; call_end() accepts that too. */
OpenCall *call_begin(PendingCall *pending, const void *frame);
void call_end(OpenCall *call, int result);

/* Whether a launch that this thread made now would get a stack. If so, this_thread is set. */
bool call_wants_launch_stack(void);

static inline OpenCall *call_innermost(Thread *thread)
{
    return thread && thread->call_count ? &thread->calls[thread->call_count - 1] : NULL;
}

/* The return address is stored right after the saved frame pointer, on both x86-64 and AArch64. */
static inline const void *frame_return_address(const void *frame)
{
    return ((const void *const *)frame)[1];
}

/* The highest address that the current function's frame could have. On x86-64 that is its frame address. On
 * Arm the frame address is at the bottom of the frame, so it differs between two wrappers of the same caller.
 */
#define FRAME_LIMIT() ((const char *)__builtin_dwarf_cfa() - 2 * sizeof(void *))

/* Returns whether a call's wrapper was exited without returning, for example by an exception. `frame` is the
 * current frame. The stack grows down, so such a wrapper's frame is at or below `frame`, or has been
 * overwritten. */
static inline bool call_frame_is_gone(const OpenCall *call, const void *frame)
{
    return call->frame <= frame || frame_return_address(call->frame) != call->caller;
}

/* Returns the innermost open call around the wrapper that has this frame, or NULL if there is none. It first
 * ends any calls that were exited without returning. */
OpenCall *call_enclosing(Thread *thread, const void *frame);

/* Returns the device field of the call's record if that still needs a value, and NULL otherwise. */
int32_t *call_missing_device(OpenCall *call);
