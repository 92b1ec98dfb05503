/* Measures, step by step, how much less each member waits than the others with its role.
 *
 * Being last at a collective does not show who is at fault. If rank 1 is slow, rank 0 waits for it in their
 * tensor group, and then both are late for their data-parallel groups. But ranks that keep in step all take
 * the same time, so the slow one is the one that waits least. Suppose that four ranks spend these
 * milliseconds in collectives while they compute nothing:
 *
 *                  rank 0   rank 1   rank 2   rank 3     median
 *     step 1           40       37       40        1         40
 *     step 2            4        1        4        4          4
 *     step 3            4        1        4        4          4
 *
 * A member's lead in a step is the median minus its own time. Rank 1 leads by 3 in every step. Rank 3 leads
 * by 39 in the first, only because it started late.
 *
 * A trace without steps is cut into a few slices with equally many collectives, which serve as its steps. */
#pragma once

#include "analysis/ranks/matching.h"

/* One member's collectives in one step. */
typedef struct {
    uint32_t member, role, round;
    int64_t step;
    int64_t exposed_ns, lead_ns;
    int64_t late_ns; /* how long after the first member it reached its matched collectives, in total */
    bool is_first;   /* One of the members that are compared began or resumed recording with it. */
} MemberStep;

typedef struct {
    ARRAY(MemberStep) steps; /* sorted by member and then by lead, with the first steps last */
    int64_t slices;          /* how many a trace without steps is cut into */
    int64_t joined_steps;    /* how many steps count as one; see steps_between_meetings() */
    bool has_later_steps;    /* Some step is not the first of a profiler's cycle. */
} Leads;

/* The caller frees `steps`. */
Leads leads_measure(const Matching *matching);
