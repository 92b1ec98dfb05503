#include "model/range_set.h"

#include "base/sorted.h"

RangeSet range_set_union(const RangeSet *a, const RangeSet *b)
{
    RangeSet result = {0};
    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        bool from_a = j == b->count || (i < a->count && a->items[i].start_ns <= b->items[j].start_ns);
        Range next = from_a ? a->items[i++] : b->items[j++];
        range_set_add(&result, next.start_ns, next.end_ns);
    }
    return result;
}

RangeSet range_set_intersection(const RangeSet *a, const RangeSet *b)
{
    RangeSet result = {0};
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        Range left = a->items[i];
        Range right = b->items[j];
        range_set_add(&result, value_max(left.start_ns, right.start_ns),
                      value_min(left.end_ns, right.end_ns));
        if (left.end_ns < right.end_ns)
            i++;
        else
            j++;
    }
    return result;
}

RangeSet range_set_difference(const RangeSet *a, const RangeSet *b)
{
    RangeSet result = {0};
    size_t j = 0;
    ARRAY_FOR_EACH (range, a) {
        int64_t from_ns = range->start_ns;
        for (; j < b->count && b->items[j].start_ns < range->end_ns; j++) {
            range_set_add(&result, from_ns, b->items[j].start_ns);
            from_ns = value_max(from_ns, b->items[j].end_ns);
            if (from_ns > range->end_ns)
                break;
        }
        range_set_add(&result, from_ns, range->end_ns);
    }
    return result;
}

void range_set_keep(RangeSet *set, const RangeSet *kept)
{
    RangeSet common = range_set_intersection(set, kept);
    array_free(set);
    *set = common;
}

void range_set_remove(RangeSet *set, const RangeSet *removed)
{
    RangeSet rest = range_set_difference(set, removed);
    array_free(set);
    *set = rest;
}

void range_set_include(RangeSet *set, const RangeSet *included)
{
    RangeSet both = range_set_union(set, included);
    array_free(set);
    *set = both;
}

int64_t range_set_length(const RangeSet *set)
{
    int64_t length_ns = 0;
    ARRAY_FOR_EACH (range, set)
        length_ns += range->end_ns - range->start_ns;
    return length_ns;
}

int64_t range_set_overlap(const RangeSet *a, const RangeSet *b)
{
    RangeSet both = range_set_intersection(a, b);
    int64_t length_ns = range_set_length(&both);
    array_free(&both);
    return length_ns;
}

size_t range_set_first_after(const RangeSet *set, int64_t time_ns)
{
    return SORTED_COUNT_UNTIL(set, end_ns, time_ns);
}

int64_t range_set_search_within(const RangeSet *set, int64_t start_ns, int64_t end_ns)
{
    int64_t length_ns = 0;
    if (end_ns <= start_ns)
        return 0;
    for (size_t i = range_set_first_after(set, start_ns); i < set->count && set->items[i].start_ns < end_ns;
         i++)
        length_ns += value_min(set->items[i].end_ns, end_ns) - value_max(set->items[i].start_ns, start_ns);
    return length_ns;
}

bool range_set_holds(const RangeSet *set, int64_t time_ns, int64_t *until_ns)
{
    size_t index = range_set_first_after(set, time_ns);
    if (index == set->count)
        return false;
    bool holds = set->items[index].start_ns <= time_ns;
    *until_ns = value_min(*until_ns, holds ? set->items[index].end_ns : set->items[index].start_ns);
    return holds;
}
