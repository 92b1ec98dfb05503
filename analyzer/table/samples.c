/* A new value is simply appended. When the buffer is full, it doubles if it is small. Otherwise the
 * appended values are sorted and merged into the counts. So adding a value usually touches the same cache
 * line as the last one did, where a hash table would touch a random one.
 *
 * Example: the counts {300: 2, 500: 1} and the appended values 500, 400, 300 are compacted into the counts
 * {300: 3, 400: 1, 500: 2}. */
#include "table/samples.h"

#include "base/memory.h"
#include "base/value.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    LEAST_COMPACTED_BYTES = 8192,
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS,
    LEAST_RADIX_SORTED = 128
};

static uint32_t *loose_values(const Samples *samples)
{
    return (uint32_t *)samples->counts + samples->words - samples->loose;
}

static size_t used_words(const Samples *samples)
{
    return (size_t)samples->counted * WORDS_IN_A_COUNT + samples->loose;
}

static Samples *empty_samples(size_t words)
{
    if (words > UINT32_MAX)
        memory_exhausted();
    Samples *samples = memory_new(sizeof *samples + words * sizeof(uint32_t), 1);
    *samples = (Samples){.words = words};
    return samples;
}

static int compare_counted(const void *left, const void *right)
{
    int64_t a = ((const SampleCount *)left)->value, b = ((const SampleCount *)right)->value;
    return (a > b) - (a < b);
}

static int compare_loose(const void *left, const void *right)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

/* `values` must have room for twice the count. Returns the half of it that holds the sorted result. */
static const uint32_t *sorted(uint32_t *values, size_t count, uint32_t least, uint32_t spread)
{
    if (count < LEAST_RADIX_SORTED) {
        qsort(values, count, sizeof *values, compare_loose);
        return values;
    }
    uint32_t *scratch = values + count;
    for (int shift = 0; shift < 32 && spread >> shift; shift += DIGIT_BITS) {
        uint32_t next[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++)
            next[((values[i] - least) >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            next[digit] += next[digit - 1];
        for (size_t i = 0; i < count; i++)
            scratch[next[((values[i] - least) >> shift) % DIGITS]++] = values[i];
        uint32_t *done = scratch;
        scratch = values;
        values = done;
    }
    return values;
}

/* Counts the loose values into `list`, which must have room for all of them and one more. Returns the number
 * of distinct values. */
static size_t count_loose(const Samples *samples, SampleCount *list)
{
    const uint32_t *loose = loose_values(samples);
    size_t count = samples->loose, distinct = 0;
    uint32_t least = UINT32_MAX, most = 0;
    for (size_t i = 0; i < count; i++) {
        least = loose[i] < least ? loose[i] : least;
        most = loose[i] > most ? loose[i] : most;
    }
    uint32_t *values = memory_zeroed(2 * count, sizeof *values);
    if (count > 0 && most - least < 2 * count) {
        for (size_t i = 0; i < count; i++)
            values[loose[i] - least]++;
        for (size_t i = 0; i <= most - least; distinct += values[i++] > 0)
            list[distinct] = (SampleCount){(int64_t)(least + i), values[i]};
    } else if (count > 0) {
        const uint32_t *rising =
            sorted(memcpy(values, loose, count * sizeof *values), count, least, most - least);
        for (size_t i = 0; i < count; i++) {
            if (i == 0 || rising[i] != rising[i - 1])
                list[distinct++] = (SampleCount){rising[i], 0};
            list[distinct - 1].count++;
        }
    }
    free(values);
    return distinct;
}

/* `merged` must have room for both lists. Returns its length. */
static size_t merge(const SampleCount *a, size_t a_count, const SampleCount *b, size_t b_count,
                    SampleCount *merged)
{
    size_t count = 0;
    for (size_t i = 0, j = 0; i < a_count || j < b_count;) {
        SampleCount next = j == b_count || (i < a_count && a[i].value <= b[j].value) ? a[i++] : b[j++];
        if (count > 0 && merged[count - 1].value == next.value)
            merged[count - 1].count = value_add(merged[count - 1].count, next.count);
        else
            merged[count++] = next;
    }
    return count;
}

SampleCount *samples_list(const Samples *samples, size_t *distinct)
{
    *distinct = 0;
    if (!samples)
        return memory_new(0, sizeof(SampleCount));
    size_t unsorted = samples->counted - samples->sorted_count;
    SampleCount *recent = memory_new(samples->loose + unsorted + 1, sizeof *recent);
    *distinct = count_loose(samples, recent);
    if (samples->counted == 0)
        return recent;
    if (unsorted > 0) {
        memcpy(recent + *distinct, samples->counts + samples->sorted_count, unsorted * sizeof *recent);
        *distinct += unsorted;
        qsort(recent, *distinct, sizeof *recent, compare_counted);
    }
    SampleCount *list = memory_new(samples->sorted_count + *distinct, sizeof *list);
    *distinct = merge(samples->counts, samples->sorted_count, recent, *distinct, list);
    free(recent);
    return list;
}

/* Rounds sorted values to this many significant bits, and merges those that become equal. Returns the new
 * count. */
static size_t coarsen(SampleCount list[], size_t count, int bits)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t value = list[i].value;
        int dropped = value > 0 && value < INT64_MAX / 2 ? 64 - __builtin_clzll(value) - bits : 0;
        if (dropped > 0)
            value = ((value >> (dropped - 1)) + 1) >> 1 << dropped;
        if (kept > 0 && list[kept - 1].value == value)
            list[kept - 1].count = value_add(list[kept - 1].count, list[i].count);
        else
            list[kept++] = (SampleCount){value, list[i].count};
    }
    return kept;
}

