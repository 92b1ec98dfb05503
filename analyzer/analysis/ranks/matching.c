#include "analysis/ranks/matching.h"

#include "analysis/rank_analysis.h"
#include "analysis/ranks/arrivals.h"
#include "analysis/ranks/endings.h"
#include "analysis/ranks/position_shifts.h"
#include "base/text.h"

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

int64_t matching_job_size(const Matching *matching)
{
    int64_t size = matching->world_size;
    ARRAY_FOR_EACH (collective, &matching->collectives)
        size = value_max(size, collective->group_size);
    return value_max(size, value_add(matching->ranks.items[matching->ranks.count - 1].rank, 1));
}

/* An event that is still open tells the most. The other comparisons only make the choice repeatable. */
static bool tells_more(const LastEvent *a, const LastEvent *b)
{
    if (a->is_open != b->is_open)
        return a->is_open;
    int order = text_order(a->words, b->words);
    order = order != 0 ? order : text_order(a->name, b->name);
    return (order != 0 ? order : text_order(a->source, b->source)) > 0;
}

/* A rank has several rows if several traces claim to be that rank. */
static void add_ending(RankTimes *rank, const Cell row[])
{
    LastEvent event = {row[ENDING_LAST_NAME].text, row[ENDING_LAST_SOURCE].text,
                       row[ENDING_LAST_IS_OPEN].integer > 0, row[ENDING_LAST_SEEN].text};
    if (tells_more(&event, &rank->last_event))
        rank->last_event = event;
    if (time_is_usable(row[ENDING_START].integer))
        rank->start_ns = value_max(rank->start_ns, row[ENDING_START].integer);
    rank->language =
        value_min(rank->language, cell_choice(row[ENDING_LANGUAGE], language_names, LANGUAGE_UNKNOWN));
    rank->cut_off |= row[ENDING_CUT_OFF].integer > 0;
    rank->window_ns = value_max(rank->window_ns, row[ENDING_WINDOW].integer);
    rank->steps = value_max(rank->steps, row[ENDING_STEPS].integer);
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
            *array_push(&matching->ranks) = (RankTimes){.rank = row[ENDING_RANK].integer,
                                                        .start_ns = UNKNOWN,
                                                        .language = LANGUAGE_UNKNOWN,
                                                        .clock_offset_ns = UNKNOWN};
        }
        add_ending(&matching->ranks.items[*known], row);
        matching->world_size = value_max(matching->world_size, row[ENDING_WORLD_SIZE].integer);
    }
    id_map_free(&index);
    if (matching->ranks.count > 0)
        qsort(matching->ranks.items, matching->ranks.count, sizeof(RankTimes), compare_ranks);
}

/* A table stores each text once, so the address of a text can be a key. */
typedef struct {
    IdMap series;      /* (communicator, step number) -> a small id */
    IdMap collectives; /* (that id and the round, position) -> an index into Matching.collectives */
    IdMap operations;  /* the stored name -> its Operation */
    PositionShifts shifts;
} Indexes;

static uint32_t collective_of(Matching *matching, Indexes *indexes, const Cell row[])
{
    const char *communicator = row[ARRIVAL_COMMUNICATOR].text;
    uint32_t *series = id_map_at(&indexes->series, (uintptr_t)communicator, row[ARRIVAL_STEP].integer);
    *series = value_min(*series, indexes->series.count);
    int64_t position = shifted_position(&indexes->shifts, row);
    uint32_t round = value_max(row[ARRIVAL_ROUND].integer, 0);
    uint32_t *index = id_map_at(&indexes->collectives, (uint64_t)round << 32 | *series, position);
    if (*index >= matching->collectives.count) {
        *index = matching->collectives.count;
        *array_push(&matching->collectives) =
            (JobCollective){.communicator = communicator ? communicator : "",
                            .round = round,
                            .step = row[ARRIVAL_STEP].integer,
                            .position = position,
                            .group_size = UNKNOWN};
    }
    JobCollective *collective = &matching->collectives.items[*index];
    collective->count++;
    if (row[ARRIVAL_GROUP_SIZE].integer > 0)
        collective->group_size = value_max(collective->group_size, row[ARRIVAL_GROUP_SIZE].integer);
    return *index;
}

