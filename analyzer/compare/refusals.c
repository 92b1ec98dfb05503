#include "compare/refusals.h"

#include "base/text.h"
#include "compare/older_baselines.h"
#include "model/attributes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* The health problems that mean that a run is incomplete. */
static const struct {
    HealthProblem problem;
    RefusalReason reason;
} incomplete_problems[] = {
    {HEALTH_TRUNCATED_FILES, REFUSAL_TRUNCATED_FILES},
    {HEALTH_EMPTY_FILES, REFUSAL_TRUNCATED_FILES},
    {HEALTH_DROPPED_EVENTS, REFUSAL_DROPPED_EVENTS},
    {HEALTH_SKIPPED_EVENTS, REFUSAL_SKIPPED_EVENTS},
    {HEALTH_CUPTI_HANDOVERS, REFUSAL_CUPTI_HANDOVERS},
    {HEALTH_CUPTI_FAILURES, REFUSAL_CUPTI_FAILURES},
    {HEALTH_MISSING_PARTS, REFUSAL_MISSING_PARTS},
    {HEALTH_UNREADABLE_FILES, REFUSAL_UNREADABLE_FILES},
    {HEALTH_UNREAD_DEVICE_EVENTS, REFUSAL_UNREAD_DEVICE_EVENTS},
};

