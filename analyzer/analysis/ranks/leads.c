#include "analysis/ranks/leads.h"

#include <stdlib.h>

enum {
    MOST_SLICES = 8
};

/* The collectives of one communicator. Its sends and receives have positions of their own, and so are
 * another. */
typedef struct {
    int64_t first_position, last_position, calls, exposed_ns;
    bool is_mpi;
} GroupExtent;

static size_t extent_index(const JobCollective *collective)
{
    return 2 * (size_t)collective->group + (collective->operation == OPERATION_SEND_RECV);
}

/* The caller frees the result. */
static GroupExtent *measure_groups(const Matching *matching)
{
    GroupExtent *extents = memory_zeroed(2 * (size_t)matching->group_count, sizeof *extents);
    ARRAY_FOR_EACH (collective, &matching->collectives) {
        if (!matching_in_window(matching, collective))
            continue;
        GroupExtent *extent = &extents[extent_index(collective)];
        extent->is_mpi = matching->participants[collective->first].is_mpi;
        if (extent->calls++ == 0)
            extent->first_position = extent->last_position = collective->position;
        extent->first_position = value_min(extent->first_position, collective->position);
        extent->last_position = value_max(extent->last_position, collective->position);
        if (extent->calls > 1)
            extent->exposed_ns =
                value_add(extent->exposed_ns, matching->participants[collective->first].exposed_ns +
                                                  collective->wait_ns / collective->count);
    }
    return extents;
}

/* Each slice needs a call of the communicator that takes the most time. */
static int64_t count_slices(const Matching *matching, const GroupExtent extents[])
{
    const GroupExtent *longest = extents;
    for (size_t i = 0; i < 2 * (size_t)matching->group_count; i++)
        longest = extents[i].exposed_ns > longest->exposed_ns ? &extents[i] : longest;
    return value_min(value_max(longest->calls, 1), MOST_SLICES);
}

/* Groups of MPI ranks may run apart, and meet only every few steps. A rank that is late for a meeting is no
 * later than the others in the steps between, so those count as one. */
static int64_t steps_between_meetings(const Matching *matching, const GroupExtent extents[])
{
    int64_t longest_ns = 0, fewest = INT64_MAX,
            steps = matching->ranks.count > 0 ? matching->ranks.items[0].steps : 0;
    for (size_t i = 0; i < 2 * (size_t)matching->group_count; i++)
        longest_ns = value_max(longest_ns, extents[i].exposed_ns);
    for (size_t i = 0; i < 2 * (size_t)matching->group_count; i++)
        if (extents[i].is_mpi && extents[i].calls > 2 && extents[i].exposed_ns > longest_ns / 4)
            fewest = value_min(fewest, extents[i].calls);
    return value_max(steps / matching_scale(matching, fewest), 1);
}

static int64_t slice_of(const JobCollective *collective, const GroupExtent *extent, int64_t slices)
{
    double first = extent->first_position;
    return value_min((collective->position - first) * slices / (extent->last_position - first + 1),
                     slices - 1);
}

static int64_t longest_wait_ns(const Matching *matching, const JobCollective *collective)
{
    int64_t longest_ns = 0;
    FOR_EACH_PARTICIPANT (each, matching, collective)
        longest_ns = value_max(longest_ns, each->wait_ns);
    return longest_ns;
}

/* Whether the ranks begin this collective's step at least half as far apart as they reach the collective. The
 * step must be the first of a cycle. */
static bool began_apart(const Matching *matching, const JobCollective *collective)
{
    int64_t first_ns = INT64_MAX, last_ns = UNKNOWN;
    FOR_EACH_PARTICIPANT (each, matching, collective) {
        const RankTimes *rank = matching_rank_of(matching, each);
        int64_t start_ns = rank->steps == 1 ? rank->start_ns : each->cycle_start_ns;
        if (start_ns == UNKNOWN || rank->clock_offset_ns == UNKNOWN)
            return false;
        first_ns = value_min(first_ns, start_ns - rank->clock_offset_ns);
        last_ns = value_max(last_ns, start_ns - rank->clock_offset_ns);
    }
    return last_ns / 2 - first_ns / 2 > longest_wait_ns(matching, collective) / 4;
}

static bool begins_cycle(const Matching *matching, const JobCollective *collective)
{
    FOR_EACH_PARTICIPANT (each, matching, collective)
        if (each->cycle_start_ns != UNKNOWN)
            return true;
    return false;
}

