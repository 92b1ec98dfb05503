#include "compare/aligned_metrics.h"

#include "base/text.h"
#include "compare/refusals.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    KEY_COUNT = MEASURE_METRIC + 1
};

static bool choose_warmup(Comparison *comparison, const ComparedRun *run, int64_t *warmup, Error *error)
{
    int64_t steps = run_steps(run);
    bool given = comparison->rules->warmup != UNKNOWN;
    *warmup = steps == 0 ? 0 : given ? comparison->rules->warmup : DEFAULT_WARMUP_STEPS;
    if (steps == 0 && !run->as_one_step)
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
    const Metric *metric = metric_find(keys[MEASURE_TABLE].text, keys[MEASURE_METRIC].text);
    *array_push(&aligned->rows) = (AlignedRow){.metric = metric, .left_out = !metric || metric->is_input};
    *array_push(&aligned->changes) = (Change){0};
    for (size_t run = 0; run < run_count(aligned); run++)
        *array_push(&aligned->values) = 0;
    return row;
}

/* Where the runs are of two vendors, a row of HIP's calls is that of CUDA's. */
static size_t row_of_measure(AlignedMetrics *aligned, const Cell measure[])
{
    const Metric *metric = aligned->mixes_vendors
                               ? metric_find(measure[MEASURE_TABLE].text, measure[MEASURE_METRIC].text)
                               : NULL;
    char *name = metric && metric->names_calls ? calls_spelled_as_cuda(measure[MEASURE_NAME].text) : NULL;
    if (!name)
        return find_or_add_row(aligned, measure);
    size_t row =
        find_or_add_row(aligned, (Cell[]){measure[MEASURE_TABLE], {.text = name}, measure[MEASURE_METRIC]});
    aligned->rows.items[row].hip_name = measure[MEASURE_NAME].text;
    free(name);
    return row;
}

static bool calls_hip(const ComparedRun *run)
{
    for (size_t i = 0; i < run->measures->row_count; i++) {
        const Cell *measure = table_row(run->measures, i);
        if (!measure[MEASURE_NAME].text ||
            !text_equal(measure[MEASURE_TABLE].text, all_metrics[METRIC_api_calls].table))
            continue;
        char *name = calls_spelled_as_cuda(measure[MEASURE_NAME].text);
        bool is_hip = name;
        free(name);
        if (is_hip)
            return true;
    }
    return false;
}

static bool mixes_vendors(const Comparison *comparison)
{
    return comparison->runs[BASELINE].count > 0 && calls_hip(&comparison->runs[BASELINE].items[0]) !=
                                                       calls_hip(&comparison->runs[CANDIDATE].items[0]);
}

static void add_run(AlignedMetrics *aligned, const ComparedRun *run, size_t position)
{
    bool has_steps = run_steps(run) > 0;
    Side side = position < aligned->options.runs[BASELINE] ? BASELINE : CANDIDATE;
    for (size_t i = 0; i < run->measures->row_count; i++) {
        const Cell *measure = table_row(run->measures, i);
        double value = measure[MEASURE_VALUES + warmup_index(run->warmup)].real;
        if (isnan(value) || !measure[MEASURE_NAME].text || measure[MEASURE_PER_STEP].integer != has_steps)
            continue;
        size_t row = row_of_measure(aligned, measure);
        aligned->values.items[row * run_count(aligned) + position] += value;
        aligned->changes.items[row].present[side] = true;
        if (aligned->rows.items[row].exemption == EXEMPT_NONE)
            aligned->rows.items[row].exemption = exemption_from_cell(measure[MEASURE_EXEMPTION]);
    }
}

static void point_at_values(AlignedMetrics *aligned)
{
    for (size_t row = 0; row < aligned->changes.count; row++) {
        Change *change = &aligned->changes.items[row];
        change->values[BASELINE] = &aligned->values.items[row * run_count(aligned)];
        change->values[CANDIDATE] = change->values[BASELINE] + aligned->options.runs[BASELINE];
    }
}

/* Whether some of the runs lack the metric and others have it. */
static bool only_some_have(const Comparison *comparison, const Metric *metric)
{
    bool some_lack = false, some_have = false;
    for (int side = 0; side < SIDE_COUNT; side++) {
        ARRAY_FOR_EACH (run, &comparison->runs[side]) {
            some_lack |= run->lacks_metric[metric_id(metric)];
            some_have |= !run->lacks_metric[metric_id(metric)];
        }
    }
    return some_lack && some_have;
}

static bool is_always_zero(const AlignedMetrics *aligned, size_t row)
{
    for (size_t run = 0; run < run_count(aligned); run++)
        if (aligned->values.items[row * run_count(aligned) + run] != 0)
            return false;
    return true;
}

/* For a metric that stands in for another; see Metric.stands_in_for. */
static void choose_between(AlignedMetrics *aligned, const Comparison *comparison, size_t row)
{
    const Metric *metric = aligned->rows.items[row].metric;
    uint32_t other = aligned_metrics_find(aligned, metric_find(metric->table, metric->stands_in_for),
                                          aligned_name(aligned, row));
    bool other_is_exempt = other != NONE && aligned->rows.items[other].exemption != EXEMPT_NONE;
    aligned->rows.items[row].left_out = !other_is_exempt || is_always_zero(aligned, row);
    if (other_is_exempt && only_some_have(comparison, metric))
        aligned->rows.items[other].left_out = true;
}

/* A metric that an older summary lacks is left out, because it would seem to have risen from 0. */
static void leave_rows_out(AlignedMetrics *aligned, Comparison *comparison)
{
    for (size_t index = 0; index < aligned->rows.count; index++) {
        AlignedRow *row = &aligned->rows.items[index];
        if (row->metric && row->metric->stands_in_for) {
            choose_between(aligned, comparison, index);
        } else if (!row->left_out && only_some_have(comparison, row->metric)) {
            comparison_note(
                comparison,
                "%s of %s is not compared, because an older summary lacks it or measured it in another way.",
                row->metric->column, row->metric->table);
            row->left_out = true;
        }
    }
}

bool metrics_align(AlignedMetrics *aligned, Comparison *comparison, Error *error)
{
    Table *measures = measures_new_table();
    *aligned = (AlignedMetrics){
        .options = {{comparison->runs[BASELINE].count, comparison->runs[CANDIDATE].count},
                    comparison->rules->strict,
                    comparison->gating,
                    comparison->paired,
                    comparison->look.share,
                    comparison->look.share > 0 && !comparison->look.is_last},
        .mixes_vendors = mixes_vendors(comparison),
        .keys = table_new("aligned", measures->columns, KEY_COUNT),
        .fewest_steps = INT64_MAX,
    };
    table_free(measures);
    size_t position = 0;
    for (int side = 0; side < SIDE_COUNT; side++) {
        ARRAY_FOR_EACH (run, &comparison->runs[side]) {
            if (!choose_warmup(comparison, run, &run->warmup, error))
                return false;
            int64_t steps = value_max(run_steps(run) - run->warmup, 1);
            aligned->fewest_steps = value_min(aligned->fewest_steps, steps);
            aligned->most_steps = value_max(aligned->most_steps, steps);
            add_run(aligned, run, position++);
        }
    }
    point_at_values(aligned);
    leave_rows_out(aligned, comparison);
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
