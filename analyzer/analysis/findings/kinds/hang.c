/* The traces end while some ranks wait in a collective that cannot finish. A trace that ends in the middle of
 * a collective usually means only that the job was stopped. It is a hang if no rank has left the collective,
 * and either a member of the communicator never entered it, or the ranks entered different operations. */
#include "analysis/findings/job.h"
#include "analysis/findings/wording.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    int64_t rank;       /* the lowest rank at fault */
    char *evidence;     /* NULL if there is no hang */
    const char *source; /* where that rank was last seen, or NULL */
    bool waits_itself;  /* that rank is stuck in another collective, so it may only pass the hang on */
} Hang;

static bool is_unfinished(const Matching *matching, const JobCollective *collective)
{
    bool cut_off = false;
    FOR_EACH_PARTICIPANT (each, matching, collective)
        cut_off |= matching_rank_of(matching, each)->cut_off;
    /* If the traces do not say who belongs to it, nobody can be called absent. */
    bool is_known = collective->doubt != DOUBT_NO_PEER && collective->doubt != DOUBT_NO_GROUP;
    return collective->timed == 0 && cut_off && is_known;
}

static Phrase step_clause(const JobCollective *collective)
{
    if (collective->step == UNKNOWN)
        return (Phrase){0};
    if (collective->round == 0)
        return phrase(" of step %" PRId64, collective->step);
    return phrase(" of step %" PRId64 " after %s of the step numbers", collective->step,
                  phrase_counted(collective->round, "restart").text);
}

/* "all_reduce (collective 1 of step 3, on communicator 0)" */
static Phrase collective_phrase(const JobCollective *collective)
{
    Phrase communicator = *collective->communicator
                              ? phrase(", on communicator %s", phrase_name(collective->communicator).text)
                              : (Phrase){0};
    return phrase("%s (collective %" PRId64 "%s%s)", operation_names[collective->operation],
                  value_add(collective->position, 1), step_clause(collective).text, communicator.text);
}

static RankList ranks_that_entered(const Matching *matching, const JobCollective *collective,
                                   Operation operation)
{
    RankList list = {0};
    int64_t last = UNKNOWN;
    FOR_EACH_PARTICIPANT (each, matching, collective) {
        int64_t rank = matching_rank_of(matching, each)->rank;
        if (each->operation == operation && rank != last) {
            rank_list_add(&list, rank, rank);
            last = rank;
        }
    }
    return list;
}

/* This compares the first two operations that differ, and blames the one that fewer ranks entered. */
static Hang describe_disagreement(const Matching *matching, const JobCollective *collective)
{
    const Participant *first = matching->participants + collective->first, *other = first;
    while (other->operation == first->operation)
        other++;
    RankList with_first = ranks_that_entered(matching, collective, first->operation);
    RankList with_other = ranks_that_entered(matching, collective, other->operation);
    return (Hang){matching_rank_of(matching, with_other.count <= with_first.count ? other : first)->rank,
                  memory_format("The ranks disagree: %s entered %s where %s entered %s.",
                                phrase_ranks(&with_other).text, operation_names[other->operation],
                                phrase_ranks(&with_first).text, collective_phrase(collective).text),
                  NULL, false};
}

static Phrase sentence_last_event(const RankTimes *rank)
{
    const LastEvent *event = &rank->last_event;
    if (event->words)
        return phrase(" Rank %" PRId64 " was last seen %s.", rank->rank, phrase_name(event->words).text);
    if (!event->name && !event->source)
        return (Phrase){0};
    return phrase(" Rank %" PRId64 " was last seen %s %s.", rank->rank, event->is_open ? "in" : "after",
                  phrase_place(event->name, event->source).text);
}

/* Returns, for each of Matching.ranks, whether it ends inside a collective that no rank has finished. The
 * caller frees the result. */
static bool *find_waiting_ranks(const Matching *matching)
{
    bool *waits = memory_zeroed(matching->ranks.count, sizeof *waits);
    ARRAY_FOR_EACH (collective, &matching->collectives)
        if (is_unfinished(matching, collective))
            FOR_EACH_PARTICIPANT (each, matching, collective)
                waits[matching->members.items[each->member].rank] |=
                    matching_rank_of(matching, each)->last_event.is_open;
    return waits;
}

/* `is_member` says, for each of Matching.ranks, whether it belongs to the communicator. */
static Hang describe_absence(const Matching *matching, const JobCollective *collective,
                             const bool is_member[], const bool waits[])
{
    RankList present = {0}, absent = {0};
    const RankTimes *first_absent = NULL;
    size_t next = collective->first, end = collective->first + collective->count;
    for (uint32_t i = 0; i < matching->ranks.count; i++) {
        const RankTimes *rank = &matching->ranks.items[i];
        size_t before = next;
        while (next < end && matching_rank_of(matching, &matching->participants[next]) == rank)
            next++;
        bool entered = next > before;
        if (entered || is_member[i])
            rank_list_add(entered ? &present : &absent, rank->rank, rank->rank);
        if (!entered && is_member[i] &&
            (!first_absent || (waits[first_absent - matching->ranks.items] && !waits[i])))
            first_absent = rank;
    }
    if (!first_absent)
        return (Hang){0};
    return (Hang){first_absent->rank,
                  memory_format("The traces end with %s waiting in %s, which %s never entered.%s",
                                phrase_ranks(&present).text, collective_phrase(collective).text,
                                phrase_ranks(&absent).text, sentence_last_event(first_absent).text),
                  first_absent->last_event.source, waits[first_absent - matching->ranks.items]};
}

