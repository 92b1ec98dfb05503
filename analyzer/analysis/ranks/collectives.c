/* Each communicator's collectives: how long a rank waits in them, how long the data takes, and how fast it
 * moves. */
#include "analysis/rank_analysis.h"
#include "analysis/ranks/matching.h"

#include <math.h>

enum {
    COMMUNICATOR,
    OPERATION,
    RANKS,
    CALLS,
    MATCHED,
    BYTES,
    TOTAL,
    WAIT,
    TRANSFER,
    BUS_RATE,
    BUS_BYTES,
    RATED
};

static const Column columns[] = {
    [COMMUNICATOR] = {"communicator", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [OPERATION] = {"operation", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [RANKS] = {"ranks", CELL_COUNT, MERGE_DERIVED, SHOW_ALWAYS},
    [CALLS] = {"calls", CELL_COUNT, MERGE_DERIVED, SHOW_ALWAYS},
    [MATCHED] = {"matched_calls", CELL_COUNT, MERGE_DERIVED, SHOW_IF_ROOM},
    [BYTES] = {"bytes", CELL_BYTES, MERGE_DERIVED, SHOW_IF_ROOM},
    [TOTAL] = {"total_ns", CELL_TIME, MERGE_DERIVED, SHOW_ALWAYS},
    [WAIT] = {"wait_ns", CELL_TIME, MERGE_DERIVED, SHOW_ALWAYS},
    [TRANSFER] = {"transfer_ns", CELL_TIME, MERGE_DERIVED, SHOW_ALWAYS},
    [BUS_RATE] = {"bus_bytes_per_s", CELL_BYTE_RATE, MERGE_DERIVED, SHOW_ALWAYS},
    [BUS_BYTES] = {"bus_bytes", CELL_BYTES, MERGE_DERIVED, SHOW_NEVER},
    [RATED] = {"rated_ns", CELL_TIME, MERGE_DERIVED, SHOW_NEVER},
};

static int64_t rounded(double amount)
{
    return amount >= 0 && amount < TIME_LIMIT_NS ? llround(amount) : UNKNOWN;
}

/* Times and sizes are the means over the ranks. Without a match, all of the time is taken for transfer in the
 * rate. */
static void add_meeting(Cell row[], const Meeting *meeting, const Member members[])
{
    int64_t total_ns = 0, bytes = UNKNOWN;
    for (size_t i = 0; i < meeting->count; i++) {
        if (members[i].start_ns != UNKNOWN)
            total_ns = value_add(total_ns, members[i].end_ns - members[i].start_ns);
        bytes = members[i].bytes >= 0 ? value_max(bytes, members[i].bytes) : bytes;
    }
    cell_raise(&row[RANKS], value_max(meeting->group_size, meeting->count));
    cell_add(&row[CALLS], 1);
    cell_add(&row[MATCHED], meeting->matched);
    if (bytes != UNKNOWN)
        cell_add(&row[BYTES], bytes);
    if (meeting->timed == 0)
        return;
    int64_t moving_ns = total_ns / meeting->timed;
    cell_add(&row[TOTAL], moving_ns);
    if (meeting->matched) {
        cell_add(&row[WAIT], meeting->wait_ns / meeting->timed);
        moving_ns -= meeting->wait_ns / meeting->timed;
        cell_add(&row[TRANSFER], moving_ns);
    }
    int64_t bus_bytes = rounded(bytes * operation_bus_factor(members->operation, meeting->group_size));
    if (bytes != UNKNOWN && meeting->group_size > 1 && bus_bytes != UNKNOWN) {
        cell_add(&row[BUS_BYTES], bus_bytes);
        cell_add(&row[RATED], moving_ns);
    }
}

static void conclude(Table *table, MergedTables *merged)
{
    const Matching *matching = merged_matching(merged);
    ARRAY_FOR_EACH (meeting, &matching->meetings) {
        const Member *members = matching->members + meeting->first;
        Cell keys[] = {{.text = *meeting->communicator ? meeting->communicator : NULL},
                       {.text = meeting->agrees ? operation_name(members->operation) : "mismatched"}};
        size_t index = table_find_or_add(table, keys);
        add_meeting(table_row(table, index), meeting, members);
    }
}

static void derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    if (row[RATED].integer > 0)
        row[BUS_RATE].integer = rounded(1e9 * row[BUS_BYTES].integer / row[RATED].integer);
}

const View collectives_view = {
    .title = "Collectives",
    VIEW_COLUMNS(columns),
    .order = {"total_ns"},
    .gpu_order = {"total_ns"},
    .needs = NEEDS(arrivals) | NEEDS(endings),
    .conclude = conclude,
    .derive = derive,
};
