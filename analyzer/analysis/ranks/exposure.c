/* Finds how much of each member's exposed communication can be transfer. The rest is waiting for other
 * members, which starting a collective earlier cannot remove.
 *
 * A matched collective shows its transfer. Waiting can push that transfer past the computation that would
 * hide it, so it counts only as far as it is exposed on every member. For the other collectives, and those
 * with a member whose trace is missing, the member that spends the least time in them bounds the transfer. An
 * unmatched send or receive gives no such bound, because every stage of a pipeline waits. */
#include "analysis/ranks/matching.h"

#include <stdlib.h>

/* A sender may go on computing while its receiver needs the data, so the two ends say nothing about each
 * other. */
static int64_t exposed_on_all_ns(const Matching *matching, const JobCollective *collective)
{
    int64_t least_ns = INT64_MAX;
    FOR_EACH_PARTICIPANT (each, matching, collective)
        least_ns = value_min(least_ns, each->exposed_ns);
    return collective->operation == OPERATION_SEND_RECV ? INT64_MAX : least_ns;
}

/* `unknown_ns` has, for each member, its exposed time in the collectives whose transfer is not known. */
static void add_collective(Matching *matching, const JobCollective *collective, int64_t unknown_ns[])
{
    bool is_message = collective->operation == OPERATION_SEND_RECV;
    bool is_known =
        collective->matched && (is_message || collective->group_size <= (int64_t)collective->count);
    int64_t most_ns = exposed_on_all_ns(matching, collective);
    FOR_EACH_PARTICIPANT (each, matching, collective) {
        Member *member = &matching->members.items[each->member];
        int64_t transfer_ns =
            value_min(each->end_ns - each->start_ns - each->wait_ns, value_min(each->exposed_ns, most_ns));
        int64_t *total_ns = is_known ? &member->exposed_transfer_ns : &member->unmatched_ns;
        *total_ns = value_add(*total_ns, is_known ? transfer_ns : each->exposed_ns);
        member->exposed_ns = value_add(member->exposed_ns, each->exposed_ns);
        if (!is_known && !is_message)
            unknown_ns[each->member] = value_add(unknown_ns[each->member], each->exposed_ns);
    }
}

/* The members of a role go at the pace of the one that waits least, so no member can save more than that one.
 */
static void bound_by_roles(Matching *matching)
{
    int64_t *least_ns = memory_new(matching->members.count, sizeof *least_ns);
    for (size_t i = 0; i < matching->members.count; i++) {
        const Member *member = &matching->members.items[i];
        least_ns[member->role] =
            member->role == i ? member->exposed_ns : value_min(least_ns[member->role], member->exposed_ns);
    }
    ARRAY_FOR_EACH (member, &matching->members)
        member->exposed_transfer_ns = value_min(member->exposed_transfer_ns, least_ns[member->role]);
    free(least_ns);
}

void matching_measure_exposure(Matching *matching)
{
    int64_t *unknown_ns = memory_zeroed(matching->members.count, sizeof *unknown_ns), least_ns = INT64_MAX;
    ARRAY_FOR_EACH (collective, &matching->collectives)
        if (matching_in_window(matching, collective))
            add_collective(matching, collective, unknown_ns);
    for (size_t i = 0; i < matching->members.count; i++)
        least_ns = value_min(least_ns, unknown_ns[i]);
    free(unknown_ns);
    ARRAY_FOR_EACH (member, &matching->members)
        member->exposed_transfer_ns = value_add(member->exposed_transfer_ns, least_ns);
    bound_by_roles(matching);
    matching->least_waiting_ns = INT64_MAX;
    ARRAY_FOR_EACH (member, &matching->members)
        matching->least_waiting_ns =
            value_min(matching->least_waiting_ns, member->exposed_ns - member->exposed_transfer_ns);
}
