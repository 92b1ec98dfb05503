/* Lists the blocked collectives of Flight Recorder dumps: for each rank and group, the first collective that
 * the rank has not finished, and the first message to or from each peer.
 *
 * All members give a collective the same sequence number. Messages have no common number, so a send is paired
 * with the peer's first unfinished receive from that rank. */
#include "analysis/hangs/dumped_collectives.h"
#include "analysis/hangs/hang.h"
#include "analysis/ranks/arrivals.h"
#include "base/text.h"
#include "model/rank_lists.h"

#include <stdlib.h>

/* A table stores each text once, so the address of a communicator's name can be a key. */
typedef struct {
    Hang *hang;
    const Table *table;
    IdMap groups;     /* (communicator, rank) -> the group's row */
    IdMap entries;    /* (that row, sequence number) -> the entry's row */
    IdMap first_open; /* (that row, queue_of()) -> the first unfinished entry's row */
    IdMap added;      /* has (communicator, sequence number) */
} DumpIndex;

static FlightState state_in(const Cell row[])
{
    return cell_choice(row[DUMPED_STATE], flight_state_names, FLIGHT_FINISHED);
}

static Operation operation_in(const Cell row[])
{
    return operation_from_stored(row[DUMPED_OPERATION].text);
}

static uint32_t group_row(const DumpIndex *index, const Cell row[], int64_t rank)
{
    return id_map_get(&index->groups, (uintptr_t)row[DUMPED_COMMUNICATOR].text, rank);
}

/* A rank has one queue for the collectives of a group, and one for each direction and peer. */
static uint64_t queue_of(Operation operation, int64_t peer)
{
    return operation_is_point_to_point(operation)
               ? (uint64_t)peer << 2 | (operation == OPERATION_SEND ? 1 : 2)
               : 0;
}

static const Cell *row_or_null(const DumpIndex *index, uint32_t row)
{
    return row == NONE ? NULL : table_row(index->table, row);
}

static void index_entry(DumpIndex *index, uint32_t position, int64_t last_orders[])
{
    const Cell *row = table_row(index->table, position);
    uint32_t group = group_row(index, row, row[DUMPED_RANK].integer),
             rank = hang_rank(index->hang, row[DUMPED_RANK].integer);
    if (row[DUMPED_SEQUENCE].integer != UNKNOWN)
        *id_map_at(&index->entries, group, row[DUMPED_SEQUENCE].integer) = position;
    if (row[DUMPED_ORDER].integer >= last_orders[rank]) {
        last_orders[rank] = row[DUMPED_ORDER].integer;
        index->hang->ranks.items[rank].last_event =
            (LastEvent){row[DUMPED_OPERATION].text, row[DUMPED_SOURCE].text, .is_open = false};
    }
    if (state_in(row) == FLIGHT_FINISHED || group == NONE)
        return;
    uint32_t *first =
        id_map_at(&index->first_open, group, queue_of(operation_in(row), row[DUMPED_PEER].integer));
    if (*first == NONE || row[DUMPED_ORDER].integer < table_row(index->table, *first)[DUMPED_ORDER].integer)
        *first = position;
}

static bool is_usable(const Cell row[])
{
    return row[DUMPED_RANK].integer >= 0 && row[DUMPED_RANK].integer < INT32_MAX;
}

static void index_rows(DumpIndex *index)
{
    for (uint32_t i = 0; i < index->table->row_count; i++) {
        const Cell *row = table_row(index->table, i);
        if (!is_usable(row))
            continue;
        uint32_t rank = hang_rank(index->hang, row[DUMPED_RANK].integer);
        index->hang->ranks.items[rank].is_traced = true;
        if (row[DUMPED_ORDER].integer == UNKNOWN)
            *id_map_at(&index->groups, (uintptr_t)row[DUMPED_COMMUNICATOR].text, row[DUMPED_RANK].integer) =
                i;
    }
    int64_t *last_orders = memory_zeroed(index->hang->ranks.count, sizeof *last_orders);
    for (uint32_t i = 0; i < index->table->row_count; i++)
        if (is_usable(table_row(index->table, i)) &&
            table_row(index->table, i)[DUMPED_ORDER].integer != UNKNOWN)
            index_entry(index, i, last_orders);
    free(last_orders);
}

/* `entry` may be NULL. */
static CollectiveMember member_for(DumpIndex *index, int64_t rank, const Cell entry[], MemberState otherwise)
{
    CollectiveMember member = {hang_rank(index->hang, rank), otherwise, .bytes = UNKNOWN, .order = UNKNOWN};
    if (!index->hang->ranks.items[member.rank].is_traced) {
        member.state = MEMBER_UNTRACED;
    } else if (entry) {
        member.state = state_in(entry) == FLIGHT_FINISHED ? MEMBER_FINISHED : MEMBER_WAITS;
        member.has_call = true;
        member.has_started = state_in(entry) == FLIGHT_STARTED;
        member.operation = operation_in(entry);
        member.bytes = operation_has_one_size(member.operation) ? entry[DUMPED_BYTES].integer : UNKNOWN;
        member.order = entry[DUMPED_ORDER].integer;
        member.source = entry[DUMPED_SOURCE].text;
    }
    return member;
}

static void add_member(DumpIndex *index, int64_t rank, const Cell entry[], MemberState otherwise)
{
    CollectiveMember member = member_for(index, rank, entry, otherwise);
    *array_push(&index->hang->members) = member;
}

/* Gloo ends an entry at its timeout, and ends that of a finished collective a moment late. So its state
 * proves nothing, unless a member is absent or has made another call. */
