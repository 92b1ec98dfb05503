/* Lists the blocked collectives of our own traces.
 *
 * A trace that ends in the middle of a collective usually means only that the job was stopped. So a rank
 * counts as waiting only if it has done so for longer than a step takes, or if the others disagree with it or
 * have exited. */
#include "analysis/hangs/hang.h"
#include "analysis/ranks/arrivals.h"
#include "base/text.h"
#include "model/rank_lists.h"

#include <stdlib.h>

enum {
    LEAST_WAIT_NS = 200000000,
    LEAST_WAIT_FOR_NOBODY_NS = 2000000000, /* if every member has entered */
    LEAST_STALL_BEFORE_INTERRUPT_NS = 1000000000,
    LEAST_WAIT_STEPS = 2,
    MOST_UNTRACED_RANKS = 1 << 16
};

typedef struct {
    Hang *hang;
    const Matching *matching;
    const Table *arrivals;
    int64_t job_size;

    /* These are about the communicator that is being read. The arrays are parallel to Matching.ranks, as the
     * first of Hang.ranks are. */
    bool *is_member, *has_entered, *is_blocked;
    const bool *may_wait; /* The rank ends inside some collective. */
} TraceWaits;

static const Cell *row_of(const TraceWaits *waits, const Participant *participant)
{
    return table_row(waits->arrivals, participant->row);
}

static bool has_failed(const RankTimes *rank)
{
    return rank->cut_off || rank->has_failed;
}

/* A wait also ends by a timeout. */
static bool may_be_waiting(const TraceWaits *waits, const JobCollective *collective, const Participant *each)
{
    int64_t wait_ns = row_of(waits, each)[ARRIVAL_WAIT].integer;
    return has_failed(matching_rank_of(waits->matching, each)) &&
           (each->start_ns == UNKNOWN ? wait_ns != 0 : collective->id != UNKNOWN && wait_ns > 0);
}

/* If the traces do not say who belongs to it, nobody can be called absent. */
static bool is_candidate(const TraceWaits *waits, const JobCollective *collective)
{
    if (collective->doubt == DOUBT_NO_PEER || collective->doubt == DOUBT_NO_GROUP)
        return false;
    bool is_open = false;
    FOR_EACH_PARTICIPANT (each, waits->matching, collective)
        is_open |= may_be_waiting(waits, collective, each);
    return is_open && (collective->timed == 0 || collective->id != UNKNOWN);
}

static bool has_waited(const RankTimes *rank, int64_t wait_ns, int64_t least_ns)
{
    return wait_ns >= least_ns && (rank->steps <= 1 || wait_ns / LEAST_WAIT_STEPS >= rank->median_step_ns);
}

/* What the calls of one collective show. */
typedef struct {
    bool disagrees, is_long, is_very_long, is_certain, is_on_host, has_device_times, is_new, has_ended;
    const char *members;
} CallEvidence;

/* MPI's gathers and receives may give different sizes. */
static CollectiveMember member_for(const TraceWaits *waits, const JobCollective *collective,
                                   const Participant *each)
{
    const Cell *row = row_of(waits, each);
    bool has_size =
        collective->id != UNKNOWN && operation_has_one_size(each->operation) &&
        (!each->is_mpi || each->operation == OPERATION_ALL_REDUCE || each->operation == OPERATION_BROADCAST);
    return (CollectiveMember){.rank = waits->matching->members.items[each->member].rank,
                              .state =
                                  may_be_waiting(waits, collective, each) ? MEMBER_WAITS : MEMBER_FINISHED,
                              .has_call = true,
                              .operation = each->operation,
                              .bytes = has_size ? each->bytes : UNKNOWN,
                              .order = each->is_mpi ? UNKNOWN : row[ARRIVAL_MADE].integer,
                              .source = row[ARRIVAL_SOURCE].text};
}