/* A rank belongs to a communicator if it took part in any of its collectives, or if the communicator is as
 * large as the job. */
static void find_members(const Matching *matching, const JobCollective collectives[], size_t count,
                         int64_t group_size, bool is_member[])
{
    memset(is_member, group_size == matching_job_size(matching), matching->ranks.count);
    for (const JobCollective *collective = collectives; collective < collectives + count; collective++)
        FOR_EACH_PARTICIPANT (each, matching, collective)
            is_member[matching->members.items[each->member].rank] = true;
}

/* Finds the first collective that cannot finish, among those of one communicator. */
static Hang find_hang(const Matching *matching, const JobCollective collectives[], size_t count,
                      const bool waits[])
{
    const JobCollective *collective = collectives, *end = collectives + count;
    while (collective < end && !is_unfinished(matching, collective))
        collective++;
    Hang hang = {0};
    if (collective == end)
        return hang;
    bool *is_member = memory_new(matching->ranks.count, sizeof *is_member);
    find_members(matching, collectives, count, collective->group_size, is_member);
    for (; collective < end && !hang.evidence; collective++) {
        if (!is_unfinished(matching, collective))
            continue;
        if (!collective->agrees)
            hang = describe_disagreement(matching, collective);
        else if (collective->group_size != (int64_t)collective->count)
            hang = describe_absence(matching, collective, is_member, waits);
    }
    free(is_member);
    return hang;
}

/* Sorts by communicator, and then in the order in which the ranks made the collectives. */
static int compare_collectives(const void *left, const void *right)
{
    const JobCollective *a = left, *b = right;
    int order = text_order(a->communicator, b->communicator);
    order = order != 0 ? order : (a->group > b->group) - (a->group < b->group);
    if (order != 0 || a->round != b->round)
        return order != 0 ? order : a->round < b->round ? -1 : 1;
    return a->step != b->step ? value_order(&a->step, &b->step) : value_order(&a->position, &b->position);
}

static bool any_is_unfinished(const Matching *matching)
{
    ARRAY_FOR_EACH (collective, &matching->collectives)
        if (is_unfinished(matching, collective))
            return true;
    return false;
}

typedef ARRAY(Hang) Hangs;

/* A rank that stops holds up its neighbors, and they hold up theirs. Only the first is at fault, and it is
 * named once. If all of them wait, they wait for one another, and each is named. */
static void report_causes(JobContext *job, const Hangs *hangs)
{
    bool has_cause = false;
    ARRAY_FOR_EACH (hang, hangs)
        has_cause |= !hang->waits_itself;
    IdMap named = {0};
    ARRAY_FOR_EACH (hang, hangs) {
        if ((has_cause && hang->waits_itself) || id_map_get(&named, hang->rank, 0) != NONE ||
            named.count == MOST_FINDINGS_OF_A_KIND) {
            free(hang->evidence);
            continue;
        }
        *id_map_at(&named, hang->rank, 0) = 0;
        job_add_finding(job, hang->rank, UNKNOWN, hang->source, hang->evidence);
    }
    id_map_free(&named);
}

static void test_job(JobContext *job)
{
    const Matching *matching = job->matching;
    if (matching->ranks.count < 2 || !any_is_unfinished(matching))
        return;
    size_t count = matching->collectives.count;
    JobCollective *sorted = memory_new(count, sizeof *sorted);
    memcpy(sorted, matching->collectives.items, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_collectives);
    bool *waits = find_waiting_ranks(matching);
    Hangs hangs = {0};
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sorted[end].group == sorted[first].group)
            end++;
        Hang hang = find_hang(matching, sorted + first, end - first, waits);
        if (hang.evidence)
            *array_push(&hangs) = hang;
    }
    report_causes(job, &hangs);
    array_free(&hangs);
    free(waits);
    free(sorted);
}

const FindingDefinition hang_finding = {
    .test_job = test_job,
    .advice =
        "Every rank must make the same collectives in the same order. Find out why this rank took another "
        "branch, stalled or died.",
    .pytorch_advice =
        "Check that all ranks have the same number of batches. TORCH_DISTRIBUTED_DEBUG=DETAIL reports "
        "collectives that do not match.",
    .cpp_advice = "Check the result of every NCCL or MPI call. NCCL_DEBUG=WARN shows NCCL's own errors.",
};
