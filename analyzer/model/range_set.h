/* Sets of instants, as sorted, disjoint, half-open ranges of time. */
#pragma once

#include "base/memory.h"

typedef struct {
    int64_t start_ns, end_ns;
} Range;

/* Empty when zeroed, and released with array_free(). No range is empty or touches the next. */
typedef ARRAY(Range) RangeSet;

/* Adds a range that starts no earlier than any added before it. */
static inline void range_set_add(RangeSet *set, int64_t start_ns, int64_t end_ns)
{
    if (end_ns <= start_ns)
        return;
    if (set->count == 0 || start_ns > set->items[set->count - 1].end_ns)
        *array_push(set) = (Range){start_ns, end_ns};
    else if (end_ns > set->items[set->count - 1].end_ns)
        set->items[set->count - 1].end_ns = end_ns;
}

/* Measures a union without keeping it. Given ranges in the order of their starts, returns what each adds to
 * the length. *reach_ns is the state, and starts below every time. */
static inline int64_t range_cover(int64_t *reach_ns, int64_t start_ns, int64_t end_ns)
{
    int64_t from_ns = start_ns > *reach_ns ? start_ns : *reach_ns;
    if (end_ns <= from_ns)
        return 0;
    *reach_ns = end_ns;
    return end_ns - from_ns;
}

RangeSet range_set_union(const RangeSet *a, const RangeSet *b);
RangeSet range_set_intersection(const RangeSet *a, const RangeSet *b);
RangeSet range_set_difference(const RangeSet *a, const RangeSet *b);
int64_t range_set_length(const RangeSet *set);

/* The length of the intersection. */
int64_t range_set_overlap(const RangeSet *a, const RangeSet *b);
