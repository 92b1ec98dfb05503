#include "analysis/ranks/matching.h"

#include "analysis/rank_analysis.h"
#include "analysis/ranks/records.h"
#include "analysis/ranks/shifts.h"

#include <stdlib.h>

static int compare_ranks(const void *left, const void *right)
{
    const RankTimes *a = left, *b = right;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

RankTimes *matching_rank(const Matching *matching, int64_t rank)
{
    if (matching->ranks.count == 0)
        return NULL;
    return bsearch(&(RankTimes){.rank = rank}, matching->ranks.items, matching->ranks.count,
                   sizeof(RankTimes), compare_ranks);
}

static void list_ranks(Matching *matching, const MergedTables *merged)
{
    IdMap index = {0};
    for (size_t i = 0; i < merged_rows(merged, VIEW_endings); i++) {
        const Cell *row = table_row(merged->of[VIEW_endings], i);
        if (row[ENDING_RANK].integer < 0)
            continue;
        uint32_t *known = id_map_at(&index, row[ENDING_RANK].integer, 0);
        if (*known >= matching->ranks.count) {
            *known = matching->ranks.count;
            *array_push(&matching->ranks) = (RankTimes){
                .rank = row[ENDING_RANK].integer, .start_ns = UNKNOWN, .clock_offset_ns = UNKNOWN};
        }
        RankTimes *rank = &matching->ranks.items[*known];
        const char *last_seen = row[ENDING_LAST_SEEN].text;
        if (last_seen && (!rank->last_seen || strcmp(last_seen, rank->last_seen) > 0))
            rank->last_seen = last_seen;
        if (time_is_usable(row[ENDING_START].integer))
            rank->start_ns = value_max(rank->start_ns, row[ENDING_START].integer);
        rank->cut_off |= row[ENDING_CUT_OFF].integer > 0;
        rank->window_ns = value_max(rank->window_ns, row[ENDING_WINDOW].integer);
        rank->steps = value_max(rank->steps, row[ENDING_STEPS].integer);
        matching->world_size = value_max(matching->world_size, row[ENDING_WORLD_SIZE].integer);
    }
    id_map_free(&index);
    if (matching->ranks.count > 0)
        qsort(matching->ranks.items, matching->ranks.count, sizeof(RankTimes), compare_ranks);
}

/* A table holds each text once, so its address names it. */
typedef struct {
    IdMap series, meetings, operations;
    Shifts shifts;
} Indexes;

static uint32_t meeting_of(Matching *matching, Indexes *indexes, const Cell row[])
{
    const char *communicator = row[ARRIVAL_COMMUNICATOR].text;
    uint32_t *series = id_map_at(&indexes->series, (uintptr_t)communicator, row[ARRIVAL_STEP].integer);
    *series = value_min(*series, indexes->series.count);
    int64_t position = shifts_position(&indexes->shifts, row);
    uint32_t *index = id_map_at(&indexes->meetings, *series, position);
    if (*index >= matching->meetings.count) {
        *index = matching->meetings.count;
        *array_push(&matching->meetings) = (Meeting){.communicator = communicator ? communicator : "",
                                                     .step = row[ARRIVAL_STEP].integer,
                                                     .position = position,
                                                     .group_size = UNKNOWN};
    }
    Meeting *meeting = &matching->meetings.items[*index];
    meeting->count++;
    if (row[ARRIVAL_GROUP_SIZE].integer > 0)
        meeting->group_size = value_max(meeting->group_size, row[ARRIVAL_GROUP_SIZE].integer);
    return *index;
}

static Member member_of(Indexes *indexes, const Cell row[], uint32_t rank)
{
    const char *name = row[ARRIVAL_OPERATION].text;
    uint32_t *operation = id_map_at(&indexes->operations, (uintptr_t)name, 0);
    if (*operation == NONE)
        *operation = operation_of(name ? name : "");
    Member member = {row[ARRIVAL_START].integer,
                     row[ARRIVAL_END].integer,
                     row[ARRIVAL_BYTES].integer,
                     rank,
                     *operation,
                     0};
    if (!time_is_usable(member.start_ns) || !time_is_usable(member.end_ns) || member.end_ns < member.start_ns)
        member.start_ns = member.end_ns = UNKNOWN;
    return member;
}

static int compare_members(const void *left, const void *right)
{
    const Member *a = left, *b = right;
    return a->rank != b->rank ? (a->rank > b->rank) - (a->rank < b->rank)
                              : (int)a->operation - (int)b->operation;
}

static void review_meeting(Matching *matching, Meeting *meeting)
{
    Member *members = matching->members + meeting->first;
    size_t sorted = 1;
    while (sorted < meeting->count && compare_members(&members[sorted - 1], &members[sorted]) <= 0)
        sorted++;
    if (sorted < meeting->count)
        qsort(members, meeting->count, sizeof *members, compare_members);
    meeting->agrees = true;
    for (size_t i = 0; i < meeting->count; i++) {
        meeting->agrees &= members[i].operation == members[0].operation;
        meeting->timed += members[i].start_ns != UNKNOWN;
    }
}

static void list_meetings(Matching *matching, const Table *arrivals)
{
    Indexes indexes = {.shifts = shifts_find(arrivals)};
    uint32_t *meetings = memory_new(arrivals->row_count, sizeof *meetings);
    uint32_t *ranks = memory_new(arrivals->row_count, sizeof *ranks);
    const RankTimes *rank = NULL;
    for (size_t i = 0; i < arrivals->row_count; i++) {
        const Cell *row = table_row(arrivals, i);
        if (!rank || rank->rank != row[ARRIVAL_RANK].integer)
            rank = matching_rank(matching, row[ARRIVAL_RANK].integer);
        ranks[i] = rank ? rank - matching->ranks.items : NONE;
        meetings[i] = rank ? meeting_of(matching, &indexes, row) : NONE;
    }
    size_t total = 0;
    ARRAY_FOR_EACH (meeting, &matching->meetings) {
        meeting->first = total;
        total += meeting->count;
        meeting->count = 0;
    }
    matching->members = memory_new(total, sizeof *matching->members);
    for (size_t i = 0; i < arrivals->row_count; i++) {
        if (meetings[i] >= matching->meetings.count)
            continue;
        Meeting *meeting = &matching->meetings.items[meetings[i]];
        matching->members[meeting->first + meeting->count++] =
            member_of(&indexes, table_row(arrivals, i), ranks[i]);
    }
    ARRAY_FOR_EACH (meeting, &matching->meetings)
        review_meeting(matching, meeting);
    free(meetings);
    free(ranks);
    shifts_free(&indexes.shifts);
    id_map_free(&indexes.series);
    id_map_free(&indexes.meetings);
    id_map_free(&indexes.operations);
}

/* For each rank, the activity in which it most exceeds the mean of the others. */
static void compare_activities(Matching *matching, const Table *activities)
{
    IdMap index = {0};
    int64_t *totals = memory_zeroed(activities->row_count, sizeof *totals);
    for (size_t i = 0; i < activities->row_count; i++) {
        const Cell *row = table_row(activities, i);
        uint32_t *first = id_map_at(&index, (uintptr_t)row[ACTIVITY_NAME].text, 0);
        *first = value_min(*first, i);
        totals[*first] = value_add(totals[*first], value_max(row[ACTIVITY_PATH].integer, 0));
    }
    for (size_t i = 0; i < activities->row_count; i++) {
        const Cell *row = table_row(activities, i);
        const char *name = row[ACTIVITY_NAME].text;
        RankTimes *rank = matching_rank(matching, row[ACTIVITY_RANK].integer);
        int64_t own_ns = row[ACTIVITY_PATH].integer;
        if (!rank || !name || own_ns <= 0)
            continue;
        int64_t others_ns = totals[id_map_get(&index, (uintptr_t)name, 0)] - own_ns;
        int64_t excess_ns = own_ns - others_ns / (int64_t)(matching->ranks.count - 1);
        if (excess_ns > rank->doing_ns ||
            (rank->doing && excess_ns == rank->doing_ns && strcmp(name, rank->doing) < 0)) {
            rank->doing = name;
            rank->doing_ns = excess_ns;
        }
    }
    free(totals);
    id_map_free(&index);
}

Matching *matching_build(const MergedTables *merged)
{
    Matching *matching = memory_zeroed(1, sizeof *matching);
    list_ranks(matching, merged);
    if (merged_rows(merged, VIEW_arrivals) > 0)
        list_meetings(matching, merged->of[VIEW_arrivals]);
    if (matching->ranks.count < 2)
        return matching;
    matching_measure(matching);
    if (merged_rows(merged, VIEW_activities) > 0)
        compare_activities(matching, merged->of[VIEW_activities]);
    return matching;
}

void matching_free(Matching *matching)
{
    if (!matching)
        return;
    array_free(&matching->ranks);
    array_free(&matching->meetings);
    free(matching->members);
    free(matching);
}
