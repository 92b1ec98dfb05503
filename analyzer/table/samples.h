/* Durations, counted by value: exact medians that merge, in space that grows with the distinct values only.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t value, count;
} SampleCount;

enum {
    WORDS_IN_A_COUNT = sizeof(SampleCount) / sizeof(uint32_t)
};

/* NULL is the empty set. Released with free(). Counted values come first: the settled ones, which rise, then
 * others. Loose values, each met once and in 32 bits, fill the room from its end. */
typedef struct {
    uint32_t settled, counted, loose;
    uint32_t words; /* of room */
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

/* The distinct values in rising order; to be freed. */
SampleCount *samples_list(const Samples *samples, size_t *distinct);

/* Each is UNKNOWN for no samples. The median of an even number lies midway; the deviation is that of a
 * sample, and 0 for one value. */
int64_t samples_median(const Samples *samples);
int64_t samples_deviation(const Samples *samples);
