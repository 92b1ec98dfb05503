/* Finds how far apart the ranks' clocks are. A collective ends at nearly the same instant on all of its
 * ranks, so the difference between two recorded ends is the difference between two clocks, plus some noise.
 *
 * For example, three all-reduces end at 100, 200 and 300 on rank 0, and at 5,101, 5,199 and 5,340 on rank 1.
 * The differences are 5,001, 4,999 and 5,040, and their median, 5,001, is the offset of rank 1.
 *
 * The lowest rank is the reference and has the offset 0. Each pass aligns the ranks that share a collective
 * with a rank that is already aligned. So if rank 2 communicates only with rank 1, the second pass aligns it.
 * A group of ranks that never communicates with the others gets a reference of its own. */
#include "analysis/ranks/matching.h"

#include <stdlib.h>

enum {
    MOST_PASSES = 64
};

#define LARGEST_OFFSET_NS (INT64_C(1) << 61)

/* Compares each unaligned participant with the first aligned one. `samples` is parallel to Matching.ranks. */
static void sample_offsets(const Matching *matching, const JobCollective *collective, Samples *samples[])
{
    const Participant *participants = matching->participants + collective->first;
    const RankTimes *ranks = matching->ranks.items;
    size_t aligned = 0;
    while (aligned < collective->count && ranks[participants[aligned].rank].clock_offset_ns == UNKNOWN)
        aligned++;
    for (size_t i = 0; aligned < collective->count && i < collective->count; i++) {
        int64_t offset_ns = participants[i].end_ns - participants[aligned].end_ns +
                            ranks[participants[aligned].rank].clock_offset_ns;
        if (ranks[participants[i].rank].clock_offset_ns == UNKNOWN && llabs(offset_ns) < LARGEST_OFFSET_NS)
            samples_add(&samples[participants[i].rank], offset_ns, 1);
    }
}

/* Makes one pass over the symmetric collectives, or over the others. Returns how many ranks it aligned. */
static size_t align_more_ranks(Matching *matching, bool symmetric, Samples *samples[])
{
    ARRAY_FOR_EACH (collective, &matching->collectives)
        if (job_collective_is_complete(collective) &&
            operation_is_symmetric(matching->participants[collective->first].operation) == symmetric)
            sample_offsets(matching, collective, samples);
    size_t aligned = 0;
    for (size_t i = 0; i < matching->ranks.count; i++) {
        if (!samples[i])
            continue;
        matching->ranks.items[i].clock_offset_ns = samples_median(samples[i]);
        free(samples[i]);
        samples[i] = NULL;
        aligned++;
    }
    return aligned;
}

/* The lowest rank that shares a collective with another rank and is not aligned yet, or NONE. */
static uint32_t first_unaligned(const Matching *matching)
{
    uint32_t first = NONE;
    ARRAY_FOR_EACH (collective, &matching->collectives)
        for (size_t i = collective->first;
             job_collective_is_complete(collective) && i < collective->first + collective->count; i++)
            if (matching->ranks.items[matching->participants[i].rank].clock_offset_ns == UNKNOWN)
                first = value_min(first, matching->participants[i].rank);
    return first;
}

void matching_align_clocks(Matching *matching)
{
    Samples **samples = memory_zeroed(matching->ranks.count, sizeof(Samples *));
    uint32_t first = first_unaligned(matching);
    if (first != NONE)
        matching->ranks.items[first].clock_offset_ns = 0;
    for (int pass = 0; pass < MOST_PASSES && first != NONE; pass++) {
        /* The ends of a broadcast or a send lie further apart, so those are only a fallback. */
        bool aligned =
            align_more_ranks(matching, true, samples) > 0 || align_more_ranks(matching, false, samples) > 0;
        first = first_unaligned(matching);
        if (!aligned && first != NONE)
            matching->ranks.items[first].clock_offset_ns = 0;
    }
    free(samples);
}
