#include "page/comparison_page.h"

#include "page/document.h"
#include "page/json.h"
#include "page/tables.h"

enum {
    SIDE,
    POSITION,
    NAME,
    DEVICES,
    RANKS,
    STEPS,
    MEDIAN_STEP,
    RUN_COLUMN_COUNT
};

static const Column run_columns[RUN_COLUMN_COUNT] = {
    [SIDE] = {"side", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [POSITION] = {"position", CELL_ID, MERGE_KEY, SHOW_NEVER},
    [NAME] = {"run", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [DEVICES] = {"devices", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [RANKS] = {"ranks", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [STEPS] = {"steps", CELL_COUNT, MERGE_MAX, SHOW_IF_NONZERO},
    [MEDIAN_STEP] = {"median_step_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
};

/* A run's step time is that of its slowest rank. */
static void add_run(Table *runs, Side side, int64_t position, const ComparedRun *run)
{
    const Table *ranks = run->run;
    for (size_t i = 0; i < ranks->row_count; i++) {
        const Cell *rank = table_row(ranks, i);
        table_merge_row(
            runs, (Cell[RUN_COLUMN_COUNT]){
                      [SIDE].text = side == BASELINE ? "baseline" : "candidate",
                      [POSITION].integer = position,
                      [NAME].text = run->name,
                      [DEVICES] = rank[table_column(ranks, "devices")],
                      [RANKS].integer = 1,
                      [STEPS] = rank[table_column(ranks, "steps")],
                      [MEDIAN_STEP].integer = samples_median(rank[table_column(ranks, "step_times")].samples),
                  });
    }
}

void comparison_page_write(FILE *out, const Comparison *comparison, TimeUnit unit)
{
    Table *runs = table_new("runs", run_columns, RUN_COLUMN_COUNT);
    runs->title = "Runs";
    for (int side = 0; side < SIDE_COUNT; side++)
        for (size_t i = 0; i < comparison->runs[side].count; i++)
            add_run(runs, side, i, &comparison->runs[side].items[i]);
    size_t counts[SHOWN_FIRST + 1] = {0};
    for (size_t row = 0; row < comparison->changes->row_count; row++)
        counts[table_row(comparison->changes, row)[CHANGE_PROMINENCE].integer]++;

    Draft data;
    draft_begin(&data);
    fprintf(data.stream, "{\"wholeRuns\":%s,", comparison->compares_whole_runs ? "true" : "false");
    fputs("\"baselineNs\":", data.stream);
    json_put_real(data.stream, comparison->baseline_step_ns);
    fprintf(data.stream, ",\"leadingRows\":%zu,\"notableRows\":%zu,\"tables\":", counts[SHOWN_FIRST],
            counts[SHOWN] + counts[SHOWN_IF_ASKED]);
    Table *tables[] = {comparison->verdict,          comparison->notes,   comparison->explanation,
                       comparison->replaced_kernels, comparison->changes, runs};
    page_tables_write(data.stream, tables, COUNT_OF(tables), MOST_LONE_TABLE_BYTES);
    document_write(out, "comparison", &data, unit);
    draft_free(&data);
    table_free(runs);
}
