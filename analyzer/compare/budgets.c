#include "compare/budgets.h"

#include "compare/changes.h"
#include "compare/refusals.h"
#include "compare/statistics.h"
#include "compare/whole_runs.h"

#include <math.h>
#include <stdlib.h>

/* Returns the peak of the fullest GPU, or of the fullest place on the host if the run used no GPU. It
 * covers the whole run, because memory must fit during the warm-up too. */
static double peak_of(const Table *peaks, const Metric *metric)
{
    double on_gpu = NAN, elsewhere = NAN;
    for (size_t row = 0; row < peaks->row_count; row++) {
        int64_t bytes = table_cell(peaks, row, metric->column).integer;
        double *peak = table_cell(peaks, row, "on_gpu").integer > 0 ? &on_gpu : &elsewhere;
        *peak = fmax(*peak, bytes == UNKNOWN ? NAN : (double)bytes);
    }
    return isnan(on_gpu) ? elsewhere : on_gpu;
}

/* Returns NAN if this candidate run did not measure the metric. */
static double value_in_run(const Comparison *comparison, AlignedMetrics *aligned, const Metric *metric,
                           size_t position)
{
    const ComparedRun *run = &comparison->runs[CANDIDATE].items[position];
    if (metric_view(metric) == VIEW_memory_peaks)
        return peak_of(run->peaks, metric);
    if (metric->needs_kernels && !run_has_timed_kernels(run))
        return NAN;
    if (whole_run_has_own_budgets(comparison, run))
        return whole_run_total(run, metric);
    uint32_t row = aligned_metrics_find(aligned, metric, "step");
    if (row == NONE || !aligned->changes.items[row].present[CANDIDATE] ||
        (aligned->rows.items[row].left_out && run->lacks_metric[metric_id(metric)]))
        return NAN;
    return aligned->changes.items[row].values[CANDIDATE][position];
}

static double median_value(const Comparison *comparison, AlignedMetrics *aligned, const Metric *metric)
{
    size_t count = comparison->runs[CANDIDATE].count;
    double *values = memory_new(count, sizeof *values);
    bool known = true;
    for (size_t position = 0; position < count; position++) {
        values[position] = value_in_run(comparison, aligned, metric, position);
        known &= !isnan(values[position]);
    }
    double median = known ? median_of(values, count) : NAN;
    free(values);
    return median;
}

bool budget_check(Comparison *comparison, AlignedMetrics *aligned, const Rule *budget)
{
    double value = median_value(comparison, aligned, budget->metric);
    if (isnan(value))
        return false;
    bool is_over = value > budget->value * (1 + ROUNDING);
    Cell *row =
        changes_add(comparison, &(ChangeRow){"budgets", budget->metric->budget, budget->metric, budget->value,
                                             value, is_over ? VERDICT_SLOWER : VERDICT_SAME, is_over});
    if (is_over)
        row[CHANGE_NOTE].text =
            table_text(comparison->changes, "over its budget; the baseline column shows the budget");
    return true;
}
