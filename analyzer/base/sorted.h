/* Binary search. */
#pragma once

#include <stddef.h>

/* Returns the first index from `first` on for which `is_before` is false, or `end` if there is none.
 * `is_before` is an expression in `index`, and must be true up to some index and false from there on:
 *
 *     size_t started = PARTITION_POINT(i, 0, count, steps[i].start_ns <= time_ns); */
#define PARTITION_POINT(index, first, end, is_before)                                                        \
    ({                                                                                                       \
        size_t index##_low = (first), index##_high = (end);                                                  \
        while (index##_low < index##_high) {                                                                 \
            size_t index = index##_low + (index##_high - index##_low) / 2;                                   \
            if (is_before)                                                                                   \
                index##_low = (index) + 1;                                                                   \
            else                                                                                             \
                index##_high = (index);                                                                      \
        }                                                                                                    \
        index##_low;                                                                                         \
    })

/* Returns how many items of an ARRAY have a `field` of at most `limit`. The array is sorted by that field. */
#define SORTED_COUNT_UNTIL(array, field, limit)                                                              \
    ({                                                                                                       \
        const __typeof__((array)->items->field) sorted_limit = (limit);                                      \
        PARTITION_POINT(sorted_at, 0, (array)->count, (array)->items[sorted_at].field <= sorted_limit);      \
    })
