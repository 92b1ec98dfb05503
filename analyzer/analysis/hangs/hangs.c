/* The `hangs` table: the ranks that hold the others up. */
#include "analysis/hangs/hang.h"

enum {
    RANK,
    CAUSE,
    COMMUNICATOR,
    GROUP,
    OPERATION,
    WAITING_RANKS,
    SOURCE,
    CERTAINTY /* Ranks that are only suspects come last. */
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_EVEN_RANK_0},
    [CAUSE] = {"cause", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [COMMUNICATOR] = {"communicator", CELL_TEXT, MERGE_DERIVED, SHOW_ALWAYS},
    [GROUP] = {"group", CELL_TEXT, MERGE_DERIVED, SHOW_IF_ROOM},
    [OPERATION] = {"operation", CELL_TEXT, MERGE_DERIVED, SHOW_ALWAYS},
    [WAITING_RANKS] = {"waiting_ranks", CELL_COUNT, MERGE_DERIVED, SHOW_ALWAYS},
    [SOURCE] = {"source", CELL_TEXT, MERGE_DERIVED, SHOW_ALWAYS},
    [CERTAINTY] = {"certainty", CELL_COUNT, MERGE_DERIVED, SHOW_NEVER},
};

static void conclude(Table *table, MergedTables *merged)
{
    const Hang *hang = merged_hang(merged);
    ARRAY_FOR_EACH (culprit, &hang->culprits) {
        const BlockedCollective *collective = &hang->collectives.items[culprit->collective];
        const CollectiveMember *own = hang_member(hang, culprit->collective, culprit->rank);
        Operation operation = own && own->has_call ? own->operation : collective->operation;
        size_t index = table_find_or_add(table, (Cell[]){{.integer = hang->ranks.items[culprit->rank].rank},
                                                         {.text = hang_cause_names[culprit->cause]}});
        Cell *row = table_row(table, index);
        row[COMMUNICATOR].text = table_text(table, collective->communicator);
        row[GROUP].text = table_text(table, collective->description);
        row[OPERATION].text = table_text(table, operation_names[operation]);
        row[WAITING_RANKS].integer = culprit->waiting_ranks;
        row[SOURCE].text = table_text(table, culprit->source);
        row[CERTAINTY].integer = HANG_CAUSE_COUNT - culprit->cause;
    }
    if (hang->is_from_dumps && hang->culprits.count == 0 && hang->unexplained == NONE &&
        merged->of[VIEW_notes])
        view_row_of_run(merged->of[VIEW_notes],
                        "In these Flight Recorder dumps, no rank waits for another, so they show no hang.");
}

const View hangs_view = {
    .title = "Ranks that hold the others up",
    VIEW_COLUMNS(columns),
    .order = {"certainty"},
    .brief_rows = 8,
    .needs = HANG_NEEDS,
    .conclude = conclude,
};
