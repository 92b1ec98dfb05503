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

void captures_begin(uint64_t stream);
void captures_end(uint64_t stream, int result);

/* Returns whether a call that is about to be made will be captured instead of run. It also adds events and
 * streams to a capture, as in the example above. */
bool captures_track_call(const OpenCall *call);
