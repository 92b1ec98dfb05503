/* Counts whatever was lost, repaired or doubtful. It covers the whole trace, whichever steps are selected. */
#include "analysis/health.h"

#include "analysis/tally.h"
#include "model/attributes.h"

enum {
    PROBLEM,
    COUNT,
    MEANING,
    IS_MINOR
};

static const Column columns[] = {
    [PROBLEM] = {"problem", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [COUNT] = {"count", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [MEANING] = {"meaning", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [IS_MINOR] = {"is_minor", CELL_FLAG, MERGE_DERIVED, SHOW_NEVER},
};

static const struct {
    const char *name, *meaning;
} problems[] = {
#define PROBLEM_ROW(constant, name, meaning) {name, meaning},
    HEALTH_PROBLEMS(PROBLEM_ROW)
#undef PROBLEM_ROW
};

static void collect(Tally *tally, const Model *model)
{
    for (int problem = 0; problem < HEALTH_PROBLEM_COUNT; problem++) {
        if (trace_own_health(model->trace, problem) == 0)
            continue;
        Cell *row = tally_keyed(tally, NOWHERE, (Cell[]){{.text = problems[problem].name}});
        row[COUNT].integer = model->trace->health[problem];
        row[MEANING].text = table_text(tally->table, problems[problem].meaning);
    }
}

void health_add(Table *health, HealthProblem problem, int64_t count)
{
    Cell *row = view_row_of_run(health, problems[problem].name) + health->column_count - COUNT_OF(columns);
    cell_add(&row[COUNT], count);
    row[MEANING].text = table_text(health, problems[problem].meaning);
}

static void derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    row[IS_MINOR].integer =
        health_is_minor(cell_choice(row[PROBLEM], health_problem_names, HEALTH_PROBLEM_COUNT));
}

const View health_view = {
    .title = "Health",
    VIEW_COLUMNS(columns),
    .layout = LAYOUT_WARNINGS,
    .brief_rows = HEALTH_PROBLEM_COUNT,
    .collect = collect,
    .derive = derive,
};
