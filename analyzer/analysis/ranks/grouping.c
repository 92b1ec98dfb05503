/* Lists the members of a job, and groups the rows of `arrivals` into its collectives. */
#include "analysis/ranks/arrivals.h"
#include "analysis/ranks/matching.h"
#include "analysis/ranks/position_shifts.h"

#include <stdlib.h>

/* A table stores each text once, so the address of a text can be a key. */
typedef struct {
    IdMap members;     /* (rank, device) -> an index into Matching.members */
    IdMap groups;      /* (communicator, hash of its members) -> JobCollective.group */
    IdMap series;      /* (group, round and kind of call; step number) -> a small id */
    IdMap collectives; /* (that id, position or the collective's own id) -> an index into Matching.collectives
                        */
    IdMap operations;  /* the stored name -> its Operation */
    PositionShifts shifts;
} Indexes;

static uint32_t small_id(IdMap *map, uint64_t first, uint64_t second)
{
    uint32_t *id = id_map_at(map, first, second);
    return *id = value_min(*id, map->count - 1);
}

static int compare_members(const void *left, const void *right)
{
    const Member *a = left, *b = right;
    return a->rank != b->rank ? (a->rank > b->rank) - (a->rank < b->rank)
                              : value_order(&a->device, &b->device);
}

static void list_members(Matching *matching, const Table *arrivals, IdMap *index)
{
    for (size_t i = 0; i < arrivals->row_count; i++) {
        const Cell *row = table_row(arrivals, i);
        size_t known = index->count;
        id_map_at(index, row[ARRIVAL_RANK].integer, row[ARRIVAL_DEVICE].integer);
        const RankTimes *rank =
            index->count > known ? matching_rank(matching, row[ARRIVAL_RANK].integer) : NULL;
        if (rank)
            *array_push(&matching->members) =
                (Member){.rank = rank - matching->ranks.items, .device = row[ARRIVAL_DEVICE].integer};
    }
    if (matching->members.count > 0)
        qsort(matching->members.items, matching->members.count, sizeof(Member), compare_members);
    for (uint32_t i = 0; i < matching->members.count; i++) {
        RankTimes *rank = &matching->ranks.items[matching->members.items[i].rank];
        rank->first_member = i - rank->member_count++;
        *id_map_at(index, rank->rank, matching->members.items[i].device) = i;
    }
}

static Operation operation_in(Indexes *indexes, const Cell row[])
{
    uint32_t *operation = id_map_at(&indexes->operations, (uintptr_t)row[ARRIVAL_OPERATION].text, 0);
    if (*operation == NONE)
        *operation = operation_from_stored(row[ARRIVAL_OPERATION].text);
    return *operation;
}

static JobCollective collective_in(Indexes *indexes, const Cell row[])
{
    const char *communicator = row[ARRIVAL_COMMUNICATOR].text ? row[ARRIVAL_COMMUNICATOR].text : "";
    return (JobCollective){.communicator = communicator,
                           .round = value_max(row[ARRIVAL_ROUND].integer, 0),
                           .step = row[ARRIVAL_STEP].integer,
                           .position = shifted_position(&indexes->shifts, row),
                           .group_size = row[ARRIVAL_GROUP_SIZE].integer > 0 ? row[ARRIVAL_GROUP_SIZE].integer
                                                                             : UNKNOWN,
                           .group = small_id(&indexes->groups, (uintptr_t)row[ARRIVAL_COMMUNICATOR].text,
                                             row[ARRIVAL_MEMBERS].integer),
                           .id = row[ARRIVAL_ID].integer,
                           .has_group = *communicator || row[ARRIVAL_MEMBERS].integer != UNKNOWN};
}

/* Ranks that agree on a collective's id may disagree on its step. It gets the earliest, so that the order of
 * the rows does not matter. */
static void join(JobCollective *collective, const JobCollective *part)
{
    collective->count++;
    collective->group_size = value_max(collective->group_size, part->group_size);
    bool is_earlier = part->round != collective->round ? part->round < collective->round
                      : part->step != collective->step ? part->step < collective->step
                                                       : part->position < collective->position;
    if (is_earlier) {
        collective->round = part->round;
        collective->step = part->step;
        collective->position = part->position;
    }
}

static uint32_t collective_of(Matching *matching, Indexes *indexes, const Cell row[])
{
    JobCollective part = collective_in(indexes, row);
    bool has_id = part.id != UNKNOWN;
    uint32_t kind = has_id << 1 | operation_is_point_to_point(operation_in(indexes, row));
    uint32_t series =
        small_id(&indexes->series, (uint64_t)part.group << 32 | (has_id ? 0 : part.round << 2) | kind,
                 has_id ? 0 : part.step);
    uint32_t index = small_id(&indexes->collectives, series, has_id ? part.id : part.position);
    if (index == matching->collectives.count)
        *array_push(&matching->collectives) = part;
    join(&matching->collectives.items[index], &part);
    return index;
}

