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
    MOST_PASSES = 256,
    SAME_START_NS = 1000000000
};

#define LARGEST_OFFSET_NS (INT64_C(1) << 61)

/* How closely the ends of a collective agree on its ranks. A rank can leave a broadcast or a send early, and
 * a kernel that does several calls ends with the last of them. */
typedef enum {
    ENDS_TOGETHER,
    ENDS_NEARLY_TOGETHER,
    ENDS_APART,
    ENDS_KIND_COUNT
} EndsKind;

static EndsKind ends_kind(const Matching *matching, const JobCollective *collective)
{
    if (operation_is_symmetric(collective->operation))
        return ENDS_TOGETHER;
    FOR_EACH_PARTICIPANT (each, matching, collective)
        if (each->shares_kernel)
            return ENDS_APART;
    return ENDS_NEARLY_TOGETHER;
}

/* MPI buffers a small message, so a sender can be any time ahead of its receiver. But the ranks of a job
 * start together, and the clocks of two machines hardly ever agree this closely by chance. */
static bool share_clock(const Matching *matching, const JobCollective *collective, const Participant *a,
                        const Participant *b)
{
    int64_t a_ns = matching_rank_of(matching, a)->start_ns, b_ns = matching_rank_of(matching, b)->start_ns;
    return a->is_mpi && !operation_is_symmetric(collective->operation) && time_is_usable(a_ns) &&
           time_is_usable(b_ns) && llabs(a_ns - b_ns) < SAME_START_NS;
}

/* Compares each unaligned participant with the first aligned one. `samples` is parallel to Matching.ranks. */
static void sample_offsets(const Matching *matching, const JobCollective *collective, Samples *samples[])
{
    const Participant *aligned = NULL;
    FOR_EACH_PARTICIPANT (each, matching, collective)
        if (!aligned && matching_rank_of(matching, each)->clock_offset_ns != UNKNOWN)
            aligned = each;
    if (!aligned)
        return;
    FOR_EACH_PARTICIPANT (each, matching, collective) {
        int64_t offset_ns =
            (share_clock(matching, collective, each, aligned) ? 0 : each->end_ns - aligned->end_ns) +
            matching_rank_of(matching, aligned)->clock_offset_ns;
        if (matching_rank_of(matching, each)->clock_offset_ns == UNKNOWN &&
            llabs(offset_ns) < LARGEST_OFFSET_NS)
            samples_add(&samples[matching->members.items[each->member].rank], offset_ns, 1);
    }
}

/* Makes one pass over the collectives of one kind. Returns how many ranks it aligned. */
static size_t align_more_ranks(Matching *matching, EndsKind kind, Samples *samples[])
{
    ARRAY_FOR_EACH (collective, &matching->collectives)
        if (collective->doubt == DOUBT_NONE && ends_kind(matching, collective) == kind)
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
        FOR_EACH_PARTICIPANT (each, matching, collective)
            if (collective->doubt == DOUBT_NONE &&
                matching_rank_of(matching, each)->clock_offset_ns == UNKNOWN)
                first = value_min(first, matching->members.items[each->member].rank);
    return first;
}

void matching_align_clocks(Matching *matching)
{
    Samples **samples = memory_zeroed(matching->ranks.count, sizeof(Samples *));
    uint32_t first = first_unaligned(matching);
    if (first != NONE)
        matching->ranks.items[first].clock_offset_ns = 0;
    for (int pass = 0; pass < MOST_PASSES && first != NONE; pass++) {
        bool aligned = false;
        for (EndsKind kind = 0; kind < ENDS_KIND_COUNT && !aligned; kind++)
            aligned = align_more_ranks(matching, kind, samples) > 0;
        first = first_unaligned(matching);
        if (!aligned && first != NONE)
            matching->ranks.items[first].clock_offset_ns = 0;
    }
    free(samples);
}