static CallEvidence add_callers(TraceWaits *waits, const JobCollective *collective)
{
    CallEvidence evidence = {.is_certain = true, .has_ended = true};
    size_t first = waits->hang->members.count;
    memset(waits->has_entered, 0, waits->matching->ranks.count);
    FOR_EACH_PARTICIPANT (each, waits->matching, collective) {
        const Cell *row = row_of(waits, each);
        const RankTimes *rank = matching_rank_of(waits->matching, each);
        CollectiveMember member = member_for(waits, collective, each);
        if (!waits->has_entered[member.rank])
            *array_push(&waits->hang->members) = member;
        waits->has_entered[member.rank] = true;
        evidence.disagrees |= members_disagree(&member, &waits->hang->members.items[first]);
        evidence.members = evidence.members ?: row[ARRIVAL_MEMBER_LIST].text;
        if (member.state != MEMBER_WAITS)
            continue;
        int64_t wait_ns = row[ARRIVAL_WAIT].integer, evidence_kind = row[ARRIVAL_EVIDENCE].integer;
        evidence.is_long |= wait_ns == UNKNOWN || has_waited(rank, wait_ns, LEAST_WAIT_NS);
        evidence.is_very_long |= has_waited(rank, wait_ns, LEAST_WAIT_FOR_NOBODY_NS);
        evidence.is_certain &= evidence_kind >= END_NOT_REACHED;
        evidence.is_on_host |= evidence_kind == END_NOT_RETURNED;
        evidence.has_device_times |= evidence_kind > END_NOT_RECORDED;
        evidence.has_ended &= each->start_ns != UNKNOWN;
        evidence.is_new |= !waits->is_blocked[member.rank];
    }
    return evidence;
}

static void add_absent(TraceWaits *waits, int64_t rank)
{
    uint32_t index = hang_rank(waits->hang, rank);
    bool is_traced = waits->hang->ranks.items[index].is_traced;
    if (!is_traced || !waits->has_entered[index])
        *array_push(&waits->hang->members) = (CollectiveMember){
            index, is_traced ? MEMBER_ABSENT : MEMBER_UNTRACED, .bytes = UNKNOWN, .order = UNKNOWN};
}

/* A member that has made no call on the communicator is not known. If as many ranks wait for nothing as are
 * lacking, those are taken to be it. */
static void add_idle_ranks(TraceWaits *waits, int64_t lacking)
{
    const Matching *matching = waits->matching;
    for (size_t i = 0; i < matching->ranks.count; i++)
        lacking -= !waits->may_wait[i] && !waits->is_member[i];
    for (size_t i = 0; i < matching->ranks.count && lacking == 0; i++)
        if (!waits->may_wait[i] && !waits->is_member[i])
            add_absent(waits, matching->ranks.items[i].rank);
}

static void add_absentees(TraceWaits *waits, const JobCollective *collective, const char *member_list,
                          size_t first)
{
    const Matching *matching = waits->matching;
    GroupRanks members = group_ranks_parse(member_list);
    bool is_whole_job = collective->group_size == waits->job_size && waits->job_size <= MOST_UNTRACED_RANKS;
    ARRAY_FOR_EACH (rank, &members)
        add_absent(waits, *rank);
    for (int64_t rank = 0; members.count == 0 && is_whole_job && rank < waits->job_size; rank++)
        add_absent(waits, rank);
    for (size_t i = 0; members.count == 0 && !is_whole_job && i < matching->ranks.count; i++)
        if (waits->is_member[i])
            add_absent(waits, matching->ranks.items[i].rank);
    int64_t known = (int64_t)(waits->hang->members.count - first);
    if (collective->group_size > known && known == collective->count &&
        (int64_t)matching->ranks.count == waits->job_size && matching->members.count <= matching->ranks.count)
        add_idle_ranks(waits, collective->group_size - known);
    array_free(&members);
}

static bool is_blocked(const TraceWaits *waits, const CallEvidence *evidence, size_t first,
                       bool takes_uncertain)
{
    const Hang *hang = waits->hang;
    bool has_absent = false, has_exited = false;
    for (const CollectiveMember *each = hang->members.items + first;
         each < hang->members.items + hang->members.count; each++) {
        has_absent |= each->state == MEMBER_ABSENT;
        has_exited |= each->state == MEMBER_ABSENT && hang->ranks.items[each->rank].times->exit_code >= 0;
    }
    if (evidence->disagrees || (has_absent && (evidence->is_long || has_exited)))
        return true;
    if (evidence->has_ended || !evidence->has_device_times || !evidence->is_very_long)
        return false;
    return evidence->is_certain || takes_uncertain;
}

