/* The 64-bit integers that hold every time, count and size, and the one that means "not known". */
#pragma once

#include <stdint.h>

#define UNKNOWN INT64_MIN

static inline int64_t value_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t value_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* For qsort: rising. */
static inline int value_order(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* Stops at the ends of the range, so that absurd input gives an absurd total and not a negative one. */
static inline int64_t value_add(int64_t a, int64_t b)
{
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum) || sum == UNKNOWN)
        return b > 0 ? INT64_MAX : -INT64_MAX;
    return sum;
}
