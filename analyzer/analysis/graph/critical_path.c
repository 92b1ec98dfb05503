/* The time on each step's critical path, by part and by name. */
#include "analysis/graph/path.h"
#include "analysis/rank_analysis.h"
#include "analysis/tally.h"

#include <stdlib.h>

enum {
    RANK,
    ROUND,
    STEP,
    PART,
    NAME,
    PATH,
    SHARE,
    INFERRED,
    STEP_LENGTH,
    POSITION
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [ROUND] = {"round", CELL_ID, MERGE_KEY, SHOW_NEVER},
    [STEP] = {"step", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [PART] = {"part", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [NAME] = {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [PATH] = {"path_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [SHARE] = {"share", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [INFERRED] = {"inferred", CELL_FLAG, MERGE_MAX, SHOW_IF_NONZERO},
    [STEP_LENGTH] = {"step_ns", CELL_TIME, MERGE_MAX, SHOW_NEVER},
    /* The page joins this table to the steps table by position. */
    [POSITION] = {"position", CELL_ID, MERGE_MIN, SHOW_NEVER},
};

typedef struct {
    Tally *tally;
    int64_t round, number; /* of the step, or UNKNOWN for a run with no steps */
    size_t first_row;      /* the rows before this one belong to earlier steps */
    uint32_t *rows;        /* indexed by name and part: the latest row for them plus 1, or 0 */
} Counter;

static void count_segment(void *context, const Segment *segment)
{
    Counter *counter = context;
    const Model *model = counter->tally->model;
    NameId name = path_name(model, segment);
    uint32_t *known = &counter->rows[(size_t)name * PART_COUNT + segment->part];
    if (*known <= counter->first_row) {
        Cell keys[] = {{.integer = model->trace->rank},
                       {.integer = counter->round},
                       {.integer = counter->number},
                       {.text = part_names[segment->part]},
                       {.text = path_label(model, segment->part, name)}};
        *known = tally_index_of(counter->tally, tally_keyed(counter->tally, NOWHERE, keys)) + 1;
    }
    Cell *row = tally_row(counter->tally, *known - 1);
    cell_add(&row[PATH], segment->end_ns - segment->start_ns);
    cell_raise(&row[INFERRED], segment->inferred);
}

/* Completes the rows of one step. Its length is the sum of their times. */
static void finish_step(Tally *tally, size_t first_row, uint32_t step)
{
    int64_t length_ns = 0;
    for (size_t i = first_row; i < tally->table->row_count; i++)
        length_ns = value_add(length_ns, tally_row(tally, i)[PATH].integer);
    for (size_t i = first_row; i < tally->table->row_count; i++) {
        tally_row(tally, i)[STEP_LENGTH].integer = length_ns;
        if (step != NONE)
            cell_lower(&tally_row(tally, i)[POSITION], tally->model->steps_before + step);
    }
}

static void count_step(Counter *counter, HostCursors *cursors, uint32_t step)
{
    const Step *steps = counter->tally->model->steps.items;
    int64_t round = step == NONE ? UNKNOWN : steps[step].round;
    int64_t number = step == NONE ? UNKNOWN : steps[step].number;
    /* Threads that run the same step at the same time share its rows. */
    if (round != counter->round || number != counter->number)
        counter->first_row = counter->tally->table->row_count;
    counter->round = round;
    counter->number = number;
    path_visit(cursors, path_span_of_step(cursors->graph, step), count_segment, counter);
    finish_step(counter->tally, counter->first_row, step);
}

static void collect(Tally *tally, const Model *model)
{
    HostCursors cursors = host_cursors_new(rank_graph(tally->analysis));
    Counter counter = {.tally = tally};
    counter.rows = memory_zeroed(names_limit(&model->trace->names), PART_COUNT * sizeof *counter.rows);
    if (model->steps.count == 0 && model->whole_run)
        count_step(&counter, &cursors, NONE);
    for (size_t step = 0; step < model->steps.count; step++)
        if (model->steps.items[step].selected)
            count_step(&counter, &cursors, step);
    free(counter.rows);
    host_cursors_free(&cursors);
}

/* Without steps, each stretch has added to the same rows. */
static void finish_stretches(ViewId id, Table *table)
{
    int64_t length_ns = 0;
    for (size_t i = 0; i < table->row_count; i++)
        length_ns = value_add(length_ns, view_own_cells(id, table, i)[PATH].integer);
    for (size_t i = 0; i < table->row_count; i++)
        if (view_own_cells(id, table, i)[STEP].integer == UNKNOWN)
            view_own_cells(id, table, i)[STEP_LENGTH].integer = length_ns;
}

static void derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    row[SHARE] = share_of(row[PATH], row[STEP_LENGTH].integer);
}

const View critical_path_view = {
    .title = "Critical path",
    VIEW_COLUMNS(columns),
    .order = {"rank", "round", "step", "path_ns"},
    .cpu_order = {"path_ns"},
    .needs_steps = true,
    .finish_stretches = finish_stretches,
    .collect = collect,
    .derive = derive,
};