static void add_collective(TraceWaits *waits, const JobCollective *collective, bool takes_uncertain)
{
    Hang *hang = waits->hang;
    size_t first = hang->members.count;
    CallEvidence evidence = add_callers(waits, collective);
    if (evidence.is_new && collective->group_size != (int64_t)collective->count)
        add_absentees(waits, collective, evidence.members, first);
    if (!evidence.is_new || !is_blocked(waits, &evidence, first, takes_uncertain)) {
        hang->members.count = first;
        return;
    }
    for (size_t i = first; i < hang->members.count; i++)
        if (hang->members.items[i].state == MEMBER_WAITS)
            waits->is_blocked[hang->members.items[i].rank] = true;
    hang_add_collective(hang, (BlockedCollective){*collective->communicator ? collective->communicator : NULL,
                                                  .sequence = UNKNOWN, .matched = collective,
                                                  .is_certain = evidence.is_certain,
                                                  .is_on_host = evidence.is_on_host});
}

/* A rank belongs to a communicator if it took part in any of its collectives. */
static void read_communicator(TraceWaits *waits, const JobCollective *const collectives[], size_t count,
                              bool takes_uncertain)
{
    const Matching *matching = waits->matching;
    memset(waits->is_member, 0, matching->ranks.count);
    memset(waits->is_blocked, 0, matching->ranks.count);
    for (size_t i = 0; i < count; i++)
        FOR_EACH_PARTICIPANT (each, matching, collectives[i])
            waits->is_member[matching->members.items[each->member].rank] = true;
    for (size_t i = 0; i < count && waits->hang->members.count < MOST_MEMBERS; i++)
        if (is_candidate(waits, collectives[i]))
            add_collective(waits, collectives[i], takes_uncertain);
}

/* Sorts by communicator, and then in the order in which the ranks made the collectives. */
static int compare_collectives(const void *left, const void *right)
{
    const JobCollective *a = *(const JobCollective *const *)left, *b = *(const JobCollective *const *)right;
    int order = text_order(a->communicator, b->communicator);
    order = order != 0 ? order : (a->group > b->group) - (a->group < b->group);
    if (order != 0 || a->id != b->id)
        return order != 0 ? order : value_order(&a->id, &b->id);
    if (a->round != b->round)
        return a->round < b->round ? -1 : 1;
    return a->step != b->step ? value_order(&a->step, &b->step) : value_order(&a->position, &b->position);
}

/* Without a record of the GPU's progress, a collective that all have entered counts only if no other does. */
static void read_communicators(TraceWaits *waits)
{
    const Matching *matching = waits->matching;
    size_t count = matching->collectives.count;
    const JobCollective **sorted = (const JobCollective **)memory_new(count, sizeof(const JobCollective *));
    for (size_t i = 0; i < count; i++)
        sorted[i] = &matching->collectives.items[i];
    qsort((void *)sorted, count, sizeof(const JobCollective *), compare_collectives);
    for (int pass = 0; pass < 2 && waits->hang->collectives.count == 0; pass++) {
        for (size_t first = 0, end = 0; first < count; first = end) {
            while (end < count && sorted[end]->group == sorted[first]->group)
                end++;
            read_communicator(waits, sorted + first, end - first, pass == 1);
        }
    }
    free((void *)sorted);
}

/* Ctrl-C reaches the ranks at different points of a step, and some may then wait for those that are exiting.
 * In a job that hangs, no rank has communicated just before. */
static bool was_interrupted_at_work(const Matching *matching)
{
    ARRAY_FOR_EACH (rank, &matching->ranks)
        if (rank->quiet_ns > 0 && !has_waited(rank, rank->quiet_ns, LEAST_STALL_BEFORE_INTERRUPT_NS))
            return true;
    return false;
}

void hang_read_traces(Hang *hang, const Matching *matching, const Table *arrivals)
{
    size_t ranks = matching->ranks.count;
    if (ranks < 2 || was_interrupted_at_work(matching))
        return;
    bool *flags = memory_zeroed(4, ranks), *may_wait = flags + 3 * ranks, has_candidate = false;
    TraceWaits waits = {hang,  matching,      arrivals,          matching_job_size(matching),
                        flags, flags + ranks, flags + 2 * ranks, may_wait};
    ARRAY_FOR_EACH (rank, &matching->ranks) {
        uint32_t index = hang_rank(hang, rank->rank);
        hang->ranks.items[index] = (HangRank){rank->rank, true, rank->last_event, rank};
    }
    ARRAY_FOR_EACH (collective, &matching->collectives) {
        if (!is_candidate(&waits, collective))
            continue;
        has_candidate = true;
        FOR_EACH_PARTICIPANT (each, matching, collective)
            may_wait[matching->members.items[each->member].rank] |= each->start_ns == UNKNOWN;
    }
    if (has_candidate)
        read_communicators(&waits);
    free(flags);
}
