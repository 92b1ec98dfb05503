/* Sets aside the calls that have the same key but may not be one collective, so that no rank is blamed on a
 * guess. For example, the first send or receive of each of three pipeline stages has the same position. If
 * the traces name no peers, nothing says which two of the three belong together. */
#include "analysis/ranks/matching.h"

#include <inttypes.h>

const char *match_doubt_words(MatchDoubt doubt)
{
    static const char *const words[DOUBT_COUNT] = {
        [DOUBT_ALONE] = "no other trace has them",
        [DOUBT_DISAGREES] = "the ranks made different operations",
        [DOUBT_UNTIMED] = "a rank has no times for them",
        [DOUBT_NO_PEER] = "the traces do not name their peers",
        [DOUBT_NO_GROUP] = "the traces do not tell their groups apart",
        [DOUBT_NOT_SIMULTANEOUS] = "the calls at the same position did not run at the same time"};
    return words[doubt];
}

/* What the whole job shows about a call that names neither its group nor its peer. */
typedef struct {
    bool is_pair;      /* It has two members, so every call is between those two. */
    bool has_messages; /* It sends and receives, so its ranks may be stages that have groups of their own. */
} JobShape;

static JobShape shape_of(const Matching *matching)
{
    JobShape shape = {.is_pair = matching->members.count == 2 && matching_job_size(matching) <= 2};
    ARRAY_FOR_EACH (collective, &matching->collectives)
        shape.has_messages |= collective->operation == OPERATION_SEND_RECV;
    return shape;
}

static MatchDoubt doubt_about_message(const Matching *matching, const JobCollective *message, JobShape shape)
{
    if (!shape.is_pair && message->group_size != 2 && message->id == UNKNOWN)
        return DOUBT_NO_PEER;
    if (message->count > 2)
        return message->group_size == 2 ? DOUBT_NO_GROUP : DOUBT_NO_PEER;
    const Participant *ends = matching->participants + message->first;
    bool same_end = message->count == 2 && ends[0].operation == ends[1].operation;
    return same_end && ends[0].operation != OPERATION_SEND_RECV ? DOUBT_NO_PEER : DOUBT_NONE;
}

static MatchDoubt doubt_about_collective(const JobCollective *collective, JobShape shape)
{
    if (collective->group_size != UNKNOWN && (int64_t)collective->count > collective->group_size)
        return DOUBT_NO_GROUP;
    if (collective->has_group || collective->id != UNKNOWN || shape.is_pair ||
        collective->group_size == (int64_t)collective->count)
        return DOUBT_NONE;
    /* A kernel that does not show its operation may be a send. */
    return shape.has_messages || collective->operation == OPERATION_OTHER ? DOUBT_NO_GROUP : DOUBT_NONE;
}

static MatchDoubt doubt_about(const Matching *matching, const JobCollective *collective, JobShape shape)
{
    MatchDoubt doubt = collective->operation == OPERATION_SEND_RECV
                           ? doubt_about_message(matching, collective, shape)
                           : doubt_about_collective(collective, shape);
    if (doubt != DOUBT_NONE && matching->members.count > 1)
        return doubt;
    return collective->count < 2                   ? DOUBT_ALONE
           : !collective->agrees                   ? DOUBT_DISAGREES
           : collective->timed < collective->count ? DOUBT_UNTIMED
                                                   : DOUBT_NONE;
}

void matching_find_doubts(Matching *matching)
{
    JobShape shape = shape_of(matching);
    ARRAY_FOR_EACH (collective, &matching->collectives)
        collective->doubt = doubt_about(matching, collective, shape);
}

/* Recordings begin and end at slightly different calls, so a few unmatched ones are normal. The sentence is
 * given only if they take a tenth of the time of all calls. */
char *matching_describe_doubts(const Matching *matching)
{
    int64_t calls[DOUBT_COUNT] = {0}, times_ns[DOUBT_COUNT] = {0}, all_calls = 0, all_ns = 0;
    for (const JobCollective *collective = matching->collectives.items;
         collective && collective < matching->collectives.items + matching->sampled_count; collective++) {
        FOR_EACH_PARTICIPANT (each, matching, collective) {
            calls[collective->doubt]++;
            times_ns[collective->doubt] =
                value_add(times_ns[collective->doubt], each->end_ns - each->start_ns);
            all_calls++;
            all_ns = value_add(all_ns, each->end_ns - each->start_ns);
        }
    }
    MatchDoubt worst = DOUBT_ALONE;
    for (MatchDoubt doubt = worst; doubt < DOUBT_COUNT; doubt++)
        worst = times_ns[doubt] > times_ns[worst] ? doubt : worst;
    if (matching->members.count < 2 || all_ns - times_ns[DOUBT_NONE] <= all_ns / 10)
        return NULL;
    int64_t unmatched = all_calls - calls[DOUBT_NONE];
    return memory_format(
        "%" PRId64 " of the %" PRId64 " calls that communicate cannot be matched across ranks, %s"
        "because %s. Their waiting is not known, and makes no rank a straggler.",
        unmatched, all_calls, calls[worst] < unmatched ? "mostly " : "", match_doubt_words(worst));
}
