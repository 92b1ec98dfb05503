/* The `collectives` view: for each communicator and operation, how long a rank waits, how long the transfer
 * takes, and the bus bandwidth. */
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
    UNMATCHED,
    DOUBT,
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
    [UNMATCHED] = {"unmatched_because", CELL_TEXT, MERGE_DERIVED, SHOW_IN_DATA},
    [DOUBT] = {"doubt", CELL_ID, MERGE_DERIVED, SHOW_NEVER},
    [BUS_BYTES] = {"bus_bytes", CELL_BYTES, MERGE_DERIVED, SHOW_NEVER},
    [RATED] = {"rated_ns", CELL_TIME, MERGE_DERIVED, SHOW_NEVER},
};

static int64_t rounded(double amount)
{
    return amount >= 0 && amount < TIME_LIMIT_NS ? llround(amount) : UNKNOWN;
}

/* Times are means over the ranks, and the size is the largest of any rank. If the collective is not matched,
 * its waiting time is not known, so the bandwidth counts all of its time as transfer. */
static void add_collective(Cell row[], const JobCollective *collective, const Participant participants[])
{
    int64_t total_ns = 0, bytes = UNKNOWN;
    for (size_t i = 0; i < collective->count; i++) {
        if (participants[i].start_ns != UNKNOWN)
            total_ns = value_add(total_ns, participants[i].end_ns - participants[i].start_ns);
        bytes = participants[i].bytes >= 0 ? value_max(bytes, participants[i].bytes) : bytes;
    }
    cell_raise(&row[DOUBT], collective->doubt);
    cell_raise(&row[RANKS], value_max(collective->group_size, collective->count));
    cell_add(&row[CALLS], 1);
    cell_add(&row[MATCHED], collective->matched);
    if (bytes != UNKNOWN)
        cell_add(&row[BYTES], bytes);
    if (collective->timed == 0)
        return;
    int64_t transfer_ns = total_ns / collective->timed;
    cell_add(&row[TOTAL], transfer_ns);
    if (collective->matched) {
        cell_add(&row[WAIT], collective->wait_ns / collective->timed);
        transfer_ns -= collective->wait_ns / collective->timed;
        cell_add(&row[TRANSFER], transfer_ns);
    }
    int64_t bus_bytes = rounded(bytes * operation_bus_factor(collective->operation, collective->group_size));
    if (bytes != UNKNOWN && collective->group_size > 1 && bus_bytes != UNKNOWN) {
        cell_add(&row[BUS_BYTES], bus_bytes);
        cell_add(&row[RATED], transfer_ns);
    }
}

static void conclude(Table *table, MergedTables *merged)
{
    const Matching *matching = merged_matching(merged);
    for (size_t i = 0; i < matching->sampled_count; i++) {
        const JobCollective *collective = &matching->collectives.items[i];
        const Participant *participants = matching->participants + collective->first;
        Cell keys[] = {{.text = *collective->communicator ? collective->communicator : NULL},
                       {.text = collective->agrees ? operation_names[collective->operation] : "mismatched"}};
        size_t index = table_find_or_add(table, keys);
        add_collective(table_row(table, index), collective, participants);
    }
    for (size_t i = 0; i < table->row_count; i++) {
        Cell *row = table_row(table, i);
        for (int column = CALLS; column <= TRANSFER; column++)
            row[column].integer = matching_scale(matching, row[column].integer);
        if (row[DOUBT].integer != DOUBT_NONE)
            row[UNMATCHED].text = table_text(table, match_doubt_words(row[DOUBT].integer));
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
