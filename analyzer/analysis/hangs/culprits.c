/* The rules that lead from the blocked collectives to the culprits:
 *
 * 1. If the members disagree on a collective, the minority is at fault.
 * 2. If one member has finished a symmetric collective, all had begun it. So one that still waits is stuck.
 * 3. Otherwise a member waits for those that are absent, and for those that still wait in an earlier
 * collective. The host runs ahead of the GPU, so a rank may have queued many collectives, and only its first
 * is running.
 * 4. A rank that others wait for, and that waits for nobody, is at fault.
 * 5. Ranks whose waits lead to no such rank wait in a circle. Those whose collective has the fewest of its
 * members in it are at fault.
 *
 * The graph has a node for each rank, and one for each collective, so that its edges do not grow with the
 * square of a group's size. */
#include "analysis/hangs/hang.h"

#include <stdlib.h>

typedef struct {
    ARRAY(uint32_t) waiters; /* the nodes that wait for this one */
    uint32_t awaited;        /* how many nodes it waits for */
    uint32_t visit;          /* the last search that reached it */

    uint32_t running; /* for a collective, how many ranks have it as their first */

    /* These are for a rank. */
    uint32_t head; /* the first collective that it waits in, or NONE */
    int64_t head_order;
    uint32_t holds_up; /* among the collectives that wait for it, the one that the most ranks run; or NONE */
    size_t held_weight;
    bool is_blamed;
} WaitNode;

typedef struct {
    Hang *hang;
    WaitNode *nodes; /* the ranks, and then the collectives */
    size_t node_count;
    uint32_t visit;
    ARRAY(uint32_t) queue;
} WaitSearch;

static uint32_t node_of(const WaitSearch *search, const BlockedCollective *collective)
{
    return search->hang->ranks.count + (collective - search->hang->collectives.items);
}

static void add_wait(WaitSearch *search, uint32_t waiter, uint32_t awaited)
{
    *array_push(&search->nodes[awaited].waiters) = waiter;
    search->nodes[waiter].awaited++;
}

static const char *last_line_of(const HangRank *rank)
{
    return rank->times && rank->times->exception.source ? rank->times->exception.source
                                                        : rank->last_event.source;
}

static void blame(WaitSearch *search, uint32_t rank, HangCause cause, uint32_t collective,
                  const CollectiveMember *call)
{
    const HangRank *culprit = &search->hang->ranks.items[rank];
    if (search->nodes[rank].is_blamed)
        return;
    search->nodes[rank].is_blamed = true;
    const char *source = cause == HANG_STUCK && culprit->times ? culprit->times->stuck_kernel.source : NULL;
    source = source ?: call && call->source ? call->source : last_line_of(culprit);
    *array_push(&search->hang->culprits) = (HangCulprit){rank, cause, collective, .source = source};
}

static void find_heads(WaitSearch *search)
{
    const Hang *hang = search->hang;
    ARRAY_FOR_EACH (collective, &hang->collectives) {
        FOR_EACH_MEMBER (each, hang, collective) {
            WaitNode *node = &search->nodes[each->rank];
            if (each->state == MEMBER_WAITS && (node->head == NONE || each->order < node->head_order)) {
                node->head = collective - hang->collectives.items;
                node->head_order = each->order;
            }
        }
    }
}

static bool is_held_back(const WaitSearch *search, const CollectiveMember *member)
{
    return member->state == MEMBER_WAITS && member->order > search->nodes[member->rank].head_order;
}

static bool has_stuck_kernel(const WaitSearch *search, const CollectiveMember *member)
{
    const RankTimes *times = search->hang->ranks.items[member->rank].times;
    return times && times->stuck_kernel.name;
}

/* What the members of one collective have done. */
typedef struct {
    size_t counts[MEMBER_FINISHED + 1], held_back, started;
    const CollectiveMember
        *usual; /* a member with the most common call, or NULL if none is more common than the rest */
    bool disagrees;
} MemberCounts;

/* The call that over half of the members made is found by Boyer and Moore's vote. */
static MemberCounts count_members(const WaitSearch *search, const BlockedCollective *collective)
{
    MemberCounts members = {0};
    int64_t lead = 0;
    FOR_EACH_MEMBER (each, search->hang, collective) {
        members.counts[each->state]++;
        members.held_back += is_held_back(search, each);
        members.started += each->state == MEMBER_WAITS && each->has_started;
        members.usual = lead == 0 && each->has_call ? each : members.usual;
        if (each->has_call)
            lead += members_disagree(each, members.usual) ? -1 : 1;
    }
    lead = 0;
    FOR_EACH_MEMBER (each, search->hang, collective) {
        bool differs = members.usual && members_disagree(each, members.usual);
        members.disagrees |= differs;
        lead += differs ? -1 : each->has_call;
    }
    members.usual = lead > 0 ? members.usual : NULL;
    return members;
}