static Participant participant_of(Indexes *indexes, const Cell row[], uint32_t member)
{
    Participant participant = {.start_ns = UNKNOWN,
                               .end_ns = UNKNOWN,
                               .bytes = row[ARRIVAL_BYTES].integer,
                               .cycle_start_ns = time_is_usable(row[ARRIVAL_CYCLE_START].integer)
                                                     ? row[ARRIVAL_CYCLE_START].integer
                                                     : UNKNOWN,
                               .member = member,
                               .is_mpi = row[ARRIVAL_IS_MPI].integer > 0,
                               .operation = operation_in(indexes, row),
                               .shares_kernel = row[ARRIVAL_SHARES_KERNEL].integer > 0};
    int64_t start_ns = row[ARRIVAL_START].integer, end_ns = row[ARRIVAL_END].integer;
    if (time_is_usable(start_ns) && time_is_usable(end_ns) && start_ns <= end_ns) {
        int64_t exposed_ns = row[ARRIVAL_EXPOSED].integer;
        participant.start_ns = start_ns;
        participant.end_ns = end_ns;
        participant.exposed_ns =
            exposed_ns < 0 ? end_ns - start_ns : value_min(exposed_ns, end_ns - start_ns);
    }
    return participant;
}

static int compare_participants(const void *left, const void *right)
{
    const Participant *a = left, *b = right;
    return a->member != b->member ? (a->member > b->member) - (a->member < b->member)
                                  : (int)a->operation - (int)b->operation;
}

static void sort_participants(Participant participants[], size_t count)
{
    size_t sorted = 1;
    while (sorted < count && compare_participants(&participants[sorted - 1], &participants[sorted]) <= 0)
        sorted++;
    if (sorted < count)
        qsort(participants, count, sizeof *participants, compare_participants);
}

/* Sorts the participants, and fills `operation`, `agrees` and `timed`. */
static void review_collective(Matching *matching, JobCollective *collective)
{
    Participant *first = matching->participants + collective->first;
    sort_participants(first, collective->count);
    bool is_message = operation_is_point_to_point(first->operation);
    collective->operation = is_message ? OPERATION_SEND_RECV : first->operation;
    collective->agrees = true;
    FOR_EACH_PARTICIPANT (each, matching, collective) {
        collective->agrees &= is_message || each->operation == first->operation;
        collective->timed += each->start_ns != UNKNOWN;
    }
}

static void measure_spans(Matching *matching)
{
    ARRAY_FOR_EACH (collective, &matching->collectives) {
        FOR_EACH_PARTICIPANT (each, matching, collective) {
            RankTimes *rank = matching_rank_of(matching, each);
            if (each->end_ns != UNKNOWN && rank->start_ns != UNKNOWN)
                rank->span_ns = value_max(rank->span_ns, each->end_ns - rank->start_ns);
        }
    }
}

static void make_room_for_participants(Matching *matching)
{
    size_t total = 0;
    ARRAY_FOR_EACH (collective, &matching->collectives) {
        collective->first = total;
        total += collective->count;
        collective->count = 0;
    }
    matching->participants = memory_new(total, sizeof *matching->participants);
}

static void free_indexes(Indexes *indexes)
{
    position_shifts_free(&indexes->shifts);
    id_map_free(&indexes->members);
    id_map_free(&indexes->groups);
    id_map_free(&indexes->series);
    id_map_free(&indexes->collectives);
    id_map_free(&indexes->operations);
}

static uint32_t member_in(const Indexes *indexes, const Cell row[])
{
    return id_map_get(&indexes->members, row[ARRIVAL_RANK].integer, row[ARRIVAL_DEVICE].integer);
}

/* The first pass counts the participants of each collective, and the second puts them in their places. */
void matching_group_arrivals(Matching *matching, const Table *arrivals)
{
    Indexes indexes = {.shifts = position_shifts_find(arrivals)};
    list_members(matching, arrivals, &indexes.members);
    uint32_t *collectives = memory_new(arrivals->row_count, sizeof *collectives);
    for (size_t i = 0; i < arrivals->row_count; i++) {
        const Cell *row = table_row(arrivals, i);
        collectives[i] = member_in(&indexes, row) == NONE ? NONE : collective_of(matching, &indexes, row);
    }
    make_room_for_participants(matching);
    for (size_t i = 0; i < arrivals->row_count; i++) {
        if (collectives[i] >= matching->collectives.count)
            continue;
        const Cell *row = table_row(arrivals, i);
        JobCollective *collective = &matching->collectives.items[collectives[i]];
        Participant *participant = &matching->participants[collective->first + collective->count++];
        *participant = participant_of(&indexes, row, member_in(&indexes, row));
        participant->row = i;
    }
    ARRAY_FOR_EACH (collective, &matching->collectives)
        review_collective(matching, collective);
    measure_spans(matching);
    matching->group_count = indexes.groups.count;
    free(collectives);
    free_indexes(&indexes);
}