static void finish_collective(DumpIndex *index, size_t first, const Cell entry[], const Cell group[])
{
    Hang *hang = index->hang;
    CollectiveMember own = member_for(index, entry[DUMPED_RANK].integer, entry, MEMBER_WAITS);
    bool is_blocked = group[DUMPED_IS_ON_HOST].integer <= 0;
    for (const CollectiveMember *each = hang->members.items + first;
         each < hang->members.items + hang->members.count; each++)
        is_blocked |=
            each->state == MEMBER_ABSENT || each->state == MEMBER_UNTRACED || members_disagree(each, &own);
    const char *description = group[DUMPED_DESCRIPTION].text;
    if (!is_blocked)
        hang->members.count = first;
    hang_add_collective(hang,
                        (BlockedCollective){entry[DUMPED_COMMUNICATOR].text,
                                            text_equal(description, "undefined") ? NULL : description,
                                            .sequence = entry[DUMPED_SEQUENCE].integer, .is_certain = true,
                                            .is_on_host = group[DUMPED_IS_ON_HOST].integer > 0});
}

/* Without its entries, a member's progress comes from pg_status. That also counts messages, so a number
 * beyond the waiting rank's own says nothing. */
static bool has_finished(const Cell group[], const Cell waiting_group[], int64_t sequence)
{
    return group && group[DUMPED_FINISHED].integer >= sequence &&
           (group[DUMPED_ENTERED].integer != UNKNOWN ||
            group[DUMPED_FINISHED].integer <= waiting_group[DUMPED_ENTERED].integer);
}

static void add_group_member(DumpIndex *index, const Cell entry[], const Cell waiting_group[], int64_t rank)
{
    int64_t sequence = entry[DUMPED_SEQUENCE].integer;
    uint32_t group = group_row(index, entry, rank);
    add_member(
        index, rank, group == NONE ? NULL : row_or_null(index, id_map_get(&index->entries, group, sequence)),
        has_finished(row_or_null(index, group), waiting_group, sequence) ? MEMBER_FINISHED : MEMBER_ABSENT);
}

/* Some versions list no members for the default group. Any other such group has the ranks that know it. */
static void add_collective(DumpIndex *index, const Cell entry[], const Cell group[])
{
    uint32_t *added =
        id_map_at(&index->added, (uintptr_t)entry[DUMPED_COMMUNICATOR].text, entry[DUMPED_SEQUENCE].integer);
    if (*added != NONE)
        return;
    size_t first = index->hang->members.count;
    GroupRanks members = group_ranks_parse(group[DUMPED_MEMBERS].text);
    bool is_default = text_equal(group[DUMPED_DESCRIPTION].text, "default_pg");
    ARRAY_FOR_EACH (rank, &members)
        add_group_member(index, entry, group, *rank);
    for (size_t i = 0; members.count == 0 && i < index->hang->ranks.count; i++)
        if (is_default || group_row(index, entry, index->hang->ranks.items[i].rank) != NONE)
            add_group_member(index, entry, group, index->hang->ranks.items[i].rank);
    array_free(&members);
    size_t known = index->hang->collectives.count;
    finish_collective(index, first, entry, group);
    *added = index->hang->collectives.count > known ? 0 : NONE;
}

static void add_message(DumpIndex *index, const Cell entry[], const Cell group[])
{
    int64_t rank = entry[DUMPED_RANK].integer, peer = entry[DUMPED_PEER].integer;
    if (peer < 0 || peer >= INT32_MAX || peer == rank)
        return;
    Operation answer = operation_in(entry) == OPERATION_SEND ? OPERATION_RECV : OPERATION_SEND;
    const Cell *other = row_or_null(
        index, id_map_get(&index->first_open, group_row(index, entry, peer), queue_of(answer, rank)));
    if (other && peer < rank)
        return;
    size_t first = index->hang->members.count;
    add_member(index, rank, entry, MEMBER_WAITS);
    add_member(index, peer, other, MEMBER_ABSENT);
    finish_collective(index, first, entry, group);
}

static int by_order_and_rank(const void *left, const void *right)
{
    const Cell *a = *(const Cell *const *)left, *b = *(const Cell *const *)right;
    return value_order(&a[DUMPED_ORDER].integer, &b[DUMPED_ORDER].integer)
               ?: value_order(&a[DUMPED_RANK].integer, &b[DUMPED_RANK].integer);
}

void hang_read_dumps(Hang *hang, const Table *dumps)
{
    DumpIndex index = {hang, dumps, .groups = {0}};
    index_rows(&index);
    ARRAY(const Cell *) open = {0};
    for (uint32_t i = 0; i < dumps->row_count; i++) {
        const Cell *row = table_row(dumps, i);
        if (id_map_get(&index.first_open, group_row(&index, row, row[DUMPED_RANK].integer),
                       queue_of(operation_in(row), row[DUMPED_PEER].integer)) == i)
            *array_push(&open) = row;
    }
    if (open.count > 0)
        qsort((void *)open.items, open.count, sizeof(const Cell *), by_order_and_rank);
    for (size_t i = 0; i < open.count && hang->members.count < MOST_MEMBERS; i++) {
        const Cell *entry = open.items[i],
                   *group = table_row(dumps, group_row(&index, entry, entry[DUMPED_RANK].integer));
        if (operation_is_point_to_point(operation_in(entry)))
            add_message(&index, entry, group);
        else if (entry[DUMPED_SEQUENCE].integer != UNKNOWN)
            add_collective(&index, entry, group);
    }
    array_free(&open);
    id_map_free(&index.groups);
    id_map_free(&index.entries);
    id_map_free(&index.first_open);
    id_map_free(&index.added);
}
