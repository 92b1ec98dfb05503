/* Finds the members that the others keep waiting for.
 *
 * Being last at a collective does not show who is at fault. If rank 1 is slow, rank 0 waits for it in their
 * tensor group, and then both are late for their data-parallel groups. But ranks that keep in step all take
 * the same time, so the slow one is the one that waits least. Suppose that four ranks spend these
 * milliseconds in collectives while they compute nothing:
 *
 *                  rank 0   rank 1   rank 2   rank 3     median
 *     step 1           40       41       40        1         40
 *     step 2            4        1        4        4          4
 *     step 3            4        1        4        4          4
 *
 * A member's lead in a step is the median minus its own time. The first step is left out, because ranks start
 * at different times, as rank 3 did. Rank 1 leads by 3 in the others, so it is 3 ms late in each step.
 *
 * Only a pattern counts. A member's best and worst steps are cut down to the next ones, it may not trail much
 * in the other steps, and it must stand out from the spread of its role. Its lateness is no more than matched
 * calls show, since a part of its extra time may fall into a pipeline's bubble. */
#include "analysis/ranks/matching.h"

#include <math.h>
#include <stdlib.h>

enum {
    LEAD_TO_TRAIL_RATIO = 3,
    LEAD_TO_SPREAD_RATIO = 5, /* For normal noise, that is 3.4 standard deviations. */
    MOST_UNMATCHED_DIVISOR = 10
};

/* One member's collectives in one step. A trace without steps is one step. */
typedef struct {
    uint32_t role, round;
    int64_t step;
    uint32_t member;
    int64_t exposed_ns;
    int64_t late_ns; /* how long after the first member it reached its matched collectives, in total */
    int64_t lead_ns;
} MemberStep;

typedef ARRAY(MemberStep) MemberSteps;

/* A trace with at most one step has no first step to leave out. Instead, it leaves out the first collective
 * of each communicator if the rank that was last there had begun late. Without steps that cannot be seen, so
 * those collectives are always left out, and so is the one with the longest wait. */
typedef struct {
    const JobCollective **firsts; /* for each group */
    const JobCollective *longest;
} StartUp;

static int64_t longest_wait_ns(const Matching *matching, const JobCollective *collective)
{
    int64_t longest_ns = 0;
    FOR_EACH_PARTICIPANT (each, matching, collective)
        longest_ns = value_max(longest_ns, each->wait_ns);
    return longest_ns;
}

static StartUp find_start_up(const Matching *matching)
{
    StartUp start_up = {.firsts = memory_zeroed(matching->group_count, sizeof(JobCollective *))};
    ARRAY_FOR_EACH (collective, &matching->collectives) {
        const JobCollective **first = &start_up.firsts[collective->group];
        if (collective->matched && matching_in_window(matching, collective) &&
            (!*first || collective->position < (*first)->position))
            *first = collective;
    }
    ARRAY_FOR_EACH (collective, &matching->collectives)
        if (collective->step == UNKNOWN && collective != start_up.firsts[collective->group] &&
            (!start_up.longest || collective->wait_ns > start_up.longest->wait_ns))
            start_up.longest = collective;
    return start_up;
}

/* Whether the ranks' first steps begin at least half as far apart as the ranks reach this collective. */
static bool began_apart(const Matching *matching, const JobCollective *collective)
{
    int64_t first_ns = INT64_MAX, last_ns = UNKNOWN;
    FOR_EACH_PARTICIPANT (each, matching, collective) {
        const RankTimes *rank = matching_rank_of(matching, each);
        if (rank->start_ns == UNKNOWN || rank->clock_offset_ns == UNKNOWN)
            return false;
        first_ns = value_min(first_ns, rank->start_ns - rank->clock_offset_ns);
        last_ns = value_max(last_ns, rank->start_ns - rank->clock_offset_ns);
    }
    return last_ns / 2 - first_ns / 2 > longest_wait_ns(matching, collective) / 4;
}

