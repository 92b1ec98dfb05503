#include "compare/measures.h"

#include "analysis/rank_analysis.h"
#include "analysis/work.h"
#include "base/parallel.h"
#include "model/select.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    Model *model;
    HostWork *work;
    uint64_t views; /* those that some metric reads */
    Table *measures;
    ARRAY(const Metric *) metric_of_row; /* for each row of the measures */

    /* For the warm-up that is being measured: */
    RankAnalysis analysis;
    Table *tables[VIEW_COUNT];
} Measuring;

Table *measures_new_table(void)
{
    static const Column columns[MEASURE_COLUMN_COUNT] = {
        {"table", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},       {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
        {"metric", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},      {"per_step", CELL_FLAG, MERGE_KEY, SHOW_ALWAYS},
        {"exemption", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS}, {"after_0", CELL_REAL, MERGE_MAX, SHOW_ALWAYS},
        {"after_1", CELL_REAL, MERGE_MAX, SHOW_ALWAYS},     {"after_2", CELL_REAL, MERGE_MAX, SHOW_ALWAYS},
        {"after_3", CELL_REAL, MERGE_MAX, SHOW_ALWAYS},     {"after_4", CELL_REAL, MERGE_MAX, SHOW_ALWAYS},
        {"after_long", CELL_REAL, MERGE_MAX, SHOW_ALWAYS},
    };
    return table_new("measures", columns, COUNT_OF(columns));
}

static void collect_view(void *context, size_t view)
{
    Measuring *measuring = context;
    if (measuring->views >> view & 1)
        measuring->tables[view] = view_collect_from(view, &measuring->analysis, 0);
}

/* Makes the same tables as a report of the steps after the warm-up. */
static void collect_views(Measuring *measuring, int64_t warmup_steps)
{
    model_select_after(measuring->model, warmup_steps);
    measuring->analysis = rank_analysis_new(measuring->model);
    measuring->analysis.work = measuring->work;
    parallel_for(VIEW_COUNT, collect_view, measuring);
    rank_analysis_free(&measuring->analysis);
    RunTotals totals = run_totals(measuring->tables[VIEW_run]);
    for (int view = 0; view < VIEW_COUNT; view++)
        if (measuring->tables[view])
            view_derive(view, measuring->tables[view], &totals);
}

static Cell *measure_of(Measuring *measuring, const Metric *metric, const char *name)
{
    const Cell keys[] = {{.text = metric->table},
                         {.text = name},
                         {.text = metric->column},
                         {.integer = measuring->model->steps.count > 0}};
    size_t row = table_find_or_add(measuring->measures, keys);
    if (row == measuring->metric_of_row.count)
        *array_push(&measuring->metric_of_row) = metric;
    return table_row(measuring->measures, row);
}

static int column_of(const Metric *metric, const Table *table)
{
    int column = table_column(table, metric->view_column ? metric->view_column : metric->column);
    assert(table->columns[column].kind == metric->unit && "a metric's unit must be the kind of its column");
    return column;
}

static bool adds_up(const Metric *metric, const Table *table)
{
    Merge merge = table->columns[column_of(metric, table)].merge;
    return metric->adds_up || merge == MERGE_SUM || merge == MERGE_COMPARED;
}

static void read_metric(Measuring *measuring, const Metric *metric, int value_column)
{
    const Table *table = measuring->tables[metric_view(metric)];
    int column = column_of(metric, table);
    bool is_sum = adds_up(metric, table);
    if (metric->zero_if_absent)
        measure_of(measuring, metric, "step")[value_column].real = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        int64_t amount = table_row(table, row)[column].integer;
        char *name = amount == UNKNOWN ? NULL : metric_name_of_row(metric, table, row);
        if (!name)
            continue;
        Cell *measure = measure_of(measuring, metric, name);
        double *value = &measure[value_column].real;
        *value = is_sum && !isnan(*value) ? *value + (double)amount : fmax(*value, (double)amount);
        if (metric->exemption_of && !measure[MEASURE_EXEMPTION].text)
            measure[MEASURE_EXEMPTION].text = table_text(
                measuring->measures, exemption_to_cell(metric->exemption_of(metric, table, row)).text);
        free(name);
    }
}

static void measure_after(Measuring *measuring, int64_t warmup_steps, int value_column)
{
    collect_views(measuring, warmup_steps);
    double steps = value_max((int64_t)measuring->model->steps.count - warmup_steps, 1);
    double divisors[METRIC_COUNT];
    for (const Metric *metric = all_metrics; metric < all_metrics + METRIC_COUNT; metric++) {
        read_metric(measuring, metric, value_column);
        divisors[metric_id(metric)] = adds_up(metric, measuring->tables[metric_view(metric)]) ? steps : 1;
    }
    for (size_t row = 0; row < measuring->measures->row_count; row++) {
        const Metric *metric = measuring->metric_of_row.items[row];
        double *value = &table_row(measuring->measures, row)[value_column].real;
        *value /= divisors[metric_id(metric)];
        if (metric->unit == CELL_TIME)
            *value = round(*value);
    }
    for (int view = 0; view < VIEW_COUNT; view++) {
        table_free(measuring->tables[view]);
        measuring->tables[view] = NULL;
    }
}

/* A rank with no steps has no warm-up, so every column holds the whole run. */
static void measure_whole_run(Measuring *measuring)
{
    measure_after(measuring, 0, MEASURE_VALUES);
    for (size_t row = 0; row < measuring->measures->row_count; row++) {
        Cell *values = table_row(measuring->measures, row) + MEASURE_VALUES;
        for (int warmup = 1; warmup < WARMUP_COUNT; warmup++)
            values[warmup] = values[0];
    }
}

static void drop_small_rows(Measuring *measuring)
{
    Table *measures = measuring->measures;
    uint32_t *kept = memory_new(measures->row_count, sizeof *kept);
    size_t count = 0;
    for (size_t row = 0; row < measures->row_count; row++) {
        int64_t least = measuring->metric_of_row.items[row]->least_kept;
        bool keep = least == 0;
        for (int warmup = 0; warmup < WARMUP_COUNT; warmup++)
            keep |= table_row(measures, row)[MEASURE_VALUES + warmup].real >= (double)least;
        if (keep)
            kept[count++] = row;
    }
    table_arrange(measures, kept, count);
    free(kept);
}

Table *measures_collect(Model *model, unsigned warmups, int64_t long_warmup_steps)
{
    Measuring measuring = {.model = model,
                           .work = host_work_measure(model),
                           .views = NEEDS(run),
                           .measures = measures_new_table()};
    for (const Metric *metric = all_metrics; metric < all_metrics + METRIC_COUNT; metric++)
        measuring.views |= UINT64_C(1) << metric_view(metric);
    if (model->steps.count == 0)
        measure_whole_run(&measuring);
    for (int warmup = 0; warmup < WARMUP_COUNT; warmup++) {
        int64_t steps = warmup == LONG_WARMUP ? long_warmup_steps : warmup;
        if (warmups >> warmup & 1 && steps < (int64_t)model->steps.count)
            measure_after(&measuring, steps, MEASURE_VALUES + warmup);
    }
    drop_small_rows(&measuring);
    array_free(&measuring.metric_of_row);
    free(measuring.work);
    return measuring.measures;
}
