/* One round of the sampler: it finds each Python thread's stack, and what the thread did since the last
 * round.
 *
 * The kernel counts how long a thread ran and how long it waited for a core, so those two are exact. For the
 * rest of the time the thread was blocked. That counts as waiting for the GIL if the thread is blocked at an
 * address within the GIL when the sampler looks, and otherwise as sleep. */
#pragma once

void samples_take(void);

/* Call this when rounds are left out, so that the next samples do not cover that time. */
void samples_forget(void);

void samples_after_fork(void);
