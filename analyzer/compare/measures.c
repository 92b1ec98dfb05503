/* The warm-ups are measured from the longest to the shortest, so that each step is collected only once.
 *
 * Example: for a run of 100 steps, the views are first collected over steps 10 to 99, which gives the values
 * after the long warm-up. They are then collected over steps 4 to 9 and merged into those tables, which gives
 * the values after a warm-up of 4 steps. Then step 3 is merged in, and so on down to step 0. */
#include "compare/measures.h"

#include "analysis/breakdown/code_places.h"
#include "analysis/rank_analysis.h"
#include "analysis/work.h"
#include "base/parallel.h"
#include "base/text.h"
#include "compare/breakdown.h"
#include "model/recorded_time.h"
#include "model/select.h"
#include "table/joins.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    int64_t rank, cycles;
    bool per_step;
    Model *model; /* NULL once the stretches of a long trace are joined */
    HostWork *work;
    CodePlaces *places;
    ViewId views[METRIC_COUNT]; /* the view that each metric reads */
    Table *tables[VIEW_COUNT];  /* of the steps that have been collected so far, without derived columns */
    Table *measures, *breakdown;
    ARRAY(const Metric *) metric_of_row; /* for each row of the measures */
} Measuring;

/* One call of parallel_for(), which collects a set of views over the selected steps. */
typedef struct {
    Measuring *measuring;
    RankAnalysis analysis;
    uint64_t views;
} Pass;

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

bool measures_have_table(const Table *measures, const char *table)
{
    for (size_t row = 0; row < measures->row_count; row++)
        if (text_equal(table_row(measures, row)[MEASURE_TABLE].text, table))
            return true;
    return false;
}

double measures_value(Table *measures, const Metric *metric, const char *name, bool per_step,
                      int64_t warmup_steps)
{
    const Cell keys[] = {
        {.text = metric->table}, {.text = name}, {.text = metric->column}, {.integer = per_step}};
    uint32_t row = table_find(measures, keys);
    return row == NONE ? NAN : table_row(measures, row)[MEASURE_VALUES + warmup_index(warmup_steps)].real;
}

/* The merge keeps the larger value, which is the worse rank's. Failed calls add up instead, and of a figure
 * that should be high the lower one is kept. */
void measures_merge_ranks(Table **whole, Table *rank)
{
    for (size_t i = 0; *whole && i < rank->row_count; i++) {
        Cell *row = table_row(rank, i);
        const Metric *metric = metric_find(row[MEASURE_TABLE].text, row[MEASURE_METRIC].text);
        uint32_t known = metric && (metric->names_errors || metric->higher_is_better)
                             ? table_find_keys(*whole, row, rank->key_count)
                             : NONE;
        for (int column = MEASURE_VALUES; known != NONE && column < MEASURE_COLUMN_COUNT; column++) {
            double *other = &table_row(*whole, known)[column].real;
            if (metric->names_errors)
                row[column].real += fmax(*other, 0);
            else
                row[column].real = *other = fmin(*other, row[column].real);
        }
    }
    table_merge(whole, rank);
}

static bool reads_derived_column(const Measuring *measuring, ViewId view, const Table *table)
{
    for (int id = 0; id < METRIC_COUNT; id++)
        if (measuring->views[id] == view &&
            table->columns[metric_column(&all_metrics[id], table)].merge == MERGE_DERIVED)
            return true;
    return false;
}

static void collect_view(void *context, size_t view)
{
    Pass *pass = context;
    if (!(pass->views >> view & 1))
        return;
    Table *part = view_collect_from(view, &pass->analysis, 0), **whole = &pass->measuring->tables[view];
    /* Deriving a median sorts its samples, which is slow, so they are dropped if no metric could need them.
     */
    if (!reads_derived_column(pass->measuring, view, part))
        table_drop_samples(part);
    if (!view_get(view)->adds_over_steps) {
        table_free(*whole);
        *whole = NULL;
    }
    table_merge(whole, part);
}

