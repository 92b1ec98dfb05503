/* Ranks wait in a collective that cannot finish; analysis/hangs/hang.h says how the culprits are found. */
#include "analysis/hangs/hang.h"

#include "analysis/findings/job.h"
#include "analysis/findings/wording.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

static Phrase step_clause(const JobCollective *collective)
{
    if (collective->step == UNKNOWN)
        return (Phrase){0};
    if (collective->round == 0)
        return phrase(" of step %" PRId64, collective->step);
    return phrase(" of step %" PRId64 " after %s of the step numbers", collective->step,
                  phrase_counted(collective->round, "restart").text);
}

/* "(collective 1 of step 3, on communicator 0)". Outside the steps, a collective is counted from the start.
 */
static Phrase phrase_position(const BlockedCollective *collective)
{
    const JobCollective *matched = collective->matched;
    int64_t number =
        !matched
            ? collective->sequence
            : value_add(matched->step == UNKNOWN && matched->id != UNKNOWN ? matched->id : matched->position,
                        1);
    Phrase place = number == UNKNOWN
                       ? (Phrase){0}
                       : phrase("%s %" PRId64 "%s",
                                operation_is_point_to_point(collective->operation) ? "message" : "collective",
                                number, matched ? step_clause(matched).text : "");
    if (collective->communicator)
        place = phrase("%s%son %s %s%s%s", place.text, *place.text ? ", " : "",
                       matched ? "communicator" : "group", phrase_name(collective->communicator).text,
                       collective->description ? ", " : "",
                       collective->description ? phrase_name(collective->description).text : "");
    return *place.text ? phrase(" (%s)", place.text) : place;
}

static Phrase clause_at(const char *source)
{
    return source ? phrase(" at %s", phrase_source(source).text) : (Phrase){0};
}

static Phrase phrase_collective(const BlockedCollective *collective)
{
    return phrase("%s%s", operation_names[collective->operation], phrase_position(collective).text);
}

/* Lists the members with this state, or those that agree with `like` if that is not NULL. */
static RankList list_members(const Hang *hang, const BlockedCollective *collective, MemberState state,
                             const CollectiveMember *like)
{
    RankList list = {0};
    FOR_EACH_MEMBER (each, hang, collective)
        if (like ? each->has_call && !members_disagree(each, like) : each->state == state)
            rank_list_add(&list, hang->ranks.items[each->rank].rank, hang->ranks.items[each->rank].rank);
    return list;
}

static Phrase phrase_members(const Hang *hang, const BlockedCollective *collective, MemberState state)
{
    RankList list = list_members(hang, collective, state, NULL);
    return phrase_ranks(&list);
}

/* "The traces end with ranks 0, 2 waiting in all_reduce (collective 1, on communicator 0) at train.py:40" */
static Phrase clause_waiting(const Hang *hang, const BlockedCollective *collective)
{
    const char *source = NULL;
    FOR_EACH_MEMBER (each, hang, collective)
        source = source || each->state != MEMBER_WAITS ? source : each->source;
    return phrase("The %s end with %s waiting in %s%s", hang->is_from_dumps ? "dumps" : "traces",
                  phrase_members(hang, collective, MEMBER_WAITS).text, phrase_collective(collective).text,
                  clause_at(source).text);
}

static Phrase sentence_last_event(const Hang *hang, const HangRank *rank)
{
    const LastEvent *event = &rank->last_event;
    const RankTimes *times = rank->times;
    if (times && times->exception.name && times->quiet_ns > 0 && times->exception.source)
        return phrase(" Rank %" PRId64 " was%s when it was interrupted.", rank->rank,
                      clause_at(times->exception.source).text);
    if (times && times->exception.name && times->quiet_ns == 0)
        return phrase(" Rank %" PRId64 " died of %s%s.", rank->rank, phrase_name(times->exception.name).text,
                      clause_at(times->exception.source).text);
    Phrase ending = !times || times->exit_code < 0 ? (Phrase){0}
                    : times->exit_code == 0        ? phrase(" It then finished normally.")
                                            : phrase(" It exited with status %" PRId64 ".", times->exit_code);
    if (event->words)
        return phrase(" Rank %" PRId64 " was last seen %s.", rank->rank, phrase_name(event->words).text);
    if (!event->name && !event->source)
        return ending;
    if (hang->is_from_dumps)
        return phrase(" The last collective of rank %" PRId64 " was %s%s.", rank->rank,
                      phrase_name(event->name).text, clause_at(event->source).text);
    return phrase(" Rank %" PRId64 " was last seen %s %s.%s", rank->rank, event->is_open ? "in" : "after",
                  phrase_place(event->name, event->source).text, ending.text);
}

/* Culprits that one finding names together. They have the same cause, and the first stands for them. */
typedef struct {
    const Hang *hang;
    const HangCulprit *first;
    const HangRank *rank;
    const BlockedCollective *collective;
    const CollectiveMember *own; /* the first culprit's part in that, or NULL */
    RankList ranks;
} CulpritGroup;

