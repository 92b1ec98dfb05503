/* The step time that the rules of --what-if predict. */
#include "analysis/graph/what_if.h"

#include "analysis/graph/replay.h"
#include "analysis/rank_analysis.h"
#include "analysis/ranks/waiting.h"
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
    PREDICTED_CPU,
    ALONE,
    PREDICTED_ALONE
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
    /* The rank's step time if it never waited for another rank, before and after the rules; 0 if not known.
     */
    [ALONE] = {"alone_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
    [PREDICTED_ALONE] = {"predicted_alone_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
};

static const Column match_columns[] = {{"rule", CELL_ID, MERGE_KEY, SHOW_ALWAYS}};

typedef struct {
    ReplayedStep *predicted;
    /* A replay with no rules and no waits for other ranks, or NULL if those waits are not known. If they are
     * known, `predicted` leaves them out too. */
    ReplayedStep *alone;
} Predictions;

static void add_step(Tally *tally, uint32_t step, ReplayedStep measured, const Predictions *predictions)
{
    size_t index = step == NONE ? 0 : step;
    ReplayedStep predicted = predictions->predicted[index];
    Where where = NOWHERE;
    where.step = step;
    Cell *row = tally_keyed(tally, where, (Cell[]){{.integer = tally->model->trace->rank}});
    row[STEPS].integer++;
    cell_add(&row[WALL], measured.wall_ns);
    cell_add(&row[PREDICTED_WALL], predicted.wall_ns);
    cell_add(&row[CPU], measured.cpu_ns);
    cell_add(&row[PREDICTED_CPU], predicted.cpu_ns);
    if (predictions->alone) {
        cell_add(&row[ALONE], predictions->alone[index].wall_ns);
        cell_add(&row[PREDICTED_ALONE], predicted.wall_ns);
    }
}

static ReplayedStep *replay_with(const Graph *graph, const Scalings *scalings, const int64_t waited_ns[])
{
    Factors factors = factors_new(graph->model, scalings);
    ReplayedStep *steps = replay_steps(graph, &factors, waited_ns);
    factors_free(&factors);
    return steps;
}

static void collect(Tally *tally, const Model *model)
{
    const Scalings *scalings = tally->analysis->what_if;
    if (!scalings || scalings->count == 0)
        return;
    const Graph *graph = rank_graph(tally->analysis);
    int64_t *waited_ns =
        tally->analysis->waiting ? waiting_of_kernels(tally->analysis->waiting, model) : NULL;
    Predictions predictions = {replay_with(graph, scalings, waited_ns),
                               waited_ns ? replay_with(graph, &(Scalings){0}, waited_ns) : NULL};
    const RangeSet *pauses = &model->trace->pauses;
    int64_t span_ns = range_set_outside(pauses, model_own_span(model).start_ns, model_own_span(model).end_ns);
    if (model->steps.count == 0 && model->whole_run)
        add_step(tally, NONE, (ReplayedStep){span_ns, span_ns}, &predictions);
    for (uint32_t i = 0; i < model->steps.count; i++) {
        const Step *step = &model->steps.items[i];
        if (step->selected)
            add_step(tally, i,
                     (ReplayedStep){range_set_outside(pauses, step->start_ns, step->end_ns), step->wall_ns},
                     &predictions);
    }
    free(predictions.predicted);
    free(predictions.alone);
    free(waited_ns);
}

/* The step time of the slowest rank, leaving out its waits for other ranks. */
typedef struct {
    int64_t measured_ns, predicted_ns;
} Pace;

/* Returns the index of the first row about the same step as this row. Without --by step, every row is about
 * the whole run. */
static uint32_t first_row_of_step(IdMap *first_rows, const Table *table, size_t row)
{
    if (table_find_column(table, "round") < 0)
        return 0;
    uint32_t *first = id_map_at(first_rows, table_cell(table, row, "round").integer,
                                table_cell(table, row, "step").integer);
    return *first = value_min(*first, row);
}

static void apply_pace(Cell row[], Pace pace)
{
    if (row[ALONE].integer == 0)
        return;
    int64_t wall_ns = value_add(row[WALL].integer, pace.predicted_ns - pace.measured_ns);
    row[PREDICTED_WALL].integer =
        value_max(wall_ns, value_min(row[PREDICTED_ALONE].integer, row[WALL].integer));
    row[PREDICTED_CPU].integer = UNKNOWN;
}

void what_if_join_ranks(Table *table)
{
    int first_column = table_column(table, columns[RANK].name);
    Pace *paces = memory_zeroed(table->row_count, sizeof *paces);
    IdMap first_rows = {0};
    for (size_t i = 0; i < table->row_count; i++) {
        const Cell *row = table_row(table, i) + first_column;
        Pace *pace = &paces[first_row_of_step(&first_rows, table, i)];
        pace->measured_ns = value_max(pace->measured_ns, row[ALONE].integer);
        pace->predicted_ns = value_max(pace->predicted_ns, row[PREDICTED_ALONE].integer);
    }
    for (size_t i = 0; i < table->row_count; i++)
        apply_pace(table_row(table, i) + first_column, paces[first_row_of_step(&first_rows, table, i)]);
    id_map_free(&first_rows);
    free(paces);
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
    const Scalings *scalings = tally->analysis->what_if;
    for (size_t i = 0; scalings && i < scalings->count; i++)
        if (scaling_applies(model, &scalings->items[i]))
            tally_keyed(tally, NOWHERE, (Cell[]){{.integer = i}});
}

bool what_if_check(Table *matches, const Scalings *scalings, Error *error)
{
    for (size_t i = 0; i < scalings->count; i++)
        if (!matches || table_find(matches, (Cell[]){{.integer = i}}) == NONE)
            return error_set(
                error, "--what-if: no kernel, copy, call, operator, range or phase matches '%s'%s",
                scalings->items[i].pattern,
                scalings->items[i].rank == UNKNOWN ? "" : " in that rank, or the run has no such rank");
    return true;
}

const View what_if_view = {
    .title = "What if",
    VIEW_COLUMNS(columns),
    .splits = BY(STEP),
    .needs = NEEDS(what_if_matches) | NEEDS(arrivals) | NEEDS(endings),
    .needs_steps = true,
    .collect = collect,
    .derive = derive,
};

const View what_if_matches_view = {
    .title = "Rules of --what-if that match",
    VIEW_COLUMNS(match_columns),
    .internal = true,
    .collect = collect_matches,
};
