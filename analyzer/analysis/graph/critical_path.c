/* What each step's critical path is made of. */
#include "analysis/graph/path.h"
#include "analysis/rank_analysis.h"
#include "analysis/tally.h"

#include <stdlib.h>

enum {
    RANK,
    STEP,
    PART,
    NAME,
    PATH,
    SHARE,
    INFERRED,
    STEP_LENGTH
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [STEP] = {"step", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [PART] = {"part", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [NAME] = {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [PATH] = {"path_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [SHARE] = {"share", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
    [INFERRED] = {"inferred", CELL_FLAG, MERGE_MAX, SHOW_IF_NONZERO},
    [STEP_LENGTH] = {"step_ns", CELL_TIME, MERGE_MAX, SHOW_NEVER},
};

typedef struct {
    Tally *tally;
    int64_t step;
    size_t first_row; /* rows before it are those of earlier steps */
    uint32_t *rows;   /* by name and part: the last row + 1 */
} Counter;

static void count_segment(void *context, const Segment *segment)
{
    Counter *counter = context;
    const Model *model = counter->tally->model;
    NameId name = path_name(model, segment);
    uint32_t *known = &counter->rows[(size_t)name * PART_COUNT + segment->part];
    if (*known <= counter->first_row) {
        Cell keys[] = {{.integer = model->trace->rank},
                       {.integer = counter->step},
                       {.text = part_names[segment->part]},
                       {.text = path_label(model, segment->part, name)}};
        *known = tally_index_of(counter->tally, tally_keyed(counter->tally, keys, NOWHERE)) + 1;
    }
    Cell *row = tally_row(counter->tally, *known - 1);
    cell_add(&row[PATH], segment->end_ns - segment->start_ns);
    cell_raise(&row[INFERRED], segment->inferred);
}

static void count_step(Counter *counter, Lanes *lanes, uint32_t step)
{
    counter->step = step == NONE ? UNKNOWN : counter->tally->model->steps.items[step].number;
    counter->first_row = counter->tally->table->row_count;
    path_visit(lanes, path_span_of_step(lanes->graph, step), count_segment, counter);
}

/* Steps that share a number share rows, so a step's length is what its rows add up to. */
static void measure_steps(Tally *tally)
{
    IdMap first_rows = {0};
    for (size_t i = 0; i < tally->table->row_count; i++) {
        const Cell *row = tally_row(tally, i);
        uint32_t *first = id_map_at(&first_rows, row[STEP].integer, 0);
        *first = value_min(*first, i);
        cell_add(&tally_row(tally, *first)[STEP_LENGTH], row[PATH].integer);
    }
    for (size_t i = 0; i < tally->table->row_count; i++) {
        Cell *row = tally_row(tally, i);
        row[STEP_LENGTH] = tally_row(tally, id_map_get(&first_rows, row[STEP].integer, 0))[STEP_LENGTH];
    }
    id_map_free(&first_rows);
}

static void collect(Tally *tally, const Model *model)
{
    Lanes lanes = lanes_new(rank_graph(tally->analysis));
    Counter counter = {.tally = tally};
    counter.rows = memory_zeroed(names_limit(&model->trace->names), PART_COUNT * sizeof *counter.rows);
    if (model->steps.count == 0 && model->whole_run)
        count_step(&counter, &lanes, NONE);
    for (size_t step = 0; step < model->steps.count; step++)
        if (model->steps.items[step].selected)
            count_step(&counter, &lanes, step);
    measure_steps(tally);
    free(counter.rows);
    lanes_free(&lanes);
}

static void derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    row[SHARE] = share_of(row[PATH], row[STEP_LENGTH].integer);
}

const View critical_path_view = {
    .title = "Critical path",
    VIEW_COLUMNS(columns),
    .order = {"rank", "step", "path_ns"},
    .cpu_order = {"path_ns"},
    .collect = collect,
    .derive = derive,
};
