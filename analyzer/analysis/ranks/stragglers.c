/* The `stragglers` view: which ranks keep the others waiting in collectives, and what they do meanwhile. */
#include "analysis/rank_analysis.h"
#include "analysis/ranks/matching.h"

enum {
    RANK,
    DEVICE,
    LATE_CALLS,
    CAUSED_WAIT,
    CALLS,
    WAIT,
    TRANSFER,
    DELAY,
    LATENESS,
    CLOCK_OFFSET,
    DOING
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [DEVICE] = {"device", CELL_ID, MERGE_KEY, SHOW_IF_NONZERO},
    [LATE_CALLS] = {"late_calls", CELL_COUNT, MERGE_DERIVED, SHOW_ALWAYS},
    [CAUSED_WAIT] = {"caused_wait_ns", CELL_TIME, MERGE_DERIVED, SHOW_ALWAYS},
    [CALLS] = {"calls", CELL_COUNT, MERGE_DERIVED, SHOW_IN_DATA},
    [WAIT] = {"wait_ns", CELL_TIME, MERGE_DERIVED, SHOW_ALWAYS},
    [TRANSFER] = {"transfer_ns", CELL_TIME, MERGE_DERIVED, SHOW_IF_ROOM},
    [DELAY] = {"delay_ns", CELL_TIME, MERGE_DERIVED, SHOW_IN_DATA},
    [LATENESS] = {"late_per_step_ns", CELL_TIME, MERGE_DERIVED, SHOW_IF_NONZERO},
    [CLOCK_OFFSET] = {"clock_offset_ns", CELL_TIME, MERGE_DERIVED, SHOW_IF_ROOM},
    [DOING] = {"doing", CELL_NAME, MERGE_DERIVED, SHOW_ALWAYS},
};

static void conclude(Table *table, MergedTables *merged)
{
    const Matching *matching = merged_matching(merged);
    ARRAY_FOR_EACH (member, &matching->members) {
        const RankTimes *rank = &matching->ranks.items[member->rank];
        if (member->calls == 0)
            continue;
        size_t index =
            table_find_or_add(table, (Cell[]){{.integer = rank->rank}, {.integer = member->device}});
        Cell *row = table_row(table, index);
        row[LATE_CALLS].integer = member->late_calls;
        row[CAUSED_WAIT].integer = member->caused_wait_ns;
        row[CALLS].integer = member->calls;
        row[WAIT].integer = member->wait_ns;
        row[TRANSFER].integer = member->transfer_ns;
        row[DELAY].integer = member->delay_ns;
        row[LATENESS].integer = rank->steps > 0 ? member->lateness_ns : UNKNOWN;
        row[CLOCK_OFFSET].integer = rank->clock_offset_ns;
        if (member->late_calls > 0 && matching_activity_explains(rank, member))
            row[DOING].text = table_text(table, rank_activity_words(rank->excess_activity));
    }
}

const View stragglers_view = {
    .title = "Stragglers",
    VIEW_COLUMNS(columns),
    .order = {"late_per_step_ns", "caused_wait_ns"},
    .gpu_order = {"caused_wait_ns"},
    .brief_rows = 3,
    .nonzero_columns = {"caused_wait_ns"},
    .needs = MATCHING_NEEDS,
    .conclude = conclude,
};
