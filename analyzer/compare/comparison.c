#include "compare/comparison.h"

#include "compare/budgets.h"
#include "compare/changes.h"
#include "compare/criteria.h"
#include "compare/explain/explanation.h"
#include "compare/failed_calls.h"
#include "compare/gate_result.h"
#include "compare/older_baselines.h"
#include "compare/older_recorders.h"
#include "compare/refusals.h"
#include "compare/whole_runs.h"
#include "table/order.h"

#include <stdarg.h>
#include <stdio.h>

void comparison_note(Comparison *comparison, const char *format, ...)
{
    char note[sizeof(Error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    table_find_or_add(comparison->notes, (Cell[]){{.text = note}});
}

/* A rule that matches nothing is probably misspelt. */
static bool apply_budgets_and_check_rules(Comparison *comparison, AlignedMetrics *aligned, Error *error)
{
    ARRAY_FOR_EACH (rule, &comparison->rules->list) {
        if (rule->kind == RULE_BUDGET ? !budget_check(comparison, aligned, rule, error)
                                      : !rule->matched && !refuse_unmatched_rule(comparison, rule, error))
            return false;
    }
    return true;
}

static void judge_against_baseline(Comparison *comparison, AlignedMetrics *aligned)
{
    judge_changes(aligned->changes.items, aligned->changes.count, &aligned->options);
    changes_add_judged(comparison, aligned);
    if (comparison->failures > 0 && baseline_is_older(comparison))
        comparison_note(
            comparison,
            "The baseline is a summary from an older release, which ended the steps and "
            "phases of some programs at other points. If the program did not change, renew the baseline.");
    if (comparison->gating && !judge_can_test(&aligned->options))
        comparison_note(
            comparison,
            "With fewer than three runs on either side, a change in time cannot be separated from noise. "
            "Only "
            "the totals (step time, computation time, peak memory) can fail, and they do so when they exceed "
            "the threshold. The other times only show the cause. Counts and bytes are compared exactly.");
}

/* Returns NULL if step time is not compared. */
static const Change *step_time_of(const Comparison *comparison, AlignedMetrics *aligned)
{
    uint32_t row = aligned_metrics_find(aligned, &all_metrics[METRIC_steps_wall_ns], "step");
    const Change *step =
        row == NONE || aligned->rows.items[row].left_out ? NULL : &aligned->changes.items[row];
    return comparison->runs[BASELINE].count > 0 && step && step->present[BASELINE] && step->present[CANDIDATE]
               ? step
               : NULL;
}

static bool fails_on_errors(const AlignedMetrics *aligned)
{
    for (size_t row = 0; row < aligned->rows.count; row++)
        if (aligned->changes.items[row].fails && aligned->rows.items[row].metric->names_errors)
            return true;
    return false;
}

static bool is_decided(const Comparison *comparison, const AlignedMetrics *aligned)
{
    if (!aligned->options.may_add_runs || comparison->budgets == BUDGETS_EXCEEDED)
        return true;
    LookResult result = look_at(aligned->changes.items, aligned->changes.count, &aligned->options);
    return result == LOOK_FAILS || (result == LOOK_PASSES && comparison->budgets == BUDGETS_KEPT);
}

static bool compare_measures(Comparison *comparison, AlignedMetrics *aligned, Error *error)
{
    older_recorder_leave_out(aligned, comparison);
    older_baseline_exempt_moved_time(aligned, comparison);
    criteria_choose(aligned, comparison->rules);
    if (!apply_budgets_and_check_rules(comparison, aligned, error))
        return false;
    RequestMix mix = {0};
    if (comparison->runs[BASELINE].count > 0) {
        if (!request_mix_apply(&mix, aligned, comparison, error))
            return false;
        judge_against_baseline(comparison, aligned);
    }
    if (!fails_on_errors(aligned) && !refusals_check_device_work(comparison, error))
        return false;
    comparison->needs_more_runs = !is_decided(comparison, aligned);
    if (comparison->needs_more_runs)
        return true;
    if (!comparison->gating || comparison->runs[BASELINE].count == 0)
        failed_calls_note(comparison);
    const Change *step = step_time_of(comparison, aligned);
    explanation_make(comparison, aligned, &mix, step);
    changes_note_replaced_kernels(comparison);
    table_sort(comparison->changes, (int[]){CHANGE_ORDER, CHANGE_SIZE}, 2, 0);
    return !comparison->gating || gate_result_make(comparison, step, &aligned->options, error);
}

static void free_results(Comparison *comparison)
{
    Table **tables[] = {&comparison->verdict, &comparison->notes, &comparison->changes,
                        &comparison->explanation, &comparison->replaced_kernels};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        table_free(*tables[i]);
        *tables[i] = NULL;
    }
    comparison->failures = 0;
    comparison->budgets = BUDGETS_KEPT;
}

bool comparison_make(Comparison *comparison, Error *error)
{
    free_results(comparison);
    comparison->notes = table_new("notes", &(Column){"note", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS}, 1);
    comparison->notes->title = "Notes";
    comparison->notes->layout = LAYOUT_WARNINGS;
    comparison->notes->prose_columns = 1;
    whole_runs_choose(comparison);
    comparison->compares_whole_runs = run_steps(&comparison->runs[CANDIDATE].items[0]) == 0;
    comparison->changes = changes_new_table(comparison->compares_whole_runs);
    if (!refusals_check(comparison, error))
        return false;
    AlignedMetrics aligned;
    bool ok = metrics_align(&aligned, comparison, error) && compare_measures(comparison, &aligned, error);
    aligned_metrics_free(&aligned);
    return ok;
}

void comparison_free(Comparison *comparison)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        array_free(&comparison->runs[side]);
    free_results(comparison);
}
