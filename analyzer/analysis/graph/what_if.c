/* The step time that the rules of --what-if predict. */
#include "analysis/graph/what_if.h"

#include "analysis/graph/replay.h"
#include "analysis/shared.h"
#include "analysis/tally.h"

#include <stdlib.h>

enum {
    RANK,
    STEPS,
    STEP,
    PREDICTED_STEP,
    SAVED_SHARE,
    SAVING,
    WALL,
    PREDICTED_WALL,
    CPU,
    PREDICTED_CPU
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [STEPS] = {"steps", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [STEP] = {"step_ns", CELL_TIME, MERGE_DERIVED, SHOW_ALWAYS},
    [PREDICTED_STEP] = {"predicted_step_ns", CELL_TIME, MERGE_DERIVED, SHOW_ALWAYS},
    [SAVED_SHARE] = {"saved_share", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [SAVING] = {"saving_ns", CELL_TIME, MERGE_DERIVED, SHOW_IN_DATA},
    [WALL] = {"wall_ns", CELL_TIME, MERGE_SUM, SHOW_IN_DATA},
    [PREDICTED_WALL] = {"predicted_wall_ns", CELL_TIME, MERGE_SUM, SHOW_IN_DATA},
    [CPU] = {"cpu_ns", CELL_TIME, MERGE_SUM, SHOW_IN_DATA},
    [PREDICTED_CPU] = {"predicted_cpu_ns", CELL_TIME, MERGE_SUM, SHOW_IN_DATA},
};

static const Column match_columns[] = {{"rule", CELL_ID, MERGE_KEY, SHOW_ALWAYS}};

static void add_step(Tally *tally, uint32_t step, ReplayedStep measured, ReplayedStep predicted)
{
    Where where = NOWHERE;
    where.step = step;
    Cell *row = tally_keyed(tally, (Cell[]){{.integer = tally->model->trace->rank}}, where);
    row[STEPS].integer++;
    cell_add(&row[WALL], measured.wall_ns);
    cell_add(&row[PREDICTED_WALL], predicted.wall_ns);
    cell_add(&row[CPU], measured.cpu_ns);
    cell_add(&row[PREDICTED_CPU], predicted.cpu_ns);
}

static void collect(Tally *tally, const Model *model)
{
    const Scalings *scalings = tally->subject->what_if;
    if (!scalings || scalings->count == 0)
        return;
    Factors factors = factors_new(model, scalings);
    ReplayedStep *predicted = replay_steps(subject_graph(tally->subject), &factors);
    int64_t span_ns = model->end_ns - model->start_ns;
    if (model->steps.count == 0 && model->whole_run)
        add_step(tally, NONE, (ReplayedStep){span_ns, span_ns}, predicted[0]);
    for (uint32_t i = 0; i < model->steps.count; i++) {
        const Step *step = &model->steps.items[i];
        if (step->selected)
            add_step(tally, i, (ReplayedStep){step->end_ns - step->start_ns, step->wall_ns}, predicted[i]);
    }
    free(predicted);
    factors_free(&factors);
}

static void derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    row[STEP] = cell_average(row[WALL], row[STEPS].integer);
    row[PREDICTED_STEP] = cell_average(row[PREDICTED_WALL], row[STEPS].integer);
    if (row[WALL].integer >= 0 && row[PREDICTED_WALL].integer >= 0)
        row[SAVING].integer = row[WALL].integer - row[PREDICTED_WALL].integer;
    row[SAVED_SHARE] = share_of(row[SAVING], row[WALL].integer);
}

static void collect_matches(Tally *tally, const Model *model)
{
    const Scalings *scalings = tally->subject->what_if;
    for (size_t i = 0; scalings && i < scalings->count; i++)
        if (scaling_applies(model, &scalings->items[i]))
            tally_keyed(tally, (Cell[]){{.integer = i}}, NOWHERE);
}

bool what_if_check(Table *matches, const Scalings *scalings, Error *error)
{
    for (size_t i = 0; i < scalings->count; i++)
        if (!matches || table_find(matches, (Cell[]){{.integer = i}}) == NONE)
            return error_set(error, "--what-if: no kernel, copy, call, operator or range matches '%s'",
                             scalings->items[i].pattern);
    return true;
}

const View what_if_view = {
    .title = "What if",
    VIEW_COLUMNS(columns),
    .splits = BY(STEP),
    .needs = NEEDS(what_if_matches),
    .collect = collect,
    .derive = derive,
};

const View what_if_matches_view = {
    .title = "Rules of --what-if that match",
    VIEW_COLUMNS(match_columns),
    .internal = true,
    .collect = collect_matches,
};