static Participant participant_of(Indexes *indexes, const Cell row[], uint32_t rank)
{
    const char *name = row[ARRIVAL_OPERATION].text;
    uint32_t *operation = id_map_at(&indexes->operations, (uintptr_t)name, 0);
    if (*operation == NONE)
        *operation = operation_from_stored(name);
    Participant participant = {row[ARRIVAL_START].integer,
                               row[ARRIVAL_END].integer,
                               row[ARRIVAL_BYTES].integer,
                               rank,
                               *operation,
                               0};
    if (!time_is_usable(participant.start_ns) || !time_is_usable(participant.end_ns) ||
        participant.end_ns < participant.start_ns)
        participant.start_ns = participant.end_ns = UNKNOWN;
    return participant;
}

static int compare_participants(const void *left, const void *right)
{
    const Participant *a = left, *b = right;
    return a->rank != b->rank ? (a->rank > b->rank) - (a->rank < b->rank)
                              : (int)a->operation - (int)b->operation;
}

/* Sorts the participants by rank, and fills `agrees` and `timed`. */
static void review_collective(Matching *matching, JobCollective *collective)
{
    Participant *participants = matching->participants + collective->first;
    size_t sorted = 1;
    while (sorted < collective->count &&
           compare_participants(&participants[sorted - 1], &participants[sorted]) <= 0)
        sorted++;
    if (sorted < collective->count)
        qsort(participants, collective->count, sizeof *participants, compare_participants);
    collective->agrees = true;
    for (size_t i = 0; i < collective->count; i++) {
        collective->agrees &= participants[i].operation == participants[0].operation;
        collective->timed += participants[i].start_ns != UNKNOWN;
    }
}

/* The first pass counts the participants of each collective, and the second puts them in their places. */
static void list_collectives(Matching *matching, const Table *arrivals)
{
    Indexes indexes = {.shifts = position_shifts_find(arrivals)};
    uint32_t *collectives = memory_new(arrivals->row_count, sizeof *collectives);
    uint32_t *ranks = memory_new(arrivals->row_count, sizeof *ranks);
    const RankTimes *rank = NULL;
    for (size_t i = 0; i < arrivals->row_count; i++) {
        const Cell *row = table_row(arrivals, i);
        if (!rank || rank->rank != row[ARRIVAL_RANK].integer)
            rank = matching_rank(matching, row[ARRIVAL_RANK].integer);
        ranks[i] = rank ? rank - matching->ranks.items : NONE;
        collectives[i] = rank ? collective_of(matching, &indexes, row) : NONE;
    }
    size_t total = 0;
    ARRAY_FOR_EACH (collective, &matching->collectives) {
        collective->first = total;
        total += collective->count;
        collective->count = 0;
    }
    matching->participants = memory_new(total, sizeof *matching->participants);
    for (size_t i = 0; i < arrivals->row_count; i++) {
        if (collectives[i] >= matching->collectives.count)
            continue;
        JobCollective *collective = &matching->collectives.items[collectives[i]];
        matching->participants[collective->first + collective->count++] =
            participant_of(&indexes, table_row(arrivals, i), ranks[i]);
    }
    ARRAY_FOR_EACH (collective, &matching->collectives)
        review_collective(matching, collective);
    free(collectives);
    free(ranks);
    position_shifts_free(&indexes.shifts);
    id_map_free(&indexes.series);
    id_map_free(&indexes.collectives);
    id_map_free(&indexes.operations);
}

Matching *matching_build(const MergedTables *merged)
{
    Matching *matching = memory_zeroed(1, sizeof *matching);
    list_ranks(matching, merged);
    if (merged_rows(merged, VIEW_arrivals) > 0)
        list_collectives(matching, merged->of[VIEW_arrivals]);
    if (matching->ranks.count < 2)
        return matching;
    matching_align_clocks(matching);
    matching_split_times(matching);
    if (merged_rows(merged, VIEW_activities) > 0)
        matching_compare_activities(matching, merged->of[VIEW_activities]);
    return matching;
}

void matching_free(Matching *matching)
{
    if (!matching)
        return;
    array_free(&matching->ranks);
    array_free(&matching->collectives);
    free(matching->participants);
    free(matching);
}
