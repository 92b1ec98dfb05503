/* Every time, count and size is a 64-bit integer. One value, UNKNOWN, means that it is not known. */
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

/* Compares two int64_t for qsort(), to sort them in rising order. */
static inline int value_order(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* Adds with saturation, so that absurd input gives a huge total and not one that wraps around. */
static inline int64_t value_add(int64_t a, int64_t b)
{
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum) || sum == UNKNOWN)
        return b > 0 ? INT64_MAX : -INT64_MAX;
    return sum;
}
