#include "compare/gate_result.h"

#include "compare/refusals.h"
#include "compare/significance.h"
#include "render/amounts.h"

#include <math.h>

static const Column columns[] = {
    {"result", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    {"failures", CELL_COUNT, MERGE_SUM, SHOW_IF_NONZERO},
    {"inconclusive", CELL_COUNT, MERGE_SUM, SHOW_IF_NONZERO},
    {"checks", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    {"baseline_runs", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    {"candidate_runs", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    {"detectable_slowdown", CELL_SHARE, MERGE_FIRST, SHOW_IN_DATA},
};

static const char *timed_unit(const Comparison *comparison)
{
    return comparison->compares_whole_runs ? "run" : "step";
}

static bool refuse_unproven_jump(Comparison *comparison, const Change *step, const JudgeOptions *options,
                                 Error *error)
{
    char before[AMOUNT_BYTES], after[AMOUNT_BYTES], advice[96];
    const double *times = judge_means_hide_rise(step) ? step->typical : step->means;
    size_t needed = significance_needed_runs(step, options);
    if (needed > MOST_NEEDED_RUNS)
        snprintf(advice, sizeof advice,
                 "that would take over %d runs on each side, so look for what disturbs them",
                 MOST_NEEDED_RUNS);
    else
        snprintf(advice, sizeof advice, "that takes about %zu runs on each side", needed);
    return refuse(comparison, REFUSAL_UNPROVEN_RISE, error,
                  "the gate cannot judge: %s time rose from %s to %s, but %zu baseline and %zu candidate "
                  "runs vary too much to prove it; %s",
                  timed_unit(comparison),
                  amount_of_kind(before, CELL_TIME, times[BASELINE], comparison->unit),
                  amount_of_kind(after, CELL_TIME, times[CANDIDATE], comparison->unit),
                  options->runs[BASELINE], options->runs[CANDIDATE], advice);
}

/* How much slower the step may get before it exceeds its budget, or NAN if it has none. */
static double room_in_budget(Table *changes, MetricId id)
{
    const Metric *metric = &all_metrics[id];
    uint32_t index = table_find(
        changes, (Cell[]){{.text = "budgets"}, {.text = metric->budget}, {.text = metric->column}});
    const Cell *row = index == NONE ? NULL : table_row(changes, index);
    return row && row[CHANGE_CANDIDATE].real > 0
               ? fmax(row[CHANGE_BASELINE].real / row[CHANGE_CANDIDATE].real - 1, 0)
               : NAN;
}

static void note_what_is_detectable(Comparison *comparison, const Change *step, const JudgeOptions *options,
                                    double detectable)
{
    const char *what = timed_unit(comparison);
    char time[AMOUNT_BYTES];
    if (isnan(detectable))
        comparison_note(comparison,
                        "The time of a %s is not checked, so no slowdown of it could have been caught.",
                        what);
    else if (!step || !step->may_fail)
        comparison_note(comparison,
                        "The smallest slowdown that the budget could have caught is %.1f%% of a %s.",
                        100 * detectable, what);
    else
        comparison_note(
            comparison, "The smallest slowdown that these runs could have caught%s is %.1f%% of a %s (%s).",
            judge_can_test(options) ? " reliably" : "", 100 * detectable, what,
            amount_of_kind(time, CELL_TIME, detectable * step->typical[BASELINE], comparison->unit));
}

static int64_t count_rows(const Table *changes, int flag)
{
    int64_t count = 0;
    for (size_t i = 0; i < changes->row_count; i++)
        count += table_row(changes, i)[flag].integer;
    return count;
}

bool gate_result_make(Comparison *comparison, const Change *step, const JudgeOptions *options, Error *error)
{
    int64_t checks = count_rows(comparison->changes, CHANGE_CHECKED),
            inconclusive = count_rows(comparison->changes, CHANGE_INCONCLUSIVE);
    if (checks == 0 && comparison->changes->row_count > 0)
        return error_set(error, "%s: its rules leave nothing to check", comparison->rules->path);
    bool passes = comparison->failures == 0;
    if (passes && step && significance_is_unproven_jump(step) &&
        !refuse_unproven_jump(comparison, step, options, error))
        return false;
    double detectable = step && step->may_fail
                            ? significance_detectable_rise(step, options)
                            : fmin(room_in_budget(comparison->changes, METRIC_steps_wall_ns),
                                   room_in_budget(comparison->changes, METRIC_serving_median_ns));
    if (passes)
        note_what_is_detectable(comparison, step, options, detectable);
    if (passes && inconclusive > 0)
        comparison_note(comparison, "Some large increases are inconclusive, so they do not fail the gate. "
                                    "Add more runs to decide them, or pass --strict to make them fail.");
    /* The explanation is of the means. */
    comparison->step_needs_explaining = step && !judge_means_hide_rise(step) &&
                                        step->verdict != VERDICT_SAME &&
                                        (passes || step->verdict != VERDICT_FASTER);
    comparison->verdict = table_new("verdict", columns, COUNT_OF(columns));
    comparison->verdict->title = passes ? "The gate passes" : "The gate fails";
    comparison->verdict->layout = LAYOUT_FIELDS;
    table_merge_row(comparison->verdict, (Cell[]){{.text = passes ? "pass" : "fail"},
                                                  {.integer = comparison->failures},
                                                  {.integer = inconclusive},
                                                  {.integer = checks},
                                                  {.integer = comparison->runs[BASELINE].count},
                                                  {.integer = comparison->runs[CANDIDATE].count},
                                                  {.real = detectable}});
    return true;
}
