/* Device events from CUPTI's activity records. The caller keeps the calls that reach CUPTI from overlapping.
 */
#pragma once

#include "base/system.h"
#include "device/cupti.h"

enum {
    UNWANTED_SLOTS = 1 << 18
};

/* The correlation ids of the latest launches that were made outside a window. */
extern uint32_t activity_unwanted[UNWANTED_SLOTS];
extern uint32_t activity_first_unwanted; /* since the last mark, or 0 */
extern bool activity_expected;           /* a launch was made inside a window */

/* Switching activity off and on again drops records and spoils the correlation ids of graph launches, and
 * switching it on late can stall for seconds. So it is on from the start, and what lies outside a window is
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

/* Forcing gives up the times of work that is still running. False if CUPTI has detached itself. */
bool activity_flush(bool force);

/* activity_is_drained() tells whether every record from before the last mark has been written. */
void activity_mark(void);
bool activity_is_drained(void);

/* Pausing also sets the mark. */
void activity_set_paused(bool is_paused);