/* An all-to-all may skip a peer, so it proves nothing about a rank that has only queued it. */
static bool is_stuck_in(const WaitSearch *search, const BlockedCollective *collective,
                        const MemberCounts *members, const CollectiveMember *each)
{
    if (each->state != MEMBER_WAITS || !collective->is_certain || collective->is_on_host)
        return false;
    bool is_first = !is_held_back(search, each), all_entered = members->counts[MEMBER_ABSENT] == 0;
    if (members->counts[MEMBER_FINISHED] > 0 && operation_is_symmetric(collective->operation))
        return all_entered && (is_first || collective->operation != OPERATION_ALL_TO_ALL);
    if (!is_first || !all_entered || members->held_back > 0 || members->counts[MEMBER_UNTRACED] > 0)
        return false;
    return members->counts[MEMBER_FINISHED] > 0 || (members->started > 0 && !each->has_started);
}

static void add_waits(WaitSearch *search, const BlockedCollective *collective)
{
    MemberCounts members = count_members(search, collective);
    uint32_t node = node_of(search, collective), index = collective - search->hang->collectives.items;
    size_t running = members.counts[MEMBER_WAITS] - members.held_back;
    size_t weight = 2 * running + !operation_is_point_to_point(collective->operation);
    search->nodes[node].running = running;
    bool is_mismatch = members.disagrees && members.held_back == 0;
    bool all_began = members.counts[MEMBER_FINISHED] > 0 && operation_is_symmetric(collective->operation);
    FOR_EACH_MEMBER (each, search->hang, collective) {
        bool is_odd =
            is_mismatch && each->has_call && (!members.usual || members_disagree(each, members.usual));
        bool is_stuck = !is_mismatch && (is_stuck_in(search, collective, &members, each) ||
                                         (each->state == MEMBER_WAITS && has_stuck_kernel(search, each)));
        if (is_odd || is_stuck)
            blame(search, each->rank, is_odd ? HANG_MISMATCH : HANG_STUCK, index, each);
        bool is_awaited = is_odd || is_stuck || each->state == MEMBER_ABSENT || is_held_back(search, each) ||
                          (each->state == MEMBER_UNTRACED && !all_began);
        WaitNode *rank = &search->nodes[each->rank];
        if (is_awaited)
            add_wait(search, node, each->rank);
        if (is_awaited && (rank->holds_up == NONE || weight > rank->held_weight)) {
            rank->holds_up = index;
            rank->held_weight = weight;
        }
    }
}

/* Adds the edges from the ranks that wait in a collective, if that itself waits for some rank. */
static void add_waiters(WaitSearch *search, const BlockedCollective *collective)
{
    uint32_t node = node_of(search, collective), awaited = search->nodes[node].awaited;
    FOR_EACH_MEMBER (each, search->hang, collective)
        if (each->state == MEMBER_WAITS && awaited > 0 && !is_held_back(search, each))
            add_wait(search, each->rank, node);
}

/* A rank whose first collective lacks nobody may still be held up by a later one, as after a receive that it
 * posted early. */
static void add_later_waiters(WaitSearch *search, const BlockedCollective *collective)
{
    bool lacks_member = false;
    FOR_EACH_MEMBER (each, search->hang, collective)
        lacks_member |= each->state == MEMBER_ABSENT || each->state == MEMBER_UNTRACED;
    FOR_EACH_MEMBER (each, search->hang, collective)
        if (lacks_member && is_held_back(search, each))
            add_wait(search, each->rank, node_of(search, collective));
}

/* Marks the nodes that wait for this one, directly or not, and counts the ranks among them. A culprit's own
 * waits explain nothing, so the search does not pass through another. */
static int64_t mark_waiting(WaitSearch *search, uint32_t start, bool passes_culprits)
{
    int64_t ranks = 0;
    search->queue.count = 0;
    *array_push(&search->queue) = start;
    search->nodes[start].visit = search->visit;
    for (size_t i = 0; i < search->queue.count; i++) {
        ARRAY_FOR_EACH (waiter, &search->nodes[search->queue.items[i]].waiters) {
            WaitNode *node = &search->nodes[*waiter];
            if (node->visit == search->visit || (node->is_blamed && !passes_culprits))
                continue;
            node->visit = search->visit;
            ranks += *waiter < search->hang->ranks.count;
            *array_push(&search->queue) = *waiter;
        }
    }
    return ranks;
}

