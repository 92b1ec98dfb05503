#include "compare/older_recorders.h"

#include "base/text.h"
#include "model/new_calls.h"

typedef enum {
    AGE_CURRENT,
    AGE_OLDER_TRACE,
    AGE_OLDER_SUMMARY /* Its stacks were also turned into operators by the older release. */
} Age;

/* An older summary lacks the flag. */
static Age age_of(const Comparison *comparison, Side side)
{
    Age age = AGE_CURRENT;
    ARRAY_FOR_EACH (run, &comparison->runs[side]) {
        for (size_t rank = 0; rank < run->run->row_count; rank++) {
            int64_t has_all_calls = table_cell(run->run, rank, "has_all_calls").integer;
            if (has_all_calls == UNKNOWN &&
                text_equal(table_cell(run->run, rank, "format").text, NATIVE_FORMAT_NAME))
                return AGE_OLDER_SUMMARY;
            age = has_all_calls == 0 ? AGE_OLDER_TRACE : age;
        }
    }
    return age;
}

static bool is_in_table(const Metric *metric, MetricId example)
{
    return text_equal(metric->table, all_metrics[example].table);
}

/* Returns what the older recorder lacked for this row, or NULL. */
static const char *lack_in(AlignedMetrics *aligned, const Comparison *comparison, size_t row, Side newer)
{
    const Metric *metric = aligned->rows.items[row].metric;
    const bool *present = aligned->changes.items[row].present;
    if (!(present[BASELINE] && present[CANDIDATE]) && !is_in_table(metric, METRIC_kernels_calls) &&
        !is_in_table(metric, METRIC_ranges_calls) && call_is_newly_recorded(aligned_name(aligned, row)))
        return "some of the program's calls";
    if ((is_in_table(metric, METRIC_operators_calls) ||
         is_in_table(metric, METRIC_memory_owners_allocations)) &&
        side_has(comparison, newer, "has_functions", true))
        return "stacks as this one does, which decide the operators and the owners of memory";
    if ((is_in_table(metric, METRIC_memory_allocations) ||
         is_in_table(metric, METRIC_memory_owners_allocations) ||
         is_in_table(metric, METRIC_memory_peaks_peak_allocated_bytes)) &&
        side_has(comparison, newer, "has_arrays", true))
        return "the memory of CUDA arrays";
    if ((is_in_table(metric, METRIC_transfers_bytes) || metric_id(metric) == METRIC_model_work_device_ns) &&
        side_has(comparison, newer, "has_migrations", true))
        return "the migrations of managed memory";
    return NULL;
}

/* The recorder did not always know the sizes of Gloo's collectives. A side that has the calls but no bytes
 * has not moved 0 bytes. */
static void leave_out_unknown_sizes(AlignedMetrics *aligned, Comparison *comparison)
{
    for (size_t row = 0; row < aligned->rows.count; row++) {
        if (aligned->rows.items[row].metric != &all_metrics[METRIC_communication_bytes])
            continue;
        const bool *has_bytes = aligned->changes.items[row].present;
        Side side = has_bytes[BASELINE] ? CANDIDATE : BASELINE;
        uint32_t calls = aligned_metrics_find(aligned, &all_metrics[METRIC_communication_calls],
                                              aligned_name(aligned, row));
        if (has_bytes[side] || calls == NONE || !aligned->changes.items[calls].present[side])
            continue;
        aligned->rows.items[row].left_out = true;
        comparison_note(comparison, "The %s lacks the sizes of some collectives, so those are not compared.",
                        side == BASELINE ? "baseline" : "candidate");
    }
}

void older_recorder_leave_out(AlignedMetrics *aligned, Comparison *comparison)
{
    leave_out_unknown_sizes(aligned, comparison);
    Age baseline = age_of(comparison, BASELINE), candidate = age_of(comparison, CANDIDATE);
    if (comparison->runs[BASELINE].count == 0 || baseline == candidate)
        return;
    bool baseline_is_older = baseline > candidate;
    for (size_t row = 0; row < aligned->rows.count; row++) {
        const char *lack = aligned->rows.items[row].left_out
                               ? NULL
                               : lack_in(aligned, comparison, row, baseline_is_older ? CANDIDATE : BASELINE);
        if (!lack)
            continue;
        aligned->rows.items[row].left_out = true;
        comparison_note(comparison,
                        "The %s was recorded by an older release, which did not record %s. The rows that "
                        "depend on that are not compared.",
                        baseline_is_older ? "baseline" : "candidate", lack);
    }
}
