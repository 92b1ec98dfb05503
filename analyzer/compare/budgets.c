#include "compare/budgets.h"

#include "compare/changes.h"
#include "compare/refusals.h"
#include "compare/run_peaks.h"
#include "compare/statistics.h"
#include "compare/whole_runs.h"

#include <math.h>
#include <stdlib.h>

/* Returns NAN if this candidate run did not measure the metric. */
static double value_in_run(const Comparison *comparison, AlignedMetrics *aligned, const Metric *metric,
                           size_t position)
{
    const ComparedRun *run = &comparison->runs[CANDIDATE].items[position];
    if (metric->budget_row)
        return measures_value(run->measures, metric, metric->budget_row, true, run->warmup);
    if (metric->needs_kernels && !run_has_timed_kernels(run))
        return NAN;
    if (whole_run_has_own_budgets(comparison, run) && metric->unit != CELL_SHARE)
        return measures_value(run->measures, metric, "step", false, 0);
    uint32_t row = aligned_metrics_find(aligned, metric, "step");
    if (row == NONE || !aligned->changes.items[row].present[CANDIDATE] ||
        (aligned->rows.items[row].left_out && run->lacks_metric[metric_id(metric)]))
        return NAN;
    return aligned->changes.items[row].values[CANDIDATE][position];
}

static bool exceeds(double value, const Rule *budget)
{
    return budget->metric->higher_is_better ? value < budget->value * (1 - ROUNDING)
                                            : value > budget->value * (1 + ROUNDING);
}

static void add_row(Comparison *comparison, const Rule *budget, double value)
{
    bool is_over = exceeds(value, budget);
    Cell *row =
        changes_add(comparison, &(ChangeRow){"budgets", budget->metric->budget, budget->metric, budget->value,
                                             value, is_over ? VERDICT_SLOWER : VERDICT_SAME, is_over});
    if (is_over)
        row[CHANGE_NOTE].text =
            table_text(comparison->changes, budget->metric->higher_is_better
                                                ? "under its minimum; the baseline column shows the minimum"
                                                : "over its budget; the baseline column shows the budget");
}

static void raise_state(Comparison *comparison, BudgetState state)
{
    comparison->budgets = state > comparison->budgets ? state : comparison->budgets;
}

static bool check_median(Comparison *comparison, AlignedMetrics *aligned, const Rule *budget, Error *error)
{
    size_t count = comparison->runs[CANDIDATE].count, over = 0;
    double *values = memory_new(count, sizeof *values);
    bool known = true;
    for (size_t position = 0; position < count; position++) {
        values[position] = value_in_run(comparison, aligned, budget->metric, position);
        known &= !isnan(values[position]);
        over += exceeds(values[position], budget);
    }
    double median = known ? median_of(values, count) : NAN;
    free(values);
    if (!known)
        return refuse_unmatched_rule(comparison, budget, error);
    add_row(comparison, budget, median);
    if (over > 0 && over < count && count < USUAL_RUNS)
        raise_state(comparison, BUDGETS_IN_DOUBT);
    else if (exceeds(median, budget))
        raise_state(comparison, BUDGETS_EXCEEDED);
    return true;
}

/* Memory must fit in every run, so the highest peak counts. A peak that may be too low can still be over. */
static bool check_peak(Comparison *comparison, const Rule *budget, Error *error)
{
    double highest = NAN;
    const ComparedRun *doubted = NULL;
    const char *doubt = NULL;
    ARRAY_FOR_EACH (run, &comparison->runs[CANDIDATE]) {
        RunPeak peak = run_peak_of(run, budget->metric);
        highest = fmax(highest, peak.bytes);
        doubted = doubt ? doubted : run;
        doubt = doubt ? doubt : peak.doubt;
    }
    if (!isnan(highest))
        add_row(comparison, budget, highest);
    if (exceeds(highest, budget))
        raise_state(comparison, BUDGETS_EXCEEDED);
    if (exceeds(highest, budget) || !doubt)
        return true;
    /* The first release refused a peak that it had no figure for as an unmatched rule. */
    bool was_allowed = comparison->rules->allowed & 1U << REFUSAL_UNMATCHED_RULE;
    return refuse(comparison, was_allowed ? REFUSAL_UNMATCHED_RULE : REFUSAL_UNKNOWN_PEAK, error,
                  "%s: line %d: '%s' cannot be checked, because %s %s", comparison->rules->path, budget->line,
                  budget->metric->budget, doubted->name, doubt);
}

bool budget_check(Comparison *comparison, AlignedMetrics *aligned, const Rule *budget, Error *error)
{
    return metric_view(budget->metric) == VIEW_memory_peaks
               ? check_peak(comparison, budget, error)
               : check_median(comparison, aligned, budget, error);
}