static Phrase phrase_call(const CollectiveMember *call, bool with_size)
{
    return with_size
               ? phrase("%s of %s bytes", operation_names[call->operation], phrase_count(call->bytes).text)
               : phrase("%s", operation_names[call->operation]);
}

static char *describe_mismatch(const CulpritGroup *group)
{
    const CollectiveMember *own = group->own, *other = own;
    FOR_EACH_MEMBER (each, group->hang, group->collective)
        other = other == own && members_disagree(each, own) ? each : other;
    RankList with_own = list_members(group->hang, group->collective, MEMBER_WAITS, own);
    RankList with_other = list_members(group->hang, group->collective, MEMBER_WAITS, other);
    bool with_size = own->operation == other->operation || operation_is_point_to_point(own->operation);
    return memory_format("The ranks disagree: %s entered %s%s where %s entered %s%s%s.",
                         phrase_ranks(&with_own).text, phrase_call(own, with_size).text,
                         clause_at(own->source).text, phrase_ranks(&with_other).text,
                         phrase_call(other, with_size).text, clause_at(other->source).text,
                         phrase_position(group->collective).text);
}

static char *describe_stuck(const CulpritGroup *group)
{
    const Hang *hang = group->hang;
    const RankTimes *times = group->rank->times;
    const CollectiveMember *own = group->own;
    Phrase start = phrase("The GPU of %s is stuck", phrase_ranks(&group->ranks).text);
    if (times && times->stuck_kernel.name)
        return memory_format(
            "%s: the kernel %s%s%s never finished. %s.", start.text,
            phrase_name(times->stuck_kernel.name).text, times->stuck_kernel.source ? ", launched" : "",
            times->stuck_kernel.source ? phrase("%s,", clause_at(times->stuck_kernel.source).text).text : "",
            clause_waiting(hang, group->collective).text);
    if (!own || own->state != MEMBER_WAITS)
        return memory_format("%s: its host still waits for it. %s.%s", start.text,
                             clause_waiting(hang, group->collective).text,
                             sentence_last_event(hang, group->rank).text);
    RankList finished = list_members(hang, group->collective, MEMBER_FINISHED, NULL);
    Phrase call = phrase("%s%s", phrase_collective(group->collective).text, clause_at(own->source).text);
    if (finished.count == 0)
        return memory_format("%s: rank %" PRId64 " has queued %s, but only its peers have begun it.",
                             start.text, group->rank->rank, call.text);
    return memory_format("%s: rank %" PRId64 " has not finished %s, which %s finished.", start.text,
                         group->rank->rank, call.text, phrase_ranks(&finished).text);
}

static char *describe_deadlock(const CulpritGroup *group)
{
    const Hang *hang = group->hang;
    const BlockedCollective *other = NULL;
    ARRAY_FOR_EACH (collective, &hang->collectives)
        FOR_EACH_MEMBER (each, hang, collective)
            if (!other && each->rank == group->first->rank && collective != group->collective)
                other = collective;
    return memory_format(
        "The ranks wait for one another, because they make their calls in different orders. Rank %" PRId64
        " waits in %s%s.%s",
        group->rank->rank, phrase_collective(group->collective).text, clause_at(group->first->source).text,
        other ? phrase(" %s, which needs that rank.", clause_waiting(hang, other).text).text : "");
}

static char *describe_unfinished(const Hang *hang, const BlockedCollective *collective)
{
    if (collective->is_certain)
        return memory_format("%s. All its members have entered it, and none has finished.",
                             clause_waiting(hang, collective).text);
    const HangRank *rank = &hang->ranks.items[hang->members.items[collective->first].rank];
    return memory_format("The GPUs stopped finishing work, although no rank lacks a collective that the "
                         "others made.%s The traces do not show which GPU is stuck.",
                         sentence_last_event(hang, rank).text);
}

static char *describe(const CulpritGroup *group)
{
    const Hang *hang = group->hang;
    switch (group->first->cause) {
    case HANG_MISMATCH:
        return describe_mismatch(group);
    case HANG_STUCK:
        return describe_stuck(group);
    case HANG_DEADLOCK:
        return describe_deadlock(group);
    case HANG_UNFINISHED:
        return describe_unfinished(hang, group->collective);
    case HANG_MISSING:
        return memory_format("There is no %s of %s, which %s. %s, which needs rank %" PRId64 ".",
                             hang->is_from_dumps ? "dump" : "trace", phrase_ranks(&group->ranks).text,
                             group->ranks.count == 1 ? "makes it a suspect" : "makes them suspects",
                             clause_waiting(hang, group->collective).text, group->rank->rank);
    default:
        return memory_format("%s, which %s never entered.%s", clause_waiting(hang, group->collective).text,
                             phrase_ranks(&group->ranks).text, sentence_last_event(hang, group->rank).text);
    }
}

