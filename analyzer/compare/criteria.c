#include "compare/criteria.h"

#include "compare/statistics.h"

#include <math.h>

/* How often a row's kernel, call or allocation happens in a step: the larger of the first baseline run's
 * count and the last candidate run's. Returns NAN if the table does not count that. */
static double occurrences(AlignedMetrics *aligned, size_t row, const MetricTable *table)
{
    uint32_t counted = table->occurrences
                           ? aligned_metrics_find(aligned, table->occurrences, aligned_name(aligned, row))
                           : NONE;
    if (counted == NONE)
        return NAN;
    const Change *change = &aligned->changes.items[counted];
    return fmax(change->values[BASELINE][0], change->values[CANDIDATE][aligned->options.runs[CANDIDATE] - 1]);
}

/* Something that happens once in a run adds 1/10 to the mean of 10 steps, and 1/20 to the mean of 20. So when
 * the runs differ in length, it seems to have changed although it has not. */
static void allow_for_lengths(AlignedMetrics *aligned, size_t row, const MetricTable *table)
{
    Change *change = &aligned->changes.items[row];
    const Metric *metric = aligned->rows.items[row].metric;
    bool is_new_error = metric->names_errors && !change->present[BASELINE];
    if (aligned->fewest_steps == aligned->most_steps || change->is_total || metric->is_per_run ||
        is_new_error)
        return;
    if (change->unit == CELL_COUNT) {
        change->floor = 0.999 / aligned->fewest_steps;
        return;
    }
    double count = occurrences(aligned, row, table);
    bool is_irregular = change->unit == CELL_TIME ? count < 1 : fabs(count - round(count)) > 1e-9;
    if (is_irregular && aligned->rows.items[row].exemption == EXEMPT_NONE)
        aligned->rows.items[row].exemption = EXEMPT_IRREGULAR;
}

static double rise_of(const AlignedMetrics *aligned, size_t row)
{
    const Change *change = &aligned->changes.items[row];
    return mean_of(change->values[CANDIDATE], aligned->options.runs[CANDIDATE]) -
           mean_of(change->values[BASELINE], aligned->options.runs[BASELINE]);
}

static bool step_rose_with(AlignedMetrics *aligned, size_t row)
{
    uint32_t step = aligned_metrics_find(aligned, &all_metrics[METRIC_steps_wall_ns], "step");
    return rise_of(aligned, row) <= 0 ||
           (step != NONE && rise_of(aligned, step) >= rise_of(aligned, row) / 2);
}

static bool rule_matches_row(const Rule *rule, const AlignedMetrics *aligned, size_t index,
                             const MetricTable *table)
{
    const AlignedRow *row = &aligned->rows.items[index];
    return rule_matches(rule, row->metric->table, aligned_name(aligned, index), table->names_kernels) ||
           (row->hip_name && rule_matches(rule, row->metric->table, row->hip_name, false));
}

/* If several rules of one kind match, the last one wins. */
static void apply_rules(AlignedMetrics *aligned, size_t row, const MetricTable *table, Rules *rules)
{
    Change *change = &aligned->changes.items[row];
    bool is_time = change->unit == CELL_TIME;
    ARRAY_FOR_EACH (rule, &rules->list) {
        bool applies = rule->kind == RULE_FLOOR ? is_time : rule->kind != RULE_TOLERANCE || !is_time;
        if (!applies || !rule_matches_row(rule, aligned, row, table))
            continue;
        rule->matched = true;
        if (rule->kind == RULE_THRESHOLD)
            change->threshold = rule->value;
        if (rule->kind == RULE_FLOOR)
            change->floor = rule->value;
        /* In a table with no times, a threshold can only be meant for the counts and sizes. */
        if (rule->kind == RULE_TOLERANCE || (rule->kind == RULE_THRESHOLD && !table->has_times))
            change->tolerance = rule->value;
        if (rule->kind == RULE_IGNORE)
            aligned->rows.items[row].exemption = EXEMPT_IGNORED;
    }
}

static void choose_for_row(AlignedMetrics *aligned, size_t index, const MetricTable *table, Rules *rules)
{
    AlignedRow *row = &aligned->rows.items[index];
    const Metric *metric = row->metric;
    Change *change = &aligned->changes.items[index];
    change->unit = metric->unit;
    change->is_total = metric->role == ROLE_TOTAL;
    change->is_step_time = metric == &all_metrics[METRIC_steps_wall_ns];
    change->threshold = isnan(rules->threshold) ? DEFAULT_THRESHOLD : rules->threshold;
    if (metric->unit == CELL_TIME)
        change->floor = isnan(rules->floor_ns) ? DEFAULT_FLOOR_NS : rules->floor_ns;
    /* Code is renamed, split and fused, so a new name is no slowdown in itself. Its cost shows in the totals.
     */
    change->fails_if_added = (change->is_total || metric->unit != CELL_TIME) && !metric->may_be_added;

    if (metric->role == ROLE_EXPLAINS)
        row->exemption = metric->exemption == EXEMPT_NONE ? EXEMPT_DETAIL : metric->exemption;
    if (metric->is_growth && row->exemption == EXEMPT_NONE &&
        median_of(change->values[CANDIDATE], aligned->options.runs[CANDIDATE]) <= 0)
        row->exemption = EXEMPT_NO_GROWTH;
    if (metric->needs_step_rise && aligned->options.runs[BASELINE] > 0 && !step_rose_with(aligned, index))
        row->exemption = EXEMPT_HIDDEN;
    allow_for_lengths(aligned, index, table);
    apply_rules(aligned, index, table, rules);
    change->may_fail = row->exemption == EXEMPT_NONE && !row->left_out;
}

void criteria_choose(AlignedMetrics *aligned, Rules *rules)
{
    MetricTable tables[METRIC_COUNT];
    for (int id = 0; id < METRIC_COUNT; id++)
        tables[id] = metric_table_of(&all_metrics[id]);
    for (size_t row = 0; row < aligned->rows.count; row++)
        if (aligned->rows.items[row].metric)
            choose_for_row(aligned, row, &tables[metric_id(aligned->rows.items[row].metric)], rules);
}
