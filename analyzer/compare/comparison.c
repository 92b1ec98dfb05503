#include "compare/comparison.h"

#include "compare/budgets.h"
#include "compare/changes.h"
#include "compare/criteria.h"
#include "compare/older_baselines.h"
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

/* A rule that matches nothing is probably misspelt, and a budget that was not measured must not pass. */
static bool apply_budgets_and_check_rules(Comparison *comparison, AlignedMetrics *aligned, Error *error)
{
    ARRAY_FOR_EACH (rule, &comparison->rules->list) {
        bool is_budget = rule->kind == RULE_BUDGET;
        if (!(is_budget ? budget_check(comparison, aligned, rule) : rule->matched) &&
            !refuse(comparison, REFUSAL_UNMATCHED_RULE, error,
                    "%s: line %d: '%s' matches nothing in the runs", comparison->rules->path, rule->line,
                    is_budget ? rule->metric->budget : rule->pattern))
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

static bool compare_measures(Comparison *comparison, Error *error)
{
    AlignedMetrics aligned;
    bool ok = metrics_align(&aligned, comparison, error);
    if (ok) {
        older_baseline_exempt_moved_time(&aligned, comparison);
        criteria_choose(&aligned, comparison->rules);
    }
    ok = ok && apply_budgets_and_check_rules(comparison, &aligned, error);
    if (ok && comparison->runs[BASELINE].count > 0)
        judge_against_baseline(comparison, &aligned);
    aligned_metrics_free(&aligned);
    table_sort(comparison->changes, (int[]){CHANGE_ORDER, CHANGE_SIZE}, 2, 0);
    return ok;
}

static bool add_verdict(Comparison *comparison, Error *error)
{
    static const Column columns[] = {
        {"result", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
        {"failures", CELL_COUNT, MERGE_SUM, SHOW_IF_NONZERO},
        {"inconclusive", CELL_COUNT, MERGE_SUM, SHOW_IF_NONZERO},
        {"checks", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
        {"baseline_runs", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
        {"candidate_runs", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    };
    int64_t inconclusive = 0;
    int64_t checks = 0;
    for (size_t i = 0; i < comparison->changes->row_count; i++) {
        const Cell *row = table_row(comparison->changes, i);
        checks += row[CHANGE_CHECKED].integer;
        inconclusive += row[CHANGE_INCONCLUSIVE].integer;
    }
    if (checks == 0 && comparison->changes->row_count > 0)
        return error_set(error, "%s: its rules leave nothing to check", comparison->rules->path);
    if (inconclusive > 0 && !comparison->rules->strict)
        comparison_note(comparison, "Some large increases are inconclusive, so they do not fail the gate. "
                                    "Add more runs to decide them, or pass --strict to make them fail.");
    comparison->verdict = table_new("verdict", columns, COUNT_OF(columns));
    comparison->verdict->title = comparison->failures ? "The gate fails" : "The gate passes";
    comparison->verdict->layout = LAYOUT_FIELDS;
    table_merge_row(comparison->verdict, (Cell[]){{.text = comparison->failures ? "fail" : "pass"},
                                                  {.integer = comparison->failures},
                                                  {.integer = inconclusive},
                                                  {.integer = checks},
                                                  {.integer = comparison->runs[BASELINE].count},
                                                  {.integer = comparison->runs[CANDIDATE].count}});
    return true;
}

bool comparison_make(Comparison *comparison, Error *error)
{
    comparison->notes = table_new("notes", &(Column){"note", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS}, 1);
    comparison->notes->title = "Notes";
    comparison->notes->layout = LAYOUT_WARNINGS;
    comparison->changes = changes_new_table();
    whole_runs_choose(comparison);
    return refusals_check(comparison, error) && compare_measures(comparison, error) &&
           (!comparison->gating || add_verdict(comparison, error));
}

void comparison_free(Comparison *comparison)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        array_free(&comparison->runs[side]);
    table_free(comparison->verdict);
    table_free(comparison->notes);
    table_free(comparison->changes);
}
