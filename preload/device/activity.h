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
extern bool activity_expected;

/* CUPTI is switched on before a window opens and off after it closes, so it also reports work that is not
 * wanted. */
static inline void activity_expect(uint32_t correlation, bool wanted)
{
    if (UNLIKELY(!wanted))
        STORE(activity_unwanted[correlation % UNWANTED_SLOTS], correlation);
    else if (UNLIKELY(!LOAD(activity_expected)))
        STORE(activity_expected, true);
}

CUptiResult activity_start(void);
CUptiResult activity_enable(bool on);

/* Forcing gives up the times of work that is still running. */
void activity_flush(bool force);

/* Whether CUPTI holds none of our buffers. */
bool activity_is_drained(void);
