/* A collective ends at nearly one instant on all its ranks. That ties their clocks together, and shows who
 * came last: until then, the others only waited. */
#include "analysis/ranks/matching.h"

#include <stdlib.h>

enum {
    MOST_ROUNDS = 64,       /* each ties the ranks that share a communicator with one that is tied already */
    MOST_DRIFT_NS = 5000000 /* how far apart the aligned parts of one collective can seem to lie */
};

#define LARGEST_OFFSET_NS (INT64_C(1) << 61)

static bool is_usable(const Meeting *meeting)
{
    return meeting->agrees && meeting->timed >= 2 && meeting->timed == meeting->count;
}

static void sample_offsets(const Matching *matching, const Meeting *meeting, Samples *samples[])
{
    const Member *members = matching->members + meeting->first;
    const RankTimes *ranks = matching->ranks.items;
    size_t tied = 0;
    while (tied < meeting->count && ranks[members[tied].rank].clock_offset_ns == UNKNOWN)
        tied++;
    for (size_t i = 0; tied < meeting->count && i < meeting->count; i++) {
        int64_t offset_ns =
            members[i].end_ns - members[tied].end_ns + ranks[members[tied].rank].clock_offset_ns;
        if (ranks[members[i].rank].clock_offset_ns == UNKNOWN && llabs(offset_ns) < LARGEST_OFFSET_NS)
            samples_add(&samples[members[i].rank], offset_ns, 1);
    }
}

/* Returns how many ranks it tied. */
static size_t tie_ranks(Matching *matching, bool symmetric, Samples *samples[])
{
    ARRAY_FOR_EACH (meeting, &matching->meetings)
        if (is_usable(meeting) &&
            operation_is_symmetric(matching->members[meeting->first].operation) == symmetric)
            sample_offsets(matching, meeting, samples);
    size_t tied = 0;
    for (size_t i = 0; i < matching->ranks.count; i++) {
        if (!samples[i])
            continue;
        matching->ranks.items[i].clock_offset_ns = samples_median(samples[i]);
        free(samples[i]);
        samples[i] = NULL;
        tied++;
    }
    return tied;
}

/* The lowest rank that meets another and is not yet tied, or NONE. */
static uint32_t first_untied(const Matching *matching)
{
    uint32_t first = NONE;
    ARRAY_FOR_EACH (meeting, &matching->meetings)
        for (size_t i = meeting->first; is_usable(meeting) && i < meeting->first + meeting->count; i++)
            if (matching->ranks.items[matching->members[i].rank].clock_offset_ns == UNKNOWN)
                first = value_min(first, matching->members[i].rank);
    return first;
}

static void align_clocks(Matching *matching)
{
    Samples **samples = memory_zeroed(matching->ranks.count, sizeof(Samples *));
    uint32_t first = first_untied(matching);
    if (first != NONE)
        matching->ranks.items[first].clock_offset_ns = 0;
    for (int round = 0; round < MOST_ROUNDS && first != NONE; round++) {
        bool tied = tie_ranks(matching, true, samples) > 0 || tie_ranks(matching, false, samples) > 0;
        first = first_untied(matching);
        if (!tied && first != NONE)
            matching->ranks.items[first].clock_offset_ns = 0;
    }
    free(samples);
}

static bool is_aligned(const Matching *matching, const Meeting *meeting)
{
    for (size_t i = meeting->first; i < meeting->first + meeting->count; i++)
        if (matching->ranks.items[matching->members[i].rank].clock_offset_ns == UNKNOWN)
            return false;
    return true;
}

/* Where no communicator is named, equal positions may be different groups' collectives. */
static bool is_simultaneous(const Matching *matching, const Meeting *meeting)
{
    int64_t last_start_ns = INT64_MIN, first_end_ns = INT64_MAX;
    for (const Member *member = matching->members + meeting->first;
         member < matching->members + meeting->first + meeting->count; member++) {
        int64_t offset_ns = matching->ranks.items[member->rank].clock_offset_ns;
        last_start_ns = value_max(last_start_ns, member->start_ns - offset_ns);
        first_end_ns = value_min(first_end_ns, member->end_ns - offset_ns);
    }
    return last_start_ns <= first_end_ns + MOST_DRIFT_NS;
}

/* A collective that none can leave early is aligned by its own end, which no drift of the clocks disturbs. */
static void split_meeting(Matching *matching, Meeting *meeting, bool by_clocks, int64_t waits[])
{
    Member *members = matching->members + meeting->first;
    RankTimes *ranks = matching->ranks.items;
    size_t last = 0;
    for (size_t i = 0; i < meeting->count; i++) {
        waits[i] =
            members[i].start_ns - (by_clocks ? ranks[members[i].rank].clock_offset_ns : members[i].end_ns);
        last = waits[i] > waits[last] ? i : last;
    }
    int64_t last_ns = waits[last];
    for (size_t i = 0; i < meeting->count; i++) {
        RankTimes *rank = &ranks[members[i].rank];
        int64_t length_ns = members[i].end_ns - members[i].start_ns;
        waits[i] = members[i].wait_ns = value_min(last_ns - waits[i], length_ns);
        rank->calls++;
        rank->wait_ns = value_add(rank->wait_ns, waits[i]);
        rank->transfer_ns = value_add(rank->transfer_ns, length_ns - waits[i]);
        meeting->wait_ns = value_add(meeting->wait_ns, waits[i]);
        meeting->transfer_ns = value_add(meeting->transfer_ns, length_ns - waits[i]);
    }
    meeting->matched = true;
    RankTimes *late = &ranks[members[last].rank];
    late->late_calls += meeting->wait_ns > 0;
    late->caused_wait_ns = value_add(late->caused_wait_ns, meeting->wait_ns);
    qsort(waits, meeting->count, sizeof *waits, value_order);
    late->delay_ns = value_add(late->delay_ns, waits[meeting->count / 2]);
}

void matching_measure(Matching *matching)
{
    align_clocks(matching);
    ARRAY(int64_t) waits = {0};
    ARRAY_FOR_EACH (meeting, &matching->meetings) {
        if (!is_usable(meeting))
            continue;
        bool aligned = is_aligned(matching, meeting);
        bool symmetric = operation_is_symmetric(matching->members[meeting->first].operation);
        bool too_many = meeting->group_size != UNKNOWN && (int64_t)meeting->count > meeting->group_size;
        if (too_many ||
            (symmetric && aligned && !*meeting->communicator && !is_simultaneous(matching, meeting)))
            continue;
        array_resize(&waits, meeting->count);
        split_meeting(matching, meeting, aligned && !symmetric, waits.items);
    }
    array_free(&waits);
}
