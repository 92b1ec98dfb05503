/* A set of time intervals, stored as sorted half-open ranges that do not overlap. */
#pragma once

#include "base/memory.h"
#include "base/value.h"

#include <stdbool.h>

typedef struct {
    int64_t start_ns, end_ns;
} Range;

static inline bool range_holds(Range range, int64_t time_ns)
{
    return range.start_ns <= time_ns && time_ns < range.end_ns;
}

/* The result may end before it starts. */
static inline Range range_common(Range a, Range b)
{
    return (Range){value_max(a.start_ns, b.start_ns), value_min(a.end_ns, b.end_ns)};
}

static inline int64_t range_common_ns(Range a, Range b)
{
    Range common = range_common(a, b);
    return common.start_ns < common.end_ns ? common.end_ns - common.start_ns : 0;
}

/* A zeroed set is empty, and array_free() releases one. No range is empty or touches the next. */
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

/* Measures the union of ranges without storing it. Call it for each range, in the order of their starts; it
 * returns the length that the range adds. *reach_ns holds the latest end so far, and must start as UNKNOWN.
 */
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

/* These change the first set: it keeps the time within the second, keeps the time outside it, or gains it. */
void range_set_keep(RangeSet *set, const RangeSet *kept);
void range_set_remove(RangeSet *set, const RangeSet *removed);
void range_set_include(RangeSet *set, const RangeSet *included);

int64_t range_set_length(const RangeSet *set);

/* The length of the intersection. */
int64_t range_set_overlap(const RangeSet *a, const RangeSet *b);

/* The index of the first range that ends after `time_ns`, or the number of ranges if there is none. */
size_t range_set_first_after(const RangeSet *set, int64_t time_ns);

/* How much of the interval lies in the set. It takes a binary search, and a step for each range that the
 * interval meets. */
int64_t range_set_search_within(const RangeSet *set, int64_t start_ns, int64_t end_ns);

/* The same, with no call for a set of at most one range. */
static inline int64_t range_set_within(const RangeSet *set, int64_t start_ns, int64_t end_ns)
{
    if (set->count != 1)
        return set->count == 0 ? 0 : range_set_search_within(set, start_ns, end_ns);
    int64_t from_ns = value_max(start_ns, set->items[0].start_ns),
            to_ns = value_min(end_ns, set->items[0].end_ns);
    return from_ns < to_ns ? to_ns - from_ns : 0;
}

/* How much of the interval lies outside the set. */
static inline int64_t range_set_outside(const RangeSet *set, int64_t start_ns, int64_t end_ns)
{
    return end_ns - start_ns - range_set_within(set, start_ns, end_ns);
}

/* Tells whether the time is in the set, and lowers *until_ns to the time at which that changes. */
bool range_set_holds(const RangeSet *set, int64_t time_ns, int64_t *until_ns);
