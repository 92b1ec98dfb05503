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

/* The largest error that we expect in an aligned time is one of these, plus the drift of the clocks. Calls
 * that are matched by position alone must meet the smaller one. */
enum {
    CLOCK_ERROR_NS = 5000000,
    STRICT_CLOCK_ERROR_NS = 250000,
    DRIFT_DIVISOR = 10000 /* 100 parts in a million */
};

static bool is_aligned(const Matching *matching, const JobCollective *collective)
{
    FOR_EACH_PARTICIPANT (each, matching, collective)
        if (matching_rank_of(matching, each)->clock_offset_ns == UNKNOWN)
            return false;
    return true;
}

/* The parts of a symmetric collective must overlap in time. If they do not, they belong to different groups,
 * or a trace has lost a call and its positions are wrong. */
static bool is_simultaneous(const Matching *matching, const JobCollective *collective)
{
    int64_t last_start_ns = INT64_MIN, first_end_ns = INT64_MAX, drift_ns = 0;
    FOR_EACH_PARTICIPANT (each, matching, collective) {
        const RankTimes *rank = matching_rank_of(matching, each);
        last_start_ns = value_max(last_start_ns, each->start_ns - rank->clock_offset_ns);
        first_end_ns = value_min(first_end_ns, each->end_ns - rank->clock_offset_ns);
        drift_ns = value_max(drift_ns, rank->span_ns / DRIFT_DIVISOR);
    }
    bool is_strict = !collective->has_group && matching->members.count > 2;
    return last_start_ns <= first_end_ns + (is_strict ? STRICT_CLOCK_ERROR_NS : CLOCK_ERROR_NS) + drift_ns;
}

/* Fills `arrivals_ns`, and returns the index of the participant that came last. */
static size_t find_arrivals(const Matching *matching, const JobCollective *collective, bool by_clocks,
                            int64_t arrivals_ns[])
{
    const Participant *participants = matching->participants + collective->first;
    size_t last = 0;
    for (size_t i = 0; i < collective->count; i++) {
        const Participant *each = &participants[i];
        arrivals_ns[i] =
            each->start_ns - (by_clocks ? matching_rank_of(matching, each)->clock_offset_ns : each->end_ns);
        last = arrivals_ns[i] > arrivals_ns[last] ? i : last;
    }
    return last;
}

/* `waits` is a buffer with an item for each participant. It first holds their arrival times. */
static void split_collective(Matching *matching, JobCollective *collective, bool by_clocks, int64_t waits[])
{
    Participant *participants = matching->participants + collective->first;
    size_t last = find_arrivals(matching, collective, by_clocks, waits);
    int64_t last_ns = waits[last];
    for (size_t i = 0; i < collective->count; i++) {
        Member *member = &matching->members.items[participants[i].member];
        int64_t length_ns = participants[i].end_ns - participants[i].start_ns;
        waits[i] = participants[i].wait_ns = value_min(last_ns - waits[i], length_ns);
        member->calls++;
        member->wait_ns = value_add(member->wait_ns, waits[i]);
        member->transfer_ns = value_add(member->transfer_ns, length_ns - waits[i]);
        collective->wait_ns = value_add(collective->wait_ns, waits[i]);
    }
    collective->matched = true;
    Member *late = &matching->members.items[participants[last].member];
    late->late_calls += collective->wait_ns > 0;
    late->caused_wait_ns = value_add(late->caused_wait_ns, collective->wait_ns);
    qsort(waits, collective->count, sizeof *waits, value_order);
    late->delay_ns = value_add(late->delay_ns, waits[collective->count / 2]);
}

void matching_split_times(Matching *matching)
{
    ARRAY(int64_t) waits = {0};
    ARRAY_FOR_EACH (collective, &matching->collectives) {
        if (collective->doubt != DOUBT_NONE)
            continue;
        bool aligned = is_aligned(matching, collective),
             symmetric = operation_is_symmetric(collective->operation);
        if (symmetric && aligned && collective->id == UNKNOWN && !is_simultaneous(matching, collective)) {
            collective->doubt = DOUBT_NOT_SIMULTANEOUS;
            continue;
        }
        array_resize(&waits, collective->count);
        split_collective(matching, collective, aligned && !symmetric, waits.items);
    }
    array_free(&waits);
}