static bool is_start_up(const Matching *matching, const StartUp *start_up, const JobCollective *collective)
{
    int64_t steps = matching_rank_of(matching, &matching->participants[collective->first])->steps;
    bool is_first = collective == start_up->firsts[collective->group];
    return steps <= 0 ? is_first || collective == start_up->longest
                      : steps == 1 && is_first && began_apart(matching, collective);
}

static void add_collective(const Matching *matching, const JobCollective *collective, MemberSteps *steps,
                           IdMap *index)
{
    int64_t longest_ns = longest_wait_ns(matching, collective);
    FOR_EACH_PARTICIPANT (each, matching, collective) {
        uint32_t *known =
            id_map_at(index, (uint64_t)each->member << 32 | collective->round, collective->step);
        if (*known >= steps->count) {
            *known = steps->count;
            *array_push(steps) = (MemberStep){.role = matching->members.items[each->member].role,
                                              .round = collective->round,
                                              .step = collective->step,
                                              .member = each->member};
        }
        MemberStep *step = &steps->items[*known];
        step->exposed_ns = value_add(step->exposed_ns, each->exposed_ns);
        step->late_ns = value_add(step->late_ns, longest_ns - each->wait_ns);
    }
}

static MemberSteps list_member_steps(const Matching *matching)
{
    StartUp start_up = find_start_up(matching);
    MemberSteps steps = {0};
    IdMap index = {0};
    ARRAY_FOR_EACH (collective, &matching->collectives)
        if (matching_in_window(matching, collective) && !is_start_up(matching, &start_up, collective))
            add_collective(matching, collective, &steps, &index);
    id_map_free(&index);
    free((void *)start_up.firsts);
    return steps;
}

static int order_of_steps(const MemberStep *a, const MemberStep *b)
{
    if (a->role != b->role)
        return a->role < b->role ? -1 : 1;
    return a->round != b->round ? (a->round > b->round) - (a->round < b->round)
                                : value_order(&a->step, &b->step);
}

static int compare_by_step(const void *left, const void *right)
{
    const MemberStep *a = left, *b = right;
    int order = order_of_steps(a, b);
    return order != 0 ? order : value_order(&a->exposed_ns, &b->exposed_ns);
}

static int compare_by_member(const void *left, const void *right)
{
    const MemberStep *a = left, *b = right;
    return a->member != b->member ? (a->member > b->member) - (a->member < b->member)
                                  : value_order(&a->lead_ns, &b->lead_ns);
}

/* `step` has one step of the members of one role, sorted by time. Of two members, each is compared with the
 * other. */
static void measure_leads(MemberStep step[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        step[i].lead_ns = step[count == 2 ? 1 - i : count / 2].exposed_ns - step[i].exposed_ns;
}

/* Whether this is the first step in which one of these members takes part. `seen` is updated. */
static bool is_first_for_any(const MemberStep step[], size_t count, bool seen[])
{
    bool is_first = false;
    for (size_t i = 0; i < count; i++) {
        is_first |= !seen[step[i].member];
        seen[step[i].member] = true;
    }
    return is_first;
}

/* Keeps only the steps that are judged, and gives them their leads. */
static void compare_steps(const Matching *matching, MemberSteps *steps)
{
    qsort(steps->items, steps->count, sizeof *steps->items, compare_by_step);
    bool *seen = memory_zeroed(matching->members.count, sizeof *seen);
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < steps->count; first = end) {
        MemberStep *step = steps->items + first;
        while (end < steps->count && order_of_steps(step, &steps->items[end]) == 0)
            end++;
        bool has_later_steps = matching->ranks.items[matching->members.items[step->member].rank].steps > 1;
        if ((is_first_for_any(step, end - first, seen) && has_later_steps) || end - first < 2)
            continue;
        measure_leads(step, end - first);
        memmove(steps->items + kept, step, (end - first) * sizeof *step);
        kept += end - first;
    }
    steps->count = kept;
    free(seen);
}