static const char *advice_for_cause(const Hang *hang, HangCause cause, const BlockedCollective *collective)
{
    switch (cause) {
    case HANG_MISMATCH:
        return "Make every rank call the same collectives with the same sizes and types. Check that all "
               "ranks have the same number of batches, and look for a branch or a shape that depends on the "
               "rank or on its data.";
    case HANG_STUCK:
        return "Look in that rank's log for a CUDA error, and on its machine for an Xid error in dmesg. If "
               "it is always the "
               "same kernel, run that under compute-sanitizer. If it is always the same GPU, take it out of "
               "service.";
    case HANG_DEADLOCK:
        return "Make every rank call its collectives in the same order. Look for a call that only some ranks "
               "make, and for "
               "two ranks that both send first or both receive first.";
    case HANG_UNFINISHED:
        return hang->is_from_dumps
                   ? "Check the network and the GPUs of these ranks. With TORCH_NCCL_ENABLE_TIMING=1, the "
                     "next dumps show which GPU has not begun the collective."
               : collective->is_certain
                   ? "Check the network and the GPUs of these ranks. NCCL_DEBUG=WARN shows NCCL's own errors."
                   : "Let the job hang for two minutes before you stop it, or record with a shorter "
                     "--hang-after. The traces then show how far each GPU came.";
    case HANG_MISSING:
        return "If that file exists, pass it too. Otherwise look at the rank's log and its machine: a rank "
               "that has crashed or frozen leaves none.";
    default:
        return NULL;
    }
}

static const char *advice_for_group(const CulpritGroup *group)
{
    const RankTimes *times = group->rank->times;
    if (group->first->cause == HANG_NEVER_ENTERED && times && times->exception.name && times->quiet_ns == 0)
        return "Fix that exception, whose traceback is in the rank's log. The errors of the other ranks only "
               "follow from it.";
    return advice_for_cause(group->hang, group->first->cause, group->collective);
}

static Phrase sentence_reach(const CulpritGroup *group)
{
    int64_t waiting = group->first->waiting_ranks;
    bool all_are_named = waiting <= list_members(group->hang, group->collective, MEMBER_WAITS, NULL).count;
    return all_are_named ? (Phrase){0}
                         : phrase(" In all, %s wait for rank %" PRId64 ", directly or through others.",
                                  phrase_counted(waiting, "rank").text, group->rank->rank);
}

static void add_finding(JobContext *job, const Hang *hang, const HangCulprit *first, const HangCulprit *end,
                        bool is_last)
{
    CulpritGroup group = {hang,
                          first,
                          &hang->ranks.items[first->rank],
                          &hang->collectives.items[first->collective],
                          hang_member(hang, first->collective, first->rank),
                          .ranks = {0}};
    for (const HangCulprit *each = first; each < end; each++)
        if (each->collective == first->collective || first->cause == HANG_MISSING ||
            first->cause == HANG_STUCK)
            rank_list_add(&group.ranks, hang->ranks.items[each->rank].rank,
                          hang->ranks.items[each->rank].rank);
    bool has_more =
        group.ranks.count < end - first || (is_last && end < hang->culprits.items + hang->culprits.count);
    char *text = describe(&group);
    job_add_failure(job,
                    (JobFailure){group.rank->rank, first->source,
                                 memory_format("%s%s%s", text, sentence_reach(&group).text,
                                               has_more ? " --view hangs lists all the ranks at fault." : ""),
                                 advice_for_group(&group), .is_urgent = true});
    free(text);
}

/* A few ranks that stopped by themselves each get a finding, with their own line. */
static void test_job(JobContext *job)
{
    const Hang *hang = merged_hang(job->merged);
    const HangCulprit *first = hang->culprits.items, *last = first ? first + hang->culprits.count : NULL;
    for (int findings = 1; first < last && findings <= MOST_FINDINGS_OF_A_KIND; findings++) {
        const HangCulprit *end = first + 1;
        bool is_alone = hang->culprits.count <= MOST_FINDINGS_OF_A_KIND &&
                        (first->cause == HANG_STUCK || first->cause == HANG_NEVER_ENTERED);
        while (
            end < last && end->cause == first->cause &&
            (!is_alone || (end->collective == first->collective && text_equal(end->source, first->source))))
            end++;
        add_finding(job, hang, first, end, findings == MOST_FINDINGS_OF_A_KIND);
        first = end;
    }
    if (hang->unexplained == NONE)
        return;
    const BlockedCollective *collective = &hang->collectives.items[hang->unexplained];
    job_add_failure(job,
                    (JobFailure){UNKNOWN, NULL, describe_unfinished(hang, collective),
                                 advice_for_cause(hang, HANG_UNFINISHED, collective), .is_urgent = true});
}

const FindingDefinition hang_finding = {
    .tables = {VIEW_hangs, VIEW_threads},
    .test_job = test_job,
    .advice =
        "Every rank must make the same collectives in the same order. Find out why this rank took another "
        "branch, stalled or died.",
    .pytorch_advice =
        "Check that all ranks have the same number of batches. TORCH_DISTRIBUTED_DEBUG=DETAIL reports "
        "collectives that do not match.",
    .cpp_advice = "Check the result of every NCCL or MPI call. NCCL_DEBUG=WARN shows NCCL's own errors.",
};
