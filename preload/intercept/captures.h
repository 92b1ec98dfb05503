/* Tracks which streams are being captured into a CUDA graph. A CUPTI callback must not call CUDA to ask, so
 * this is derived from the calls that the recorder sees.
 *
 * For example, cudaStreamBeginCapture(A) opens a capture on stream A. cudaEventRecord(e, A) adds event e to
 * it, and cudaStreamWaitEvent(B, e) then adds stream B. Launches on A and B count as captured until
 * cudaStreamEndCapture(A). */
#pragma once

#include "trace/thread.h"

/* The number of open captures. While it is 0, callers can skip captures_track_call(). */
extern uint32_t captures_open;

/* The calls and ranges of a capture are recorded even outside a window, because the graph may be replayed in
 * one. Sets the flags for such a record. */
static inline bool captures_or_window_record(uint32_t serial, uint8_t *flags)
{
    *flags = serial & 1 ? 0 : KSPAN_BACKGROUND;
    return LIKELY(serial & 1) || LOAD(captures_open);
}

uint64_t captures_begun(void);
void captures_begin(uint64_t stream);
void captures_end(uint64_t stream, int result);

/* Returns whether a call that is about to be made will be captured instead of run. It also adds events and
 * streams to a capture, as in the example above. */
bool captures_track_call(const OpenCall *call);