typedef struct {
    double lead_ns, late_ns; /* means over the member's steps */
    bool is_judged, is_steady;
} Lead;

/* `steps` are those of one member, sorted by their leads. */
static Lead mean_lead(const MemberStep steps[], size_t count)
{
    double ahead_ns = 0, behind_ns = 0, late_ns = 0;
    size_t lowest = count > 2, highest = count - 1 - (count > 1);
    for (size_t i = 0; i < count; i++) {
        double lead_ns = steps[value_min(value_max(i, lowest), highest)].lead_ns;
        *(lead_ns > 0 ? &ahead_ns : &behind_ns) += fabs(lead_ns);
        late_ns += steps[i].late_ns;
    }
    return (Lead){(ahead_ns - behind_ns) / count, late_ns / count, true,
                  ahead_ns >= LEAD_TO_TRAIL_RATIO * behind_ns};
}

static Lead *find_leads(const Matching *matching)
{
    Lead *leads = memory_zeroed(matching->members.count, sizeof *leads);
    MemberSteps steps = list_member_steps(matching);
    if (steps.count == 0)
        return leads;
    compare_steps(matching, &steps);
    qsort(steps.items, steps.count, sizeof *steps.items, compare_by_member);
    for (size_t first = 0, end = 0; first < steps.count; first = end) {
        while (end < steps.count && steps.items[end].member == steps.items[first].member)
            end++;
        leads[steps.items[first].member] = mean_lead(steps.items + first, end - first);
    }
    array_free(&steps);
    return leads;
}

/* For each role, the size of a lead that half of its members do not exceed. It is 0 for a role of two, whose
 * leads mirror each other. The caller frees the result. */
static int64_t *find_spreads(const Matching *matching, const Lead leads[])
{
    size_t count = matching->members.count;
    typedef ARRAY(int64_t) Sizes;
    Sizes *sizes = memory_zeroed(count, sizeof *sizes);
    for (size_t i = 0; i < count; i++)
        if (leads[i].is_judged)
            *array_push(&sizes[matching->members.items[i].role]) =
                fmin(fabs(leads[i].lead_ns), USABLE_TIME_NS);
    int64_t *spreads_ns = memory_zeroed(count, sizeof *spreads_ns);
    for (size_t role = 0; role < count; role++) {
        if (sizes[role].count > 2) {
            qsort(sizes[role].items, sizes[role].count, sizeof(int64_t), value_order);
            spreads_ns[role] = sizes[role].items[(sizes[role].count - 1) / 2];
        }
        array_free(&sizes[role]);
    }
    free(sizes);
    return spreads_ns;
}

/* The first stage of a pipeline never waits for an input, and a stage that has finished need not wait at all.
 * So a stage is late only as far as it has more to do than the others. */
static int64_t stage_lateness_ns(const Matching *matching, const Member *stage, int64_t lead_ns)
{
    if (stage->unmatched_ns >
        lead_ns / MOST_UNMATCHED_DIVISOR * value_max(matching->ranks.items[stage->rank].steps, 1))
        return 0;
    PhaseTimes usual = matching_usual_phases(matching, stage);
    return value_min(lead_ns, phase_times_excess_ns(&stage->phases, &usual));
}

void matching_find_lateness(Matching *matching)
{
    Lead *leads = find_leads(matching);
    int64_t *spreads_ns = find_spreads(matching, leads);
    for (size_t i = 0; i < matching->members.count; i++) {
        Member *member = &matching->members.items[i];
        if (!leads[i].is_steady ||
            leads[i].lead_ns <= LEAD_TO_SPREAD_RATIO * (double)spreads_ns[member->role])
            continue;
        int64_t lead_ns = llround(fmin(fmin(leads[i].lead_ns, leads[i].late_ns), USABLE_TIME_NS));
        member->lateness_ns = member->is_stage ? stage_lateness_ns(matching, member, lead_ns) : lead_ns;
    }
    free(spreads_ns);
    free(leads);
}