static void blame_ranks_that_wait_for_nobody(WaitSearch *search)
{
    const Hang *hang = search->hang;
    for (uint32_t i = 0; i < hang->ranks.count; i++) {
        const WaitNode *node = &search->nodes[i];
        const RankTimes *times = hang->ranks.items[i].times;
        if (node->holds_up == NONE || node->awaited > 0)
            continue;
        if (times && (times->stuck_kernel.name || (times->waits_for_device && node->head == NONE)))
            blame(search, i, HANG_STUCK, node->holds_up, NULL);
        else if (node->head == NONE)
            blame(search, i, hang->ranks.items[i].is_traced ? HANG_NEVER_ENTERED : HANG_MISSING,
                  node->holds_up, NULL);
        else if (hang->collectives.items[node->head].is_certain)
            blame(search, i, HANG_UNFINISHED, node->head, hang_member(hang, node->head, i));
    }
}

/* Marks every node that is in no circle: first those that wait for a culprit, and then, one after another,
 * those that no unmarked node waits for. */
static void mark_all_but_circles(WaitSearch *search)
{
    search->visit++;
    ARRAY_FOR_EACH (culprit, &search->hang->culprits)
        mark_waiting(search, culprit->rank, false);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (WaitNode *node = search->nodes; node < search->nodes + search->node_count; node++) {
            bool is_awaited = false;
            ARRAY_FOR_EACH (waiter, &node->waiters)
                is_awaited |= search->nodes[*waiter].visit != search->visit;
            if (!is_awaited && node->visit != search->visit) {
                node->visit = search->visit;
                has_changed = true;
            }
        }
    }
}

/* How many more members the rank's collective lacks than it has. It is INT64_MIN for a rank in no circle. */
static int64_t members_lacking(const WaitSearch *search, uint32_t rank)
{
    const WaitNode *node = &search->nodes[rank];
    if (node->visit == search->visit || node->head == NONE)
        return INT64_MIN;
    const WaitNode *collective = &search->nodes[search->hang->ranks.count + node->head];
    return (int64_t)collective->awaited - collective->running;
}

static void blame_circles(WaitSearch *search)
{
    const Hang *hang = search->hang;
    mark_all_but_circles(search);
    int64_t most = INT64_MIN;
    for (uint32_t i = 0; i < hang->ranks.count; i++)
        most = value_max(most, members_lacking(search, i));
    for (uint32_t i = 0; i < hang->ranks.count && most != INT64_MIN; i++)
        if (members_lacking(search, i) == most)
            blame(search, i, HANG_DEADLOCK, search->nodes[i].head,
                  hang_member(hang, search->nodes[i].head, i));
}

/* The ranks write their dumps at slightly different times. So one may seem to be stuck in a collective that
 * was about to finish, but then nobody waits for it. */
static void count_waiting_ranks(WaitSearch *search)
{
    Hang *hang = search->hang;
    size_t kept = 0;
    bool holds_any_up = false;
    ARRAY_FOR_EACH (culprit, &hang->culprits) {
        search->visit++;
        culprit->waiting_ranks = mark_waiting(
            search, culprit->rank, culprit->cause == HANG_MISMATCH || culprit->cause == HANG_DEADLOCK);
        holds_any_up |= culprit->waiting_ranks > 0;
    }
    ARRAY_FOR_EACH (culprit, &hang->culprits)
        if (holds_any_up || culprit->cause != HANG_STUCK || !hang->is_from_dumps)
            hang->culprits.items[kept++] = *culprit;
    hang->culprits.count = kept;
}

static int by_cause(const void *left, const void *right, void *context)
{
    const HangCulprit *a = left, *b = right;
    const HangRank *ranks = ((const Hang *)context)->ranks.items;
    if (a->cause != b->cause)
        return (int)a->cause - (int)b->cause;
    return value_order(&ranks[a->rank].rank, &ranks[b->rank].rank);
}

void hang_find_culprits(Hang *hang)
{
    WaitSearch search = {hang, .node_count = hang->ranks.count + hang->collectives.count};
    search.nodes = memory_new(search.node_count, sizeof *search.nodes);
    for (size_t i = 0; i < search.node_count; i++)
        search.nodes[i] = (WaitNode){.head = NONE, .head_order = INT64_MAX, .holds_up = NONE};
    find_heads(&search);
    ARRAY_FOR_EACH (collective, &hang->collectives) {
        add_waits(&search, collective);
        add_waiters(&search, collective);
        add_later_waiters(&search, collective);
    }
    blame_ranks_that_wait_for_nobody(&search);
    blame_circles(&search);
    for (size_t i = 0; i < hang->ranks.count && hang->culprits.count == 0 && hang->unexplained == NONE; i++)
        hang->unexplained = search.nodes[i].head;
    count_waiting_ranks(&search);
    if (hang->culprits.count > 0)
        qsort_r(hang->culprits.items, hang->culprits.count, sizeof(HangCulprit), by_cause, hang);
    for (size_t i = 0; i < search.node_count; i++)
        array_free(&search.nodes[i].waiters);
    array_free(&search.queue);
    free(search.nodes);
}
