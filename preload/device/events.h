/* Device times without CUPTI: a pooled CUDA event on each side of a wrapped call's work, read later by the
 * helper and never waited for. */
#pragma once

#include "device/driver.h"
#include "trace/thread.h"

/* Around a wrapped call that is recorded. */
void events_before(OpenCall *call);
void events_after(OpenCall *call, int result);

/* After a wrapped call that succeeded and had no room: its work is lost with it. */
void events_count_dropped(const OpenCall *call);

/* The caller keeps the rest from overlapping. */

/* Writes the work that has finished; if `last`, the rest too, untimed. For the helper alone. */
void events_drain(bool last);
bool events_are_drained(void);

/* Lets go of a context's events: those of `context`, or if that is NULL, of any on `device`. */
void events_forget(CUcontext handle, int device);
