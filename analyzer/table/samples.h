/* Durations, counted by value: exact medians that merge, in space that grows with the distinct values only.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    int64_t value, count;
} SampleCount;

/* NULL is the empty set. Released with free(). */
typedef struct Samples Samples;

void samples_add(Samples **samples, int64_t value, int64_t count);
void samples_merge(Samples **samples, const Samples *more);

/* The distinct values in rising order; to be freed. */
SampleCount *samples_list(const Samples *samples, size_t *distinct);

/* Each is UNKNOWN for no samples. The median of an even number lies midway; the deviation is that of a
 * sample, and 0 for one value. */
int64_t samples_median(const Samples *samples);
int64_t samples_deviation(const Samples *samples);
