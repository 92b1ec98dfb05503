/* Finds the members that have the same work to do, so that a straggler is compared with its equals.
 *
 * The members of a data-parallel or tensor-parallel group have the same work, and pipeline stages do not. So
 * members get one role if collectives connect them, directly or through others. A collective that spans
 * stages, such as the all-reduce of the gradients' norm, connects nothing. It is recognized by its members,
 * which differ in how they send and receive: the first stage begins with a send, the last stage with a
 * receive, and a middle stage makes twice as many of both.
 *
 * For example, in a job with 2 stages, 2 replicas and tensor groups of 2, the groups {0, 1}, {2, 3}, {0, 2}
 * and {1, 3} make ranks 0 to 3 one role. Ranks 4 to 7 are the other.
 *
 * MPI's messages are no sign of a pipeline. They exchange the borders of a grid whose parts are alike, so
 * they connect their two ends. */
#include "analysis/ranks/matching.h"

#include <stdlib.h>

/* How a member sends and receives in its first step. */
typedef struct {
    const JobCollective *first;
    const Participant *first_part;
    int64_t count;
} Messages;

typedef void MessageVisitor(Messages *own, const JobCollective *message, const Participant *part);

static void keep_first(Messages *own, const JobCollective *message, const Participant *part)
{
    const Participant *first = own->first_part;
    if (!first || part->start_ns < first->start_ns ||
        (part->start_ns == first->start_ns && part->operation < first->operation))
        *own = (Messages){message, part, 0};
}

static void count_in_first_step(Messages *own, const JobCollective *message, const Participant *part)
{
    (void)part;
    own->count +=
        message->step != UNKNOWN && message->step == own->first->step && message->round == own->first->round;
}

static void visit_messages(const Matching *matching, Messages all[], MessageVisitor *visit)
{
    ARRAY_FOR_EACH (message, &matching->collectives) {
        if (message->operation != OPERATION_SEND_RECV || !matching_in_window(matching, message))
            continue;
        FOR_EACH_PARTICIPANT (each, matching, message)
            if (each->start_ns != UNKNOWN && !each->is_mpi)
                visit(&all[each->member], message, each);
    }
}

static bool are_alike(const Messages *a, const Messages *b)
{
    if (!a->first || !b->first)
        return a->first == b->first;
    return a->count == b->count && a->first_part->operation == b->first_part->operation;
}

static uint32_t role_of(Member members[], uint32_t member)
{
    while (members[member].role != member)
        member = members[member].role = members[members[member].role].role;
    return member;
}

static void connect(Matching *matching, const JobCollective *collective, const Messages messages[])
{
    Member *members = matching->members.items;
    uint32_t first = matching->participants[collective->first].member;
    FOR_EACH_PARTICIPANT (each, matching, collective)
        if (!are_alike(&messages[first], &messages[each->member]))
            return;
    FOR_EACH_PARTICIPANT (each, matching, collective) {
        uint32_t a = role_of(members, first), b = role_of(members, each->member);
        members[value_max(a, b)].role = value_min(a, b);
    }
}

/* Members that have no equal are compared with each other. */
static void join_stages(Matching *matching)
{
    Member *members = matching->members.items;
    uint32_t *sizes = memory_zeroed(matching->members.count, sizeof *sizes), first = NONE;
    for (uint32_t i = 0; i < matching->members.count; i++)
        sizes[members[i].role = role_of(members, i)]++;
    for (uint32_t i = 0; i < matching->members.count; i++) {
        members[i].is_stage = sizes[members[i].role] == 1;
        if (members[i].is_stage)
            members[i].role = first = value_min(first, i);
    }
    free(sizes);
}

void matching_find_roles(Matching *matching)
{
    for (uint32_t i = 0; i < matching->members.count; i++)
        matching->members.items[i].role = i;
    Messages *messages = memory_zeroed(matching->members.count, sizeof *messages);
    visit_messages(matching, messages, keep_first);
    visit_messages(matching, messages, count_in_first_step);
    ARRAY_FOR_EACH (collective, &matching->collectives)
        if (collective->matched && (collective->operation != OPERATION_SEND_RECV ||
                                    matching->participants[collective->first].is_mpi))
            connect(matching, collective, messages);
    free(messages);
    join_stages(matching);
}
