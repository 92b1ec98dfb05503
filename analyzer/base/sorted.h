/* Binary search in an array of structs that is sorted by an int64_t field, such as a time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline size_t sorted_count_until(const void *items, size_t count, size_t size, size_t offset,
                                        int64_t limit)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*(const int64_t *)((const char *)items + middle * size + offset) <= limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Returns how many items of an ARRAY have a `field` of at most `limit`. */
#define SORTED_COUNT_UNTIL(array, field, limit)                                                              \
    sorted_count_until((array)->items, (array)->count, sizeof *(array)->items,                               \
                       offsetof(__typeof__(*(array)->items), field), limit)