static void collect_views(Measuring *measuring, uint64_t views)
{
    Pass pass = {.measuring = measuring, .analysis = rank_analysis_new(measuring->model), .views = views};
    pass.analysis.work = measuring->work;
    pass.analysis.places = measuring->places;
    parallel_for(VIEW_COUNT, collect_view, &pass);
    rank_analysis_free(&pass.analysis);
}

/* The tables cover the steps from `end` on. This extends them to cover the steps from `first` on. A view
 * whose tables do not add up over steps is collected again over all of those steps. */
static void add_steps(Measuring *measuring, size_t first, size_t end)
{
    uint64_t adding = 0, others = 0;
    for (int id = 0; id < METRIC_COUNT; id++)
        *(view_get(measuring->views[id])->adds_over_steps ? &adding : &others) |= UINT64_C(1)
                                                                                  << measuring->views[id];
    model_select_positions(measuring->model, first, end);
    collect_views(measuring, adding);
    /* These views do not read Model.launched, which takes longer to compute than they do. */
    if (others & ~(NEEDS(run) | NEEDS(communication) | NEEDS(errors) | NEEDS(serving)))
        model_select_positions(measuring->model, first, measuring->model->steps.count);
    else
        model_select_later_steps(measuring->model, end);
    collect_views(measuring, others);
}

static Cell *measure_of(Measuring *measuring, const Metric *metric, const char *name)
{
    const Cell keys[] = {
        {.text = metric->table}, {.text = name}, {.text = metric->column}, {.integer = measuring->per_step}};
    size_t row = table_find_or_add(measuring->measures, keys);
    if (row == measuring->metric_of_row.count)
        *array_push(&measuring->metric_of_row) = metric;
    return table_row(measuring->measures, row);
}

static bool adds_up(const Metric *metric, const Table *table)
{
    Merge merge = table->columns[metric_column(metric, table)].merge;
    return metric->adds_up || merge == MERGE_SUM || merge == MERGE_COMPARED;
}

/* Derives a copy of the row, since the row itself will be merged with more steps. Returns NAN if the amount
 * is not known. */
static double amount_in(ViewId view, const Table *table, size_t row, int column, const RunTotals *totals)
{
    Cell copy[MOST_COLUMNS];
    memcpy(copy, table_row(table, row), table->column_count * sizeof *copy);
    if (view_get(view)->derive)
        view_get(view)->derive(copy, totals);
    CellKind kind = table->columns[column].kind;
    return !cell_is_known(kind, copy[column]) ? NAN
           : cell_kind_is_real(kind)          ? copy[column].real
                                              : (double)copy[column].integer;
}

static void read_metric(Measuring *measuring, const Metric *metric, const RunTotals *totals, int value_column)
{
    ViewId view = measuring->views[metric_id(metric)];
    const Table *table = measuring->tables[view];
    int column = metric_column(metric, table);
    bool is_sum = adds_up(metric, table);
    if (metric->zero_if_absent)
        measure_of(measuring, metric, "step")[value_column].real = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        double amount = amount_in(view, table, row, column, totals);
        char *name = isnan(amount) ? NULL : metric_name_of_row(metric, table, row);
        if (!name)
            continue;
        Cell *measure = measure_of(measuring, metric, name);
        double *value = &measure[value_column].real;
        *value = is_sum && !isnan(*value) ? *value + amount : fmax(*value, amount);
        if (!measure[MEASURE_EXEMPTION].text)
            measure[MEASURE_EXEMPTION].text = table_text(
                measuring->measures, exemption_to_cell(metric_exemption_of_row(metric, table, row)).text);
        free(name);
    }
}

