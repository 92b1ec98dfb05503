#include "compare/aligned_metrics.h"

#include "base/text.h"
#include "compare/refusals.h"

#include <inttypes.h>
#include <math.h>

enum {
    KEY_COUNT = MEASURE_METRIC + 1
};

static bool choose_warmup(Comparison *comparison, const ComparedRun *run, int64_t *warmup, Error *error)
{
    int64_t steps = run_steps(run);
    bool given = comparison->rules->warmup != UNKNOWN;
    *warmup = steps == 0 ? 0 : given ? comparison->rules->warmup : DEFAULT_WARMUP_STEPS;
    if (steps == 0)
        comparison_note(comparison, "A run with no steps counts as one step, including its start-up. Use "
                                    "--step-at to divide it into steps.");
    if (steps == 0 || *warmup < steps)
        return true;
    if (given)
        return error_set(error,
                         "%s: a warm-up of %" PRId64 " steps leaves none of its %" PRId64 " steps to compare",
                         run->name, *warmup, steps);
    comparison_note(comparison, "A run with only one step is compared with no warm-up.");
    *warmup = 0;
    return true;
}

static size_t run_count(const AlignedMetrics *aligned)
{
    return aligned->options.runs[BASELINE] + aligned->options.runs[CANDIDATE];
}

static size_t find_or_add_row(AlignedMetrics *aligned, const Cell keys[KEY_COUNT])
{
    size_t row = table_find_or_add_keys(aligned->keys, keys, KEY_COUNT);
    if (row < aligned->rows.count)
        return row;
    *array_push(&aligned->rows) =
        (AlignedRow){.metric = metric_find(keys[MEASURE_TABLE].text, keys[MEASURE_METRIC].text)};
    *array_push(&aligned->changes) = (Change){0};
    for (size_t run = 0; run < run_count(aligned); run++)
        *array_push(&aligned->values) = 0;
    return row;
}

/* Whether the measure with these keys is exempt in any run. */
static bool is_exempt_somewhere(const Comparison *comparison, const Cell measure[])
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        ARRAY_FOR_EACH (run, &comparison->runs[side]) {
            uint32_t row = table_find_keys(run->measures, measure, run->measures->key_count);
            if (row != NONE && table_row(run->measures, row)[MEASURE_EXEMPTION].text)
                return true;
        }
    }
    return false;
}

/* The metrics that an older summary stores under another name; see Metric.formerly. */
typedef ARRAY(const Metric *) RenamedMetrics;

static RenamedMetrics renamed_metrics(const ComparedRun *run)
{
    RenamedMetrics renamed = {0};
    for (const Metric *metric = all_metrics; metric < all_metrics + METRIC_COUNT; metric++)
        if (metric->formerly && run->lacks_metric[metric_id(metric)])
            *array_push(&renamed) = metric;
    return renamed;
}

/* Returns the row that a measure belongs in. A measure from an older summary may belong to a renamed
 * metric. The row under its old name is then not compared. */
static size_t row_of_measure(AlignedMetrics *aligned, const Comparison *comparison,
                             const RenamedMetrics *renamed, const Cell measure[])
{
    size_t row = find_or_add_row(aligned, measure);
    ARRAY_FOR_EACH (metric, renamed) {
        if (!text_equal((*metric)->formerly, measure[MEASURE_METRIC].text) ||
            !text_equal((*metric)->table, measure[MEASURE_TABLE].text) ||
            !is_exempt_somewhere(comparison, measure))
            continue;
        aligned->rows.items[row].metric = NULL;
        return find_or_add_row(
            aligned, (Cell[]){measure[MEASURE_TABLE], measure[MEASURE_NAME], {.text = (*metric)->column}});
    }
    return row;
}

static void add_run(AlignedMetrics *aligned, const Comparison *comparison, const ComparedRun *run,
                    int64_t warmup, size_t position)
{
    bool has_steps = run_steps(run) > 0;
    Side side = position < aligned->options.runs[BASELINE] ? BASELINE : CANDIDATE;
    RenamedMetrics renamed = renamed_metrics(run);
    for (size_t i = 0; i < run->measures->row_count; i++) {
        const Cell *measure = table_row(run->measures, i);
        double value = measure[MEASURE_VALUES + warmup_index(warmup)].real;
        if (isnan(value) || !measure[MEASURE_NAME].text || measure[MEASURE_PER_STEP].integer != has_steps)
            continue;
        size_t row = row_of_measure(aligned, comparison, &renamed, measure);
        aligned->values.items[row * run_count(aligned) + position] = value;
        aligned->changes.items[row].present[side] = true;
        if (aligned->rows.items[row].exemption == EXEMPT_NONE)
            aligned->rows.items[row].exemption = exemption_from_cell(measure[MEASURE_EXEMPTION]);
    }
    array_free(&renamed);
}

static void point_at_values(AlignedMetrics *aligned)
{
    for (size_t row = 0; row < aligned->changes.count; row++) {
        Change *change = &aligned->changes.items[row];
        change->values[BASELINE] = &aligned->values.items[row * run_count(aligned)];
        change->values[CANDIDATE] = change->values[BASELINE] + aligned->options.runs[BASELINE];
    }
}

/* Leaves out the metrics that a run lacks because it is an older summary. Otherwise they would seem to
 * have risen from 0. */
static void leave_out_if_lacking(AlignedMetrics *aligned, Comparison *comparison, const ComparedRun *run)
{
    ARRAY_FOR_EACH (row, &aligned->rows) {
        if (!row->metric || !run->lacks_metric[metric_id(row->metric)] || row->metric->formerly)
            continue;
        comparison_note(comparison, "%s of %s is not compared, because a summary is older than that metric.",
                        row->metric->column, row->metric->table);
        row->metric = NULL;
    }
}

bool metrics_align(AlignedMetrics *aligned, Comparison *comparison, Error *error)
{
    Table *measures = measures_new_table();
    *aligned = (AlignedMetrics){
        .options = {{comparison->runs[BASELINE].count, comparison->runs[CANDIDATE].count},
                    comparison->rules->strict,
                    comparison->gating},
        .keys = table_new("aligned", measures->columns, KEY_COUNT),
        .fewest_steps = INT64_MAX,
    };
    table_free(measures);
    size_t position = 0;
    for (int side = 0; side < SIDE_COUNT; side++) {
        ARRAY_FOR_EACH (run, &comparison->runs[side]) {
            int64_t warmup;
            if (!choose_warmup(comparison, run, &warmup, error))
                return false;
            int64_t steps = value_max(run_steps(run) - warmup, 1);
            aligned->fewest_steps = value_min(aligned->fewest_steps, steps);
            aligned->most_steps = value_max(aligned->most_steps, steps);
            add_run(aligned, comparison, run, warmup, position++);
        }
    }
    point_at_values(aligned);
    for (int side = 0; side < SIDE_COUNT; side++)
        ARRAY_FOR_EACH (run, &comparison->runs[side])
            leave_out_if_lacking(aligned, comparison, run);
    return true;
}

uint32_t aligned_metrics_find(AlignedMetrics *aligned, const Metric *metric, const char *name)
{
    return table_find(aligned->keys,
                      (Cell[]){{.text = metric->table}, {.text = name}, {.text = metric->column}});
}

void aligned_metrics_free(AlignedMetrics *aligned)
{
    table_free(aligned->keys);
    array_free(&aligned->rows);
    array_free(&aligned->changes);
    array_free(&aligned->values);
}