/* Whether any step is not the first of its cycle. */
static bool has_later_steps(const Matching *matching)
{
    ARRAY_FOR_EACH (collective, &matching->collectives)
        if (collective->step != UNKNOWN && !begins_cycle(matching, collective))
            return true;
    return false;
}

/* A cycle of one step has no later step to judge by. So it leaves out each communicator's first collective,
 * if the ranks began the step apart. */
static bool is_late_start(const Matching *matching, const JobCollective *collective,
                          const GroupExtent *extent, const Leads *leads)
{
    bool is_only_step = !leads->has_later_steps ||
                        matching_rank_of(matching, &matching->participants[collective->first])->steps == 1;
    return is_only_step && collective->position == extent->first_position &&
           began_apart(matching, collective);
}

static void add_collective(const Matching *matching, const JobCollective *collective, int64_t number,
                           Leads *leads, IdMap *index)
{
    int64_t longest_ns = longest_wait_ns(matching, collective);
    FOR_EACH_PARTICIPANT (each, matching, collective) {
        uint32_t *known = id_map_at(index, (uint64_t)each->member << 32 | collective->round, number);
        if (*known >= leads->steps.count) {
            *known = leads->steps.count;
            *array_push(&leads->steps) = (MemberStep){.member = each->member,
                                                      .role = matching->members.items[each->member].role,
                                                      .round = collective->round,
                                                      .step = number};
        }
        MemberStep *step = &leads->steps.items[*known];
        step->exposed_ns = value_add(step->exposed_ns, each->exposed_ns);
        step->late_ns = value_add(step->late_ns, longest_ns - each->wait_ns);
        step->is_first |= leads->has_later_steps && each->cycle_start_ns != UNKNOWN;
    }
}

static Leads list_member_steps(const Matching *matching)
{
    GroupExtent *extents = measure_groups(matching);
    Leads leads = {.slices = count_slices(matching, extents),
                   .joined_steps = steps_between_meetings(matching, extents),
                   .has_later_steps = has_later_steps(matching)};
    IdMap index = {0};
    ARRAY_FOR_EACH (collective, &matching->collectives) {
        const GroupExtent *extent = &extents[extent_index(collective)];
        if (!matching_in_window(matching, collective) || is_late_start(matching, collective, extent, &leads))
            continue;
        int64_t number = collective->step != UNKNOWN ? collective->step / leads.joined_steps
                                                     : slice_of(collective, extent, leads.slices);
        add_collective(matching, collective, number, &leads, &index);
    }
    id_map_free(&index);
    free(extents);
    return leads;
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
    if (a->member != b->member)
        return a->member < b->member ? -1 : 1;
    return a->is_first != b->is_first ? a->is_first - b->is_first : value_order(&a->lead_ns, &b->lead_ns);
}

/* `step` has one step of the members of one role, sorted by time. Of two members, each is compared with the
 * other. `seen` says which members have had a step, and is updated. */
static void compare_members(MemberStep step[], size_t count, bool seen[])
{
    bool is_first = false;
    for (size_t i = 0; i < count; i++) {
        is_first |= step[i].is_first || !seen[step[i].member];
        seen[step[i].member] = true;
    }
    for (size_t i = 0; i < count; i++) {
        step[i].lead_ns = step[count == 2 ? 1 - i : count / 2].exposed_ns - step[i].exposed_ns;
        step[i].is_first = is_first;
    }
}

Leads leads_measure(const Matching *matching)
{
    Leads leads = list_member_steps(matching);
    MemberStep *steps = leads.steps.items;
    if (leads.steps.count == 0)
        return leads;
    qsort(steps, leads.steps.count, sizeof *steps, compare_by_step);
    bool *seen = memory_zeroed(matching->members.count, sizeof *seen);
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < leads.steps.count; first = end) {
        while (end < leads.steps.count && order_of_steps(&steps[first], &steps[end]) == 0)
            end++;
        compare_members(steps + first, end - first, seen);
        /* A step that only one member has recorded says nothing. */
        for (size_t i = first; end - first > 1 && i < end; i++)
            steps[kept++] = steps[i];
    }
    free(seen);
    leads.steps.count = kept;
    qsort(steps, kept, sizeof *steps, compare_by_member);
    return leads;
}
