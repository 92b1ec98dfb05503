#include "compare/older_baselines.h"

#include "compare/statistics.h"
#include "model/attributes.h"

bool baseline_is_older(const Comparison *comparison)
{
    return side_has(comparison, BASELINE, "from_version_1", true) &&
           side_has(comparison, CANDIDATE, "from_version_1", false);
}

/* The first release miscounted the host time of an operator only around events that do not nest. */
static bool baseline_is_misnested(const Comparison *comparison)
{
    ARRAY_FOR_EACH (run, &comparison->runs[BASELINE])
        for (size_t row = 0; row < run->health->row_count; row++)
            if (cell_choice(table_cell(run->health, row, "problem"), health_problem_names,
                            HEALTH_PROBLEM_COUNT) == HEALTH_MISNESTED_RANGES)
                return true;
    return false;
}

static double rise_of(const AlignedMetrics *aligned, size_t row)
{
    const Change *change = &aligned->changes.items[row];
    return median_of(change->values[CANDIDATE], aligned->options.runs[CANDIDATE]) -
           median_of(change->values[BASELINE], aligned->options.runs[BASELINE]);
}

static double total_rise(const AlignedMetrics *aligned, MetricId id)
{
    double total = 0;
    for (size_t index = 0; index < aligned->rows.count; index++) {
        const AlignedRow *row = &aligned->rows.items[index];
        if (row->metric == &all_metrics[id] && row->exemption == EXEMPT_NONE)
            total += rise_of(aligned, index);
    }
    return total;
}

void older_baseline_exempt_moved_time(AlignedMetrics *aligned, const Comparison *comparison)
{
    if (!baseline_is_older(comparison))
        return;
    double device_ns =
        total_rise(aligned, METRIC_kernels_total_ns) + total_rise(aligned, METRIC_transfers_total_ns);
    double host_ns = total_rise(aligned, METRIC_operators_self_cpu_ns);
    const Metric *host_metric =
        baseline_is_misnested(comparison) ? &all_metrics[METRIC_operators_self_cpu_ns] : NULL;
    for (size_t index = 0; index < aligned->rows.count; index++) {
        AlignedRow *row = &aligned->rows.items[index];
        if (!row->metric || row->exemption != EXEMPT_NONE ||
            !(row->metric->is_attributed || row->metric == host_metric))
            continue;
        double own_ns = rise_of(aligned, index);
        if (own_ns > 0 && (row->metric->is_attributed ? device_ns : host_ns) < own_ns / 2)
            row->exemption = EXEMPT_MOVED;
    }
}
