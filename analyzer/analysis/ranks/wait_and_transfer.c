/* Splits each rank's time in a collective into waiting and transfer. A rank waits until the last rank has
 * arrived, and the rest of its time is transfer.
 *
 * For example, the kernels of one all-reduce take 40 us on rank 0, 10 us on rank 1 and 25 us on rank 2. They
 * end together, so the ranks arrived 40, 10 and 25 us before that end. Rank 1 was last. The waits are 30, 0
 * and 15 us, and each rank transfers for 10 us. Rank 1 caused 45 us of waiting, and its delay is the median
 * wait, 15 us.
 *
 * That needs no clock offsets, so drift between the clocks cannot disturb it. But a rank can leave a
 * broadcast or a send early. For those, the starts are compared on the aligned clocks. */
#include "analysis/ranks/matching.h"

#include <stdlib.h>

enum {
    MOST_DRIFT_NS = 5000000 /* the largest error that we expect in an aligned time */
};

static bool is_aligned(const Matching *matching, const JobCollective *collective)
{
    for (size_t i = collective->first; i < collective->first + collective->count; i++)
        if (matching->ranks.items[matching->participants[i].rank].clock_offset_ns == UNKNOWN)
            return false;
    return true;
}

/* If the trace names no communicator, the collectives at one position may belong to different groups of
 * ranks. The parts of a single collective must overlap in time. */
static bool is_simultaneous(const Matching *matching, const JobCollective *collective)
{
    int64_t last_start_ns = INT64_MIN, first_end_ns = INT64_MAX;
    for (const Participant *participant = matching->participants + collective->first;
         participant < matching->participants + collective->first + collective->count; participant++) {
        int64_t offset_ns = matching->ranks.items[participant->rank].clock_offset_ns;
        last_start_ns = value_max(last_start_ns, participant->start_ns - offset_ns);
        first_end_ns = value_min(first_end_ns, participant->end_ns - offset_ns);
    }
    return last_start_ns <= first_end_ns + MOST_DRIFT_NS;
}

/* `waits` is a buffer with an item for each participant. It first holds their arrival times. */
static void split_collective(Matching *matching, JobCollective *collective, bool by_clocks, int64_t waits[])
{
    Participant *participants = matching->participants + collective->first;
    RankTimes *ranks = matching->ranks.items;
    size_t last = 0;
    for (size_t i = 0; i < collective->count; i++) {
        waits[i] = participants[i].start_ns -
                   (by_clocks ? ranks[participants[i].rank].clock_offset_ns : participants[i].end_ns);
        last = waits[i] > waits[last] ? i : last;
    }
    int64_t last_ns = waits[last];
    for (size_t i = 0; i < collective->count; i++) {
        RankTimes *rank = &ranks[participants[i].rank];
        int64_t length_ns = participants[i].end_ns - participants[i].start_ns;
        waits[i] = participants[i].wait_ns = value_min(last_ns - waits[i], length_ns);
        rank->calls++;
        rank->wait_ns = value_add(rank->wait_ns, waits[i]);
        rank->transfer_ns = value_add(rank->transfer_ns, length_ns - waits[i]);
        collective->wait_ns = value_add(collective->wait_ns, waits[i]);
        collective->transfer_ns = value_add(collective->transfer_ns, length_ns - waits[i]);
    }
    collective->matched = true;
    RankTimes *late = &ranks[participants[last].rank];
    late->late_calls += collective->wait_ns > 0;
    late->caused_wait_ns = value_add(late->caused_wait_ns, collective->wait_ns);
    qsort(waits, collective->count, sizeof *waits, value_order);
    late->delay_ns = value_add(late->delay_ns, waits[collective->count / 2]);
}

void matching_split_times(Matching *matching)
{
    ARRAY(int64_t) waits = {0};
    ARRAY_FOR_EACH (collective, &matching->collectives) {
        if (!job_collective_is_complete(collective))
            continue;
        bool aligned = is_aligned(matching, collective);
        bool symmetric = operation_is_symmetric(matching->participants[collective->first].operation);
        bool too_many =
            collective->group_size != UNKNOWN && (int64_t)collective->count > collective->group_size;
        if (too_many ||
            (symmetric && aligned && !*collective->communicator && !is_simultaneous(matching, collective)))
            continue;
        array_resize(&waits, collective->count);
        split_collective(matching, collective, aligned && !symmetric, waits.items);
    }
    array_free(&waits);
}
