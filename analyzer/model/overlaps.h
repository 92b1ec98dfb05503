/* Decides what to do with a host event that starts inside another of its thread and ends after it.
 *
 * Call the earlier event A and the later one B. They overlap in three ways that rounding can explain, and we
 * take the explanation that needs the smallest error:
 *
 *     A          B          error   explanation
 *     10 to 90   20 to 91   1       B is A's child, and overruns it
 *     10 to 51   50 to 90   1       they are siblings
 *      9 to 50   10 to 90   1       A is B's child; B's start is moved to 9
 *
 * A larger error has one of two causes. If B must nest in A, as a Python frame does in its caller, the
 * profiler missed B's end, and B is cut at the end of A. Otherwise they really cross, as a user's ranges may.
 * B then follows A as its sibling, and crossing.h counts the work of such ranges by time. But if that would
 * take launches away from a step, a phase, a module or an operator, B is set aside and gets no children. */
#pragma once

#include "model/model.h"

typedef enum {
    OVERLAP_CHILD,    /* The later event is the earlier one's child. */
    OVERLAP_SIBLING,  /* The earlier event gets no more children. */
    OVERLAP_PARENT,   /* The later event should start together with the earlier one. */
    OVERLAP_CROSSING, /* They are siblings, but both may hold the same launches. */
} Overlap;

/* In all of these, `later` is the event that is being added to the tree. `earlier` is an open event that
 * holds its start but not its end. */
Overlap overlap_of(const Model *model, uint32_t earlier, uint32_t later);

/* Whether the profiler missed the end of the later event. */
bool overlap_shows_missed_end(const Model *model, uint32_t earlier, uint32_t later);

/* Whether the later event must be set aside, so that the earlier one keeps its work. */
bool overlap_sets_aside(const Model *model, uint32_t earlier, uint32_t later);