/* Fills one value column of the measures from the steps that have been collected so far. */
static void read_metrics(Measuring *measuring, int value_column)
{
    RunTotals totals = run_totals(measuring->tables[VIEW_run]);
    /* Without steps, each profiler cycle counts as one step. */
    int64_t steps = totals.steps > 0 ? totals.steps : measuring->cycles;
    breakdown_add_warmup(measuring->breakdown, measuring->rank, measuring->per_step,
                         measuring->tables[VIEW_step_parts], value_column - MEASURE_VALUES, steps);
    double divisors[METRIC_COUNT];
    for (int id = 0; id < METRIC_COUNT; id++) {
        read_metric(measuring, &all_metrics[id], &totals, value_column);
        bool is_sum = adds_up(&all_metrics[id], measuring->tables[measuring->views[id]]);
        divisors[id] = is_sum && !all_metrics[id].is_per_run ? (double)steps : 1;
    }
    for (size_t row = 0; row < measuring->measures->row_count; row++) {
        const Metric *metric = measuring->metric_of_row.items[row];
        double *value = &table_row(measuring->measures, row)[value_column].real;
        *value /= divisors[metric_id(metric)];
        if (metric->unit == CELL_TIME)
            *value = round(*value);
    }
}

static int64_t steps_in_warmup(int warmup, int64_t long_warmup_steps)
{
    return warmup == LONG_WARMUP ? long_warmup_steps : warmup;
}

static void measure_after_warmups(Measuring *measuring, int64_t long_warmup_steps)
{
    int64_t end = measuring->model->steps.count;
    for (int warmup = LONG_WARMUP; warmup >= 0; warmup--) {
        int64_t first = steps_in_warmup(warmup, long_warmup_steps);
        if (first >= end)
            continue;
        add_steps(measuring, first, end);
        read_metrics(measuring, MEASURE_VALUES + warmup);
        end = first;
    }
}

