/* A set of durations, with a count for each distinct value. Sets can merge and still give an exact median,
 * and their size grows only with the number of distinct values. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t value, count;
} SampleCount;

enum {
    WORDS_IN_A_COUNT = sizeof(SampleCount) / sizeof(uint32_t)
};

/* NULL is the empty set, and a set is released with free(). Its buffer fills from both ends. At the front are
 * `counted` pairs of value and count, of which the first `sorted_count` are in rising order. At the back are
 * `loose` 32-bit values that have not been counted yet. */
typedef struct {
    uint32_t sorted_count, counted, loose;
    uint32_t words; /* the size of the buffer, in 32-bit words */
    SampleCount counts[];
} Samples;

void samples_add(Samples **samples, int64_t value, int64_t count);
void samples_merge(Samples **samples, const Samples *more);

static inline void samples_add_one(Samples **samples, int64_t value)
{
    Samples *set = *samples;
    if (set && (uint64_t)value <= UINT32_MAX && set->counted * WORDS_IN_A_COUNT + set->loose < set->words)
        ((uint32_t *)set->counts)[set->words - ++set->loose] = value;
    else
        samples_add(samples, value, 1);
}

/* Returns the distinct values in rising order. The caller frees the result. */
SampleCount *samples_list(const Samples *samples, size_t *distinct);

/* The same, with the values rounded to as many significant bits as leave at most `most` of them. */
SampleCount *samples_list_rounded(const Samples *samples, size_t most, size_t *distinct);
void samples_round(Samples **samples, size_t most);

/* Both return UNKNOWN for an empty set. The median of an even number of values is the mean of the middle two.
 * The deviation is the sample standard deviation, and 0 for one value. */
int64_t samples_median(const Samples *samples);
int64_t samples_deviation(const Samples *samples);

/* The least value that this percentage of the values does not exceed, or UNKNOWN for an empty set. */
int64_t samples_percentile(const Samples *samples, int percent);
