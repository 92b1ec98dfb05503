/* Finds how much of each member's exposed communication can be transfer. The rest is waiting for other
 * members, which starting a collective earlier cannot remove.
 *
 * A matched collective shows its transfer. For the others, the member that spends the least time in them
 * bounds it, since all members transfer about as much. An unmatched send or receive gives no such bound,
 * because every stage of a pipeline waits. */
#include "analysis/ranks/matching.h"

#include <stdlib.h>

static void add_participant(Member *member, const JobCollective *collective, const Participant *part,
                            int64_t *unmatched_ns)
{
    member->exposed_ns = value_add(member->exposed_ns, part->exposed_ns);
    if (collective->matched) {
        int64_t transfer_ns = part->end_ns - part->start_ns - part->wait_ns;
        member->exposed_transfer_ns =
            value_add(member->exposed_transfer_ns, value_min(part->exposed_ns, transfer_ns));
        return;
    }
    member->unmatched_ns = value_add(member->unmatched_ns, part->exposed_ns);
    if (collective->operation != OPERATION_SEND_RECV)
        *unmatched_ns = value_add(*unmatched_ns, part->exposed_ns);
}

void matching_measure_exposure(Matching *matching)
{
    int64_t *unmatched_ns = memory_zeroed(matching->members.count, sizeof *unmatched_ns),
            least_ns = INT64_MAX;
    ARRAY_FOR_EACH (collective, &matching->collectives)
        if (matching_in_window(matching, collective))
            FOR_EACH_PARTICIPANT (each, matching, collective)
                add_participant(&matching->members.items[each->member], collective, each,
                                &unmatched_ns[each->member]);
    for (size_t i = 0; i < matching->members.count; i++)
        least_ns = value_min(least_ns, unmatched_ns[i]);
    matching->least_waiting_ns = INT64_MAX;
    ARRAY_FOR_EACH (member, &matching->members) {
        member->exposed_transfer_ns = value_add(member->exposed_transfer_ns, least_ns);
        matching->least_waiting_ns =
            value_min(matching->least_waiting_ns, member->exposed_ns - member->exposed_transfer_ns);
    }
    free(unmatched_ns);
}
