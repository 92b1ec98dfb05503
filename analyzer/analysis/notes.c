/* The notes of the recorder and the importers on how the trace was made. */
#include "analysis/tally.h"

static const Column columns[] = {{"note", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS}};

static void collect(Tally *tally, const Model *model)
{
    ARRAY_FOR_EACH (note, &model->trace->run.notes)
        tally_keyed(tally, NOWHERE, (Cell[]){{.text = model_name(model, *note)}});
}

const View notes_view = {
    .title = "Notes",
    VIEW_COLUMNS(columns),
    .layout = LAYOUT_WARNINGS,
    .brief_rows = 8,
    .collect = collect,
};
