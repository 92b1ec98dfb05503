/* Gives each member its times in each phase, and finds the usual times of its role. */
#include "analysis/ranks/matching.h"

#include <stdlib.h>

void matching_read_phases(Matching *matching, const Table *phases)
{
    for (size_t i = 0; i < phases->row_count; i++) {
        PhaseRow row = rank_phases_row(phases, i);
        const RankTimes *rank = matching_rank(matching, row.rank);
        for (uint32_t each = 0; rank && each < rank->member_count; each++) {
            Member *member = &matching->members.items[rank->first_member + each];
            int64_t *times_ns = row.device == UNKNOWN ? member->phases.host_ns : member->phases.compute_ns;
            if (row.device == UNKNOWN || member->device == UNKNOWN || row.device == member->device)
                times_ns[row.phase] = value_add(times_ns[row.phase], row.time_ns);
        }
    }
}

/* Of two middle values this takes the lower, because half of a role may be slow. */
static int64_t lower_median(const Matching *matching, const Member *member, bool on_host, int phase,
                            int64_t buffer[])
{
    size_t count = 0;
    ARRAY_FOR_EACH (other, &matching->members)
        if (other != member && other->role == member->role)
            buffer[count++] = (on_host ? other->phases.host_ns : other->phases.compute_ns)[phase];
    qsort(buffer, count, sizeof *buffer, value_order);
    return count > 0 ? buffer[(count - 1) / 2] : 0;
}

PhaseTimes matching_usual_phases(const Matching *matching, const Member *member)
{
    PhaseTimes usual;
    int64_t *buffer = memory_new(matching->members.count, sizeof *buffer);
    for (int phase = 0; phase < PHASE_COUNT; phase++) {
        usual.host_ns[phase] = lower_median(matching, member, true, phase, buffer);
        usual.compute_ns[phase] = lower_median(matching, member, false, phase, buffer);
    }
    free(buffer);
    return usual;
}
