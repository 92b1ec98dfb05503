#include "model/range_set.h"

#include "base/value.h"

#include <stdbool.h>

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
