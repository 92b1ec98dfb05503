#include "analysis/hangs/dumped_collectives.h"

#include "analysis/tally.h"

#include <stdlib.h>

/* A rank may finish a few collectives that do not match its peers' before it stops. */
enum {
    RECENT_ENTRIES = 8
};

const char *const flight_state_names[FLIGHT_STATE_COUNT] = {"queued", "started", "timed_out", "finished"};

static const Column columns[] = {
    [DUMPED_RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [DUMPED_COMMUNICATOR] = {"communicator", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [DUMPED_ORDER] = {"order", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [DUMPED_DESCRIPTION] = {"description", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [DUMPED_MEMBERS] = {"members", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [DUMPED_ENTERED] = {"entered", CELL_ID, MERGE_FIRST, SHOW_ALWAYS},
    [DUMPED_FINISHED] = {"finished", CELL_ID, MERGE_FIRST, SHOW_ALWAYS},
    [DUMPED_IS_ON_HOST] = {"is_on_host", CELL_FLAG, MERGE_FIRST, SHOW_ALWAYS},
    [DUMPED_OPERATION] = {"operation", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [DUMPED_STATE] = {"state", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [DUMPED_SEQUENCE] = {"sequence", CELL_ID, MERGE_FIRST, SHOW_ALWAYS},
    [DUMPED_PEER] = {"peer", CELL_ID, MERGE_FIRST, SHOW_ALWAYS},
    [DUMPED_BYTES] = {"bytes", CELL_BYTES, MERGE_FIRST, SHOW_ALWAYS},
    [DUMPED_SOURCE] = {"source", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
};

static Cell *row_of(Tally *tally, const FlightGroup *group, int64_t order)
{
    return tally_keyed(tally, NOWHERE,
                       (Cell[]){{.integer = tally->model->trace->rank},
                                {.text = group ? model_name(tally->model, group->name) : NULL},
                                {.integer = order}});
}

static void add_entry(Tally *tally, const FlightRecord *record, size_t order)
{
    const FlightEntry *entry = &record->entries.items[order];
    Cell *row = row_of(tally, &record->groups.items[entry->group], (int64_t)order);
    row[DUMPED_OPERATION].text = table_text(tally->table, operation_names[entry->operation]);
    row[DUMPED_STATE].text = table_text(tally->table, flight_state_names[entry->state]);
    row[DUMPED_SEQUENCE].integer = entry->sequence;
    row[DUMPED_PEER].integer = entry->peer;
    row[DUMPED_BYTES].integer = entry->bytes;
    row[DUMPED_SOURCE] = tally_name_cell(tally, entry->source);
}

static void collect(Tally *tally, const Model *model)
{
    const FlightRecord *record = &model->trace->flight;
    if (!record->is_present)
        return;
    if (record->groups.count == 0)
        row_of(tally, NULL, UNKNOWN);
    ARRAY_FOR_EACH (group, &record->groups) {
        Cell *row = row_of(tally, group, UNKNOWN);
        row[DUMPED_DESCRIPTION] = tally_name_cell(tally, group->description);
        row[DUMPED_MEMBERS] = tally_name_cell(tally, group->members);
        row[DUMPED_ENTERED].integer = group->entered;
        row[DUMPED_FINISHED].integer = group->finished;
        row[DUMPED_IS_ON_HOST].integer = group->is_on_host;
    }
    size_t *later = memory_zeroed(record->groups.count, sizeof *later);
    for (size_t i = record->entries.count; i-- > 0;)
        if (record->entries.items[i].state != FLIGHT_FINISHED ||
            later[record->entries.items[i].group]++ < RECENT_ENTRIES)
            add_entry(tally, record, i);
    free(later);
}

const View dumped_collectives_view = {
    .title = "Each rank's Flight Recorder dump",
    VIEW_COLUMNS(columns),
    .internal = true,
    .collect = collect,
};
