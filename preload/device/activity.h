/* Gets device events from CUPTI's activity records. The caller must serialize the functions that call
 * CUPTI. */
#pragma once

#include "base/system.h"
#include "device/cupti.h"

enum {
    UNWANTED_SLOTS = 1 << 18
};

/* The correlation ids of the most recent launches that were made outside a window, indexed by id modulo the
 * size. */
extern uint32_t activity_unwanted[UNWANTED_SLOTS];
extern uint32_t activity_first_unwanted; /* the first such id since activity_mark(), or 0 */
extern bool activity_expected;           /* whether any launch was made inside a window */

/* Notes whether the device work with this correlation id should be kept.
 *
 * Turning activity off and on again drops records and corrupts the correlation ids of graph launches, and
 * turning it on late can stall for seconds. So it stays on from the start, and work from outside a window is
 * filtered out. */
static inline void activity_expect(uint32_t correlation, bool wanted)
{
    if (LIKELY(wanted)) {
        if (UNLIKELY(!LOAD(activity_expected)))
            STORE(activity_expected, true);
        return;
    }
    STORE(activity_unwanted[correlation % UNWANTED_SLOTS], correlation);
    if (!LOAD(activity_first_unwanted))
        STORE(activity_first_unwanted, correlation);
}

CUptiResult activity_start(void);
void activity_stop(void);

/* Writes the finished records. With `force`, it also writes work that is still running, without times.
 * Returns false if CUPTI has detached itself. */
bool activity_flush(bool force);

bool activity_holds_buffers(void);

/* activity_mark() remembers which buffers CUPTI holds at that moment. activity_is_drained() returns whether
 * all of them have come back, and so whether every record from before the mark has been written. */
void activity_mark(void);
bool activity_is_drained(void);

/* Pausing also calls activity_mark(). */
void activity_set_paused(bool is_paused);