/* A rank with no steps has no warm-up, so every column holds the whole run. */
static void measure_whole_run(Measuring *measuring)
{
    read_metrics(measuring, MEASURE_VALUES);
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

static Measuring measuring_new(int64_t rank, bool per_step, Table *breakdown)
{
    Measuring measuring = {rank, 1, per_step, .measures = measures_new_table(), .breakdown = breakdown};
    for (int id = 0; id < METRIC_COUNT; id++)
        measuring.views[id] = metric_view(&all_metrics[id]);
    return measuring;
}

static Measuring measuring_of(Model *model, Table *breakdown)
{
    Measuring measuring = measuring_new(model->trace->rank, model->steps.count > 0, breakdown);
    measuring.cycles = trace_cycle_count(model->trace);
    measuring.model = model;
    measuring.work = host_work_measure(model);
    measuring.places = code_places_find(model);
    return measuring;
}

static void free_tables(Table *tables[VIEW_COUNT])
{
    for (int view = 0; view < VIEW_COUNT; view++) {
        table_free(tables[view]);
        tables[view] = NULL;
    }
}

/* Returns the measures. */
static Table *measuring_finish(Measuring *measuring)
{
    drop_small_rows(measuring);
    free_tables(measuring->tables);
    array_free(&measuring->metric_of_row);
    free(measuring->work);
    if (measuring->places)
        code_places_free(measuring->places);
    return measuring->measures;
}

static Table *measure_model(Model *model, int64_t long_warmup_steps, Table *breakdown)
{
    Measuring measuring = measuring_of(model, breakdown);
    if (model->steps.count > 0) {
        measure_after_warmups(&measuring, long_warmup_steps);
    } else {
        add_steps(&measuring, 0, 0);
        measure_whole_run(&measuring);
    }
    return measuring_finish(&measuring);
}

Table *measures_collect(Model *model, int64_t long_warmup_steps, Table **breakdown)
{
    *breakdown = breakdown_new_table();
    Table *measures = measure_model(model, long_warmup_steps, *breakdown);
    if (model->step_source != STEPS_STATED) {
        model_forget_inferred_steps(model);
        table_merge(&measures, measure_model(model, long_warmup_steps, *breakdown));
    }
    breakdown_limit_rows(breakdown);
    return measures;
}

/* Collects all the views over the selected steps, into an empty set of tables. */
static void collect_into(Measuring *measuring, Table *tables[VIEW_COUNT])
{
    uint64_t views = 0;
    for (int id = 0; id < METRIC_COUNT; id++)
        views |= UINT64_C(1) << measuring->views[id];
    collect_views(measuring, views);
    memcpy((void *)tables, (void *)measuring->tables, sizeof measuring->tables);
    memset((void *)measuring->tables, 0, sizeof measuring->tables);
}

static void collect_steps_of_stretch(Model *model, int64_t long_warmup_steps, MeasuredStretches *measured)
{
    Measuring measuring = measuring_of(model, NULL);
    bool has_warmup = false;
    ARRAY_FOR_EACH (step, &model->steps)
        has_warmup |=
            step->share == SHARE_OWN && model->steps_before + (step - model->steps.items) < long_warmup_steps;
    for (int warmup = 0; warmup < (has_warmup ? WARMUP_COUNT : 1); warmup++) {
        int64_t first = has_warmup ? steps_in_warmup(warmup, long_warmup_steps) - model->steps_before : 0;
        if (model->steps.count > 0)
            model_select_positions(model, value_max(first, 0), model->steps.count);
        else
            model_select(model, (StepRange){0, -1});
        collect_into(&measuring, measured->of[has_warmup ? warmup : MEASURED_LATER]);
    }
    table_free(measuring_finish(&measuring));
}

MeasuredStretches *measures_collect_stretch(Model *model, int64_t long_warmup_steps)
{
    MeasuredStretches *measured = memory_zeroed(1, sizeof *measured);
    measured->rank = model->trace->rank;
    measured->has_stated_steps =
        model->step_source == STEPS_STATED && (model->trace->stretch.marks_steps || model->steps.count > 0);
    collect_steps_of_stretch(model, long_warmup_steps, measured);
    if (measured->has_stated_steps)
        return measured;
    if (model->steps.count > 0)
        model_forget_inferred_steps(model);
    Measuring measuring = measuring_of(model, NULL);
    model_select_positions(model, 0, 0);
    collect_into(&measuring, measured->of[MEASURED_WHOLE]);
    table_free(measuring_finish(&measuring));
    return measured;
}

void measures_join(MeasuredStretches *whole, MeasuredStretches *later)
{
    for (int set = 0; set < MEASURED_SETS; set++)
        for (int view = 0; view < VIEW_COUNT; view++)
            if (later->of[set][view])
                view_join(view, &whole->of[set][view], later->of[set][view]);
    whole->has_stated_steps |= later->has_stated_steps;
    free(later);
}

static Table *measure_joined_steps(MeasuredStretches *measured, Table *breakdown)
{
    Measuring measuring = measuring_new(measured->rank, true, breakdown);
    for (int warmup = LONG_WARMUP; warmup >= 0; warmup--) {
        for (int view = 0; view < VIEW_COUNT; view++) {
            const Table *later = measured->of[MEASURED_LATER][view];
            measuring.tables[view] = later ? table_copy(later) : NULL;
            if (measured->of[warmup][view])
                view_join(view, &measuring.tables[view], measured->of[warmup][view]);
        }
        if (run_totals(measuring.tables[VIEW_run]).steps > 0)
            read_metrics(&measuring, MEASURE_VALUES + warmup);
        free_tables(measuring.tables);
    }
    free_tables(measured->of[MEASURED_LATER]);
    return measuring_finish(&measuring);
}

Table *measures_of_stretches(MeasuredStretches *measured, Table **breakdown)
{
    *breakdown = breakdown_new_table();
    Table *measures = measure_joined_steps(measured, *breakdown);
    Measuring measuring = measuring_new(measured->rank, false, *breakdown);
    memcpy((void *)measuring.tables, (void *)measured->of[MEASURED_WHOLE], sizeof measuring.tables);
    if (!measured->has_stated_steps)
        measure_whole_run(&measuring);
    table_merge(&measures, measuring_finish(&measuring));
    breakdown_limit_rows(breakdown);
    free(measured);
    return measures;
}
