/* Times device work with CUDA events, when CUPTI is not used.
 *
 * A wrapper records one event before the call and one after it, in the call's stream. The helper thread polls
 * these pairs later, so the program never waits for them. CUDA reports only the time between two events, as a
 * float, and not when they happened. So in each round the helper also records an anchor: an event on an idle
 * stream of its own. That event completes at once, so its host time is known.
 *
 * For example, the anchor completes at host time 900.0 ms. CUDA reports 2.0 ms from a kernel's start event to
 * its end event, and 30.0 ms from the start event to the anchor. So the kernel ran from
 * 870.0 ms to 872.0 ms on the host's clock. */
#pragma once

#include "device/driver.h"
#include "trace/thread.h"

/* Call these before and after a wrapped call that is recorded. */
void events_before(OpenCall *call);
void events_after(OpenCall *call, int result);

/* Call this after a wrapped call that succeeded but did not fit in the trace. It counts the call's device
 * work as dropped too. */
void events_count_dropped(const OpenCall *call);

/* The caller must serialize the functions below. */

/* Writes the work that has finished. If `last` is true, it also writes the unfinished work, without times.
 * Only the helper thread calls it. */
void events_drain(bool last);
bool events_are_drained(void);

/* Stops using the events of the context `handle`, which is being destroyed. If `handle` is NULL, it does so
 * for every context on `device`. */
void events_forget(CUcontext handle, int device);
