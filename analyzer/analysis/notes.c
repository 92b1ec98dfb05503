/* The notes of the recorder and the importers on how the trace was made, and of the model on its steps. */
#include "analysis/tally.h"

static const Column columns[] = {{"note", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS}};

static void collect(Tally *tally, const Model *model)
{
    ARRAY_FOR_EACH (note, &model->trace->run.notes)
        tally_keyed(tally, NOWHERE, (Cell[]){{.text = model_name(model, *note)}});
    if (model->step_source == STEPS_FROM_OPTIMIZER)
        tally_keyed(
            tally, NOWHERE,
            (Cell[]){{.text = "The trace marks no steps, so they are inferred from the optimizer's steps."}});
}

const View notes_view = {
    .title = "Notes",
    VIEW_COLUMNS(columns),
    .layout = LAYOUT_WARNINGS,
    .brief_rows = 8,
    .collect = collect,
};
