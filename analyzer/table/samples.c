#include "table/samples.h"

#include "base/memory.h"
#include "base/value.h"

#include <math.h>
#include <stdlib.h>

/* A hash table, in which a count of 0 marks a free slot. */
struct Samples {
    uint32_t slot_bits, distinct;
    SampleCount slots[];
};

static size_t slot_count(const Samples *samples)
{
    return samples ? (size_t)1 << samples->slot_bits : 0;
}

static void insert(Samples *samples, SampleCount sample)
{
    size_t slot = (uint64_t)sample.value * 0x9e3779b97f4a7c15ULL >> (64 - samples->slot_bits);
    while (samples->slots[slot].count && samples->slots[slot].value != sample.value)
        slot = (slot + 1) & (slot_count(samples) - 1);
    samples->distinct += samples->slots[slot].count == 0;
    samples->slots[slot] = (SampleCount){sample.value, value_add(samples->slots[slot].count, sample.count)};
}

/* Makes room for this many more distinct values. */
static Samples *with_room(Samples *samples, size_t more)
{
    size_t wanted = (samples ? samples->distinct : 0) + more;
    if (samples && wanted * 4 <= slot_count(samples) * 3)
        return samples;
    uint32_t slot_bits = 1;
    while (wanted * 4 > (size_t)3 << slot_bits)
        slot_bits++;
    Samples *grown = memory_zeroed(1, sizeof *grown + (sizeof(SampleCount) << slot_bits));
    grown->slot_bits = slot_bits;
    for (size_t i = 0; i < slot_count(samples); i++)
        if (samples->slots[i].count)
            insert(grown, samples->slots[i]);
    free(samples);
    return grown;
}

void samples_add(Samples **samples, int64_t value, int64_t count)
{
    *samples = with_room(*samples, 1);
    insert(*samples, (SampleCount){value, count});
}

void samples_merge(Samples **samples, const Samples *more)
{
    if (!more)
        return;
    *samples = with_room(*samples, more->distinct);
    for (size_t i = 0; i < slot_count(more); i++)
        if (more->slots[i].count)
            insert(*samples, more->slots[i]);
}

static int compare_values(const void *left, const void *right)
{
    int64_t a = ((const SampleCount *)left)->value;
    int64_t b = ((const SampleCount *)right)->value;
    return (a > b) - (a < b);
}

SampleCount *samples_list(const Samples *samples, size_t *distinct)
{
    SampleCount *list = memory_new(samples ? samples->distinct : 0, sizeof *list);
    *distinct = 0;
    for (size_t i = 0; i < slot_count(samples); i++)
        if (samples->slots[i].count)
            list[(*distinct)++] = samples->slots[i];
    qsort(list, *distinct, sizeof *list, compare_values);
    return list;
}

int64_t samples_median(const Samples *samples)
{
    size_t distinct;
    SampleCount *list = samples_list(samples, &distinct);
    int64_t total = 0;
    for (size_t i = 0; i < distinct; i++)
        total = value_add(total, list[i].count);
    int64_t median = UNKNOWN;
    int64_t passed = 0;
    for (size_t i = 0; i < distinct && median == UNKNOWN; i++) {
        passed = value_add(passed, list[i].count);
        if (passed > total - passed)
            median = list[i].value;
        else if (passed == total - passed && i + 1 < distinct)
            median = ((__int128)list[i].value + list[i + 1].value + 1) / 2;
    }
    free(list);
    return median;
}

int64_t samples_deviation(const Samples *samples)
{
    if (!samples)
        return UNKNOWN;
    long double count = 0;
    long double sum = 0;
    long double squares = 0;
    for (size_t i = 0; i < slot_count(samples); i++) {
        count += samples->slots[i].count;
        sum += (long double)samples->slots[i].value * samples->slots[i].count;
    }
    for (size_t i = 0; i < slot_count(samples); i++) {
        long double distance = samples->slots[i].value - sum / count;
        squares += distance * distance * samples->slots[i].count;
    }
    return count > 1 ? llroundl(sqrtl(squares / (count - 1))) : 0;
}