bool refuse(Comparison *comparison, RefusalReason reason, Error *error, const char *format, ...)
{
    char sentence[sizeof(Error) - 64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    if (comparison->gating && !(comparison->rules->allowed & 1U << reason))
        return error_set(error, "%s; to compare anyway, pass --allow %s", sentence, refusal_names[reason]);
    comparison_note(comparison, "%s.", sentence);
    return true;
}

bool refuse_unmatched_rule(Comparison *comparison, const Rule *rule, Error *error)
{
    if (rule->kind == RULE_BUDGET && rule->metric == &all_metrics[METRIC_steps_mfu])
        return refuse(
            comparison, REFUSAL_UNMATCHED_RULE, error,
            "%s: line %d: 'mfu' matches nothing in the runs (report --view mfu says why they have none)",
            comparison->rules->path, rule->line);
    return refuse(comparison, REFUSAL_UNMATCHED_RULE, error, "%s: line %d: '%s' matches nothing in the runs",
                  comparison->rules->path, rule->line,
                  rule->kind == RULE_BUDGET ? rule->metric->budget : rule->pattern);
}

int64_t run_steps(const ComparedRun *run)
{
    if (run->as_one_step)
        return 0;
    int64_t fewest = 0;
    for (size_t rank = 0; rank < run->run->row_count; rank++) {
        int64_t steps = table_cell(run->run, rank, "steps").integer;
        if (steps > 0 && (fewest == 0 || steps < fewest))
            fewest = steps;
    }
    return fewest;
}

static bool is_empty(const ComparedRun *run)
{
    for (size_t rank = 0; rank < run->run->row_count; rank++)
        if (table_cell(run->run, rank, "events").integer > 0)
            return false;
    return true;
}

/* Whether the ranks that have steps, or those that have none, spent any time in kernels that compute. */
static bool computes(const ComparedRun *run, bool in_ranks_with_steps)
{
    return measures_value(run->measures, &all_metrics[METRIC_communication_computation_ns], "step",
                          in_ranks_with_steps, 0) > 0;
}

bool run_has_timed_kernels(const ComparedRun *run)
{
    /* A summary lacks this metric only if it has kernels whose time it miscounted. */
    return run->lacks_metric[METRIC_communication_computation_ns] || computes(run, run_steps(run) > 0);
}

/* The run's notes in brackets, or an empty text if it has none. The caller frees the result. */
static char *notes_text(const ComparedRun *run)
{
    char *notes = NULL;
    for (size_t row = 0; row < run->notes->row_count; row++)
        if (table_cell(run->notes, row, "note").text)
            text_append(&notes, " ", table_cell(run->notes, row, "note").text);
    char *text = notes ? memory_format(" (%s)", notes) : memory_format("%s", "");
    free(notes);
    return text;
}

/* PyTorch does not record that a launch failed, so a healthy run may have a few launches without work. */
static bool check_lost_work(Comparison *comparison, const ComparedRun *run, int64_t launches, Error *error)
{
    enum {
        FEWEST_REFUSED = 10,
        EVENTS_PER_REFUSED = 1000
    };
    int64_t events = 0;
    for (size_t rank = 0; rank < run->run->row_count; rank++)
        events = value_add(events, table_cell(run->run, rank, "events").integer);
    if (launches >= FEWEST_REFUSED && launches > events / EVENTS_PER_REFUSED)
        return refuse(comparison, REFUSAL_UNMATCHED_LAUNCHES, error, "%s is incomplete: %s is %" PRId64,
                      run->name, health_problem_names[HEALTH_UNMATCHED_LAUNCHES], launches);
    comparison_note(comparison,
                    "%s: the device work of %" PRId64 " launches is missing, so it may look faster.",
                    run->name, launches);
    return true;
}

static bool check_problem(Comparison *comparison, const ComparedRun *run, HealthProblem problem,
                          int64_t count, Error *error)
{
    if (problem == HEALTH_UNMATCHED_LAUNCHES)
        return check_lost_work(comparison, run, count, error);
    /* Which file or which events these are is only in the run's notes, so the message includes them. */
    bool is_noted = problem == HEALTH_EMPTY_FILES || problem == HEALTH_UNREADABLE_FILES ||
                    problem == HEALTH_UNREAD_DEVICE_EVENTS;
    char *details = is_noted ? notes_text(run) : NULL;
    bool ok = true;
    for (size_t i = 0; i < COUNT_OF(incomplete_problems); i++)
        if (incomplete_problems[i].problem == problem)
            ok = refuse(comparison, incomplete_problems[i].reason, error,
                        "%s is incomplete: %s is %" PRId64 "%s", run->name, health_problem_names[problem],
                        count, details ? details : "");
    free(details);
    if (problem == HEALTH_LOSS_WARNINGS)
        comparison_note(comparison, "%s: its profiler warns that it may have lost device events.", run->name);
    if (problem == HEALTH_UNTIMED_EVENTS && run_has_timed_kernels(run))
        comparison_note(comparison, "%s: %" PRId64 " of its device events have no time, and count as 0.",
                        run->name, count);
    return ok;
}

static bool check_complete(Comparison *comparison, const ComparedRun *run, Error *error)
{
    for (size_t row = 0; row < run->health->row_count; row++) {
        HealthProblem problem =
            cell_choice(table_cell(run->health, row, "problem"), health_problem_names, HEALTH_PROBLEM_COUNT);
        if (!check_problem(comparison, run, problem, table_cell(run->health, row, "count").integer, error))
            return false;
    }
    return true;
}

/* People often profile one rank of a job on purpose. If a run has several ranks but not all, some were lost.
 */
static bool check_ranks(Comparison *comparison, const ComparedRun *run, Error *error)
{
    int64_t ranks = run->run->row_count, world_size = 0;
    for (int64_t rank = 0; rank < ranks; rank++) {
        const char *status = table_cell(run->run, rank, "status").text;
        if (status && table_cell(run->run, rank, "failed").integer > 0 &&
            !refuse(comparison, REFUSAL_FAILED_RUN, error, "%s: the program ended with %s", run->name,
                    status))
            return false;
        world_size = value_max(world_size, table_cell(run->run, rank, "world_size").integer);
    }
    if (run->unranked_traces > 1)
        comparison_note(comparison,
                        "%s is read as one run of %" PRId64
                        " ranks. If it holds several runs, pass each run as a separate path.",
                        run->name, ranks);
    if (run->repeated_traces > 0 &&
        !refuse(
            comparison, REFUSAL_RANKS, error, "%s holds several traces of one rank%s", run->name,
            ", which are not its profiler cycles; if they are several runs, pass each as a separate path"))
        return false;
    if (ranks > 1 && ranks < world_size &&
        !refuse(comparison, REFUSAL_RANKS, error, "%s holds %" PRId64 " of its job's %" PRId64 " ranks",
                run->name, ranks, world_size))
        return false;
    return run_steps(run) == 0 || run->all_steps_inferred || !computes(run, false) ||
           refuse(comparison, REFUSAL_STEPS, error,
                  "%s: a rank has kernels but no steps, so it is not compared", run->name);
}

static bool check_run(Comparison *comparison, const ComparedRun *run, Error *error)
{
    return check_complete(comparison, run, error) && check_ranks(comparison, run, error) &&
           (!is_empty(run) ||
            refuse(comparison, REFUSAL_EMPTY_RUN, error, "%s is empty: it has no events", run->name));
}

static int compare_texts(const void *left, const void *right)
{
    return text_order(*(const char *const *)left, *(const char *const *)right);
}

/* Lists the distinct values that a run's ranks have in a column. The caller frees the result. */
static char *values_of(const ComparedRun *run, const char *column)
{
    const char **values = memory_new(run->run->row_count, sizeof *values);
    size_t count = 0;
    for (size_t rank = 0; rank < run->run->row_count; rank++)
        if ((values[count] = table_cell(run->run, rank, column).text))
            count++;
    qsort(values, count, sizeof *values, compare_texts);
    char *list = memory_format("%s", count ? values[0] : "not known");
    for (size_t i = 1; i < count; i++)
        if (!text_equal(values[i], values[i - 1]))
            text_append(&list, ", ", values[i]);
    free(values);
    return list;
}

/* Describes the property in which two runs must not differ. The caller frees the result. */
static char *property_of(const ComparedRun *run, RefusalReason reason)
{
    switch (reason) {
    case REFUSAL_GPU_MODEL:
        return values_of(run, "devices");
    case REFUSAL_TIMING_SOURCE:
        return values_of(run, "device_timing");
    case REFUSAL_RECORDING_OPTIONS:
        return values_of(run, "recording_options");
    case REFUSAL_RANKS:
        return memory_format("%zu", run->run->row_count);
    case REFUSAL_STEPS:
        return memory_format("%s", run_steps(run) == 0 ? "none" : run->options ? run->options : "as marked");
    default:
        return memory_format("%s", run_has_timed_kernels(run) ? "yes" : "no");
    }
}

/* A summary of the first release has a rank for each profiler cycle that states none. Its figures are those
 * of the worst cycle, so they still compare with a run whose cycles are joined. */
static bool has_cycles_as_ranks(const ComparedRun *summary, const ComparedRun *joined)
{
    return joined->joined_cycles > 0 && summary->joined_cycles == UNKNOWN && joined->unranked_traces > 0 &&
           summary->unranked_traces == joined->unranked_traces + joined->joined_cycles;
}

static bool check_pair(Comparison *comparison, const ComparedRun *first, const ComparedRun *other,
                       RefusalReason last, Error *error)
{
    static const char *const property_names[REFUSAL_COUNT] = {
        [REFUSAL_GPU_MODEL] = "GPU model",
        [REFUSAL_TIMING_SOURCE] = "timing source",
        [REFUSAL_RECORDING_OPTIONS] = "recording options",
        [REFUSAL_RANKS] = "number of ranks",
        [REFUSAL_STEPS] = "their steps",
        [REFUSAL_DEVICE_WORK] = "whether kernels were timed",
    };
    bool ok = true;
    for (int reason = REFUSAL_GPU_MODEL; ok && reason <= (int)last; reason++) {
        char *in_first = property_of(first, reason);
        char *in_other = property_of(other, reason);
        bool is_excused = reason == REFUSAL_RANKS &&
                          (has_cycles_as_ranks(first, other) || has_cycles_as_ranks(other, first));
        if (!text_equal(in_first, in_other) && !is_excused)
            ok = refuse(comparison, reason, error, "the runs differ in %s: '%s' in %s, '%s' in %s%s",
                        property_names[reason], in_first, first->name, in_other, other->name,
                        baseline_is_older(comparison) ? " (an older release made the baseline and may have "
                                                        "read its trace in another way, so try renewing it)"
                                                      : "");
        free(in_first);
        free(in_other);
    }
    if (first->given_peak_flops != other->given_peak_flops)
        comparison_note(comparison,
                        "The runs were read with different --peak-flops, so their MFUs do not compare.");
    return ok;
}

/* Checks the properties up to `last`. */
static bool check_runs_alike(Comparison *comparison, RefusalReason last, Error *error)
{
    const ComparedRun *first = NULL;
    for (int side = 0; side < SIDE_COUNT; side++) {
        ARRAY_FOR_EACH (run, &comparison->runs[side]) {
            if (is_empty(run))
                continue;
            if (first && !check_pair(comparison, first, run, last, error))
                return false;
            first = first ? first : run;
        }
    }
    if (comparison->gating && first && !run_has_timed_kernels(first))
        comparison_note(comparison, "No kernel was timed, so only counts and host times are compared.");
    return true;
}

static bool candidate_has_failed_calls(const Comparison *comparison)
{
    ARRAY_FOR_EACH (run, &comparison->runs[CANDIDATE])
        if (run->errors->row_count > 0)
            return true;
    return false;
}

bool refusals_check_device_work(Comparison *comparison, Error *error)
{
    return !candidate_has_failed_calls(comparison) ||
           check_runs_alike(comparison, REFUSAL_DEVICE_WORK, error);
}

bool refusals_check(Comparison *comparison, Error *error)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        ARRAY_FOR_EACH (run, &comparison->runs[side])
            if (!check_run(comparison, run, error))
                return false;
    return check_runs_alike(
        comparison, candidate_has_failed_calls(comparison) ? REFUSAL_STEPS : REFUSAL_DEVICE_WORK, error);
}