SampleCount *samples_list_rounded(const Samples *samples, size_t most, size_t *distinct)
{
    size_t all;
    SampleCount *exact = samples_list(samples, &all), *list = memory_new(all, sizeof *list);
    memcpy(list, exact, all * sizeof *list);
    *distinct = all;
    for (int bits = 40; *distinct > most && bits > 0; bits--)
        *distinct = coarsen(memcpy(list, exact, all * sizeof *list), all, bits);
    free(exact);
    return list;
}

void samples_round(Samples **samples, size_t most)
{
    size_t distinct;
    SampleCount *list = samples_list_rounded(*samples, most, &distinct);
    free(*samples);
    *samples = NULL;
    for (size_t i = 0; i < distinct; i++)
        samples_add(samples, list[i].value, list[i].count);
    free(list);
}

static Samples *doubled(const Samples *samples)
{
    Samples *grown = empty_samples(2 * (size_t)samples->words + WORDS_IN_A_COUNT);
    *grown = (Samples){samples->sorted_count, samples->counted, samples->loose, grown->words};
    memcpy(grown->counts, samples->counts, samples->counted * sizeof(SampleCount));
    memcpy(loose_values(grown), loose_values(samples), samples->loose * sizeof(uint32_t));
    return grown;
}

/* Returns a copy with every value counted. At least half of its buffer is free, so the cost of compacting is
 * constant for each value added. */
static Samples *compacted(const Samples *samples)
{
    size_t distinct;
    SampleCount *list = samples_list(samples, &distinct);
    Samples *compact = empty_samples(value_max(samples->words, 2 * distinct * WORDS_IN_A_COUNT));
    compact->sorted_count = compact->counted = distinct;
    memcpy(compact->counts, list, distinct * sizeof *list);
    free(list);
    return compact;
}

static Samples *with_room(Samples *samples, size_t words)
{
    if (!samples)
        return empty_samples(words + 1);
    Samples *grown =
        samples->words * sizeof(uint32_t) < LEAST_COMPACTED_BYTES ? doubled(samples) : compacted(samples);
    free(samples);
    return grown;
}

void samples_add(Samples **samples, int64_t value, int64_t count)
{
    bool loose = count == 1 && value >= 0 && value <= UINT32_MAX;
    size_t words = loose ? 1 : WORDS_IN_A_COUNT;
    if (!*samples || used_words(*samples) + words > (*samples)->words)
        *samples = with_room(*samples, words);
    Samples *set = *samples;
    if (loose) {
        set->loose++;
        *loose_values(set) = value;
        return;
    }
    set->sorted_count +=
        set->sorted_count == set->counted && (!set->counted || set->counts[set->counted - 1].value < value);
    set->counts[set->counted++] = (SampleCount){value, count};
}

void samples_merge(Samples **samples, const Samples *more)
{
    for (size_t i = 0; more && i < more->counted; i++)
        samples_add(samples, more->counts[i].value, more->counts[i].count);
    for (size_t done = 0; more && done < more->loose;) {
        if (!*samples || used_words(*samples) == (*samples)->words)
            *samples = with_room(*samples, 1);
        size_t count = value_min(more->loose - done, (*samples)->words - used_words(*samples));
        (*samples)->loose += count;
        memcpy(loose_values(*samples), loose_values(more) + done, count * sizeof(uint32_t));
        done += count;
    }
}

static bool is_one_loose_value(const Samples *samples)
{
    return samples && samples->counted == 0 && samples->loose == 1;
}

static int64_t total_count(const SampleCount list[], size_t distinct)
{
    int64_t total = 0;
    for (size_t i = 0; i < distinct; i++)
        total = value_add(total, list[i].count);
    return total;
}

int64_t samples_percentile(const Samples *samples, int percent)
{
    size_t distinct;
    SampleCount *list = samples_list(samples, &distinct);
    __int128 wanted = (__int128)total_count(list, distinct) * percent, seen = 0;
    int64_t value = UNKNOWN;
    for (size_t i = 0; i < distinct && seen * 100 < wanted; i++) {
        seen += list[i].count;
        value = list[i].value;
    }
    free(list);
    return value;
}

int64_t samples_median(const Samples *samples)
{
    if (is_one_loose_value(samples))
        return *loose_values(samples);
    size_t distinct;
    SampleCount *list = samples_list(samples, &distinct);
    int64_t total = total_count(list, distinct);
    int64_t median = UNKNOWN;
    int64_t seen = 0;
    for (size_t i = 0; i < distinct && median == UNKNOWN; i++) {
        seen = value_add(seen, list[i].count);
        if (seen > total - seen)
            median = list[i].value;
        else if (seen == total - seen && i + 1 < distinct)
            median = ((__int128)list[i].value + list[i + 1].value + 1) / 2;
    }
    free(list);
    return median;
}

/* The counted values, and then the loose ones. */
static SampleCount entry_at(const Samples *samples, size_t index)
{
    return index < samples->counted ? samples->counts[index]
                                    : (SampleCount){loose_values(samples)[index - samples->counted], 1};
}

int64_t samples_deviation(const Samples *samples)
{
    if (!samples)
        return UNKNOWN;
    size_t entries = (size_t)samples->counted + samples->loose;
    long double count = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < entries; i++) {
        SampleCount entry = entry_at(samples, i);
        count += entry.count;
        sum += (long double)entry.value * entry.count;
    }
    for (size_t i = 0; i < entries; i++) {
        SampleCount entry = entry_at(samples, i);
        long double distance = entry.value - sum / count;
        squares += distance * distance * entry.count;
    }
    return count > 1 ? llroundl(sqrtl(squares / (count - 1))) : 0;
}
