/* `gate` fails if a candidate is slower than its baseline, or over its budgets. */
#include "cmd/arguments.h"
#include "cmd/diff_and_gate.h"
#include "cmd/inputs.h"
#include "cmd/table_formats.h"
#include "recording/run_series.h"
#include "rules/rules_file.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *const side_names[SIDE_COUNT] = {"baseline", "candidate"};

typedef ARRAY(char *) RunPaths;

typedef struct {
    ComparisonJob job;
    RunPaths paths[SIDE_COUNT];
    const char *commands[SIDE_COUNT];
    int64_t runs, most_runs;
    const char *rules, *keep;
    bool light;
} Gate;

/* In `--baseline --candidate x`, the second option would otherwise be taken for the name of a run. */
static bool add_path(const GivenOption *given, Error *error)
{
    RunPaths *paths = given->field;
    if (strncmp(given->text, "--", 2) == 0)
        return error_set(error, "%s needs a run", given->name);
    *array_push(paths) = (char *)given->text;
    return true;
}

static bool parse_text_once(const GivenOption *given, Error *error)
{
    if (*(const char **)given->field)
        return error_set(error, "%s may be given only once", given->name);
    return option_parse_text(given, error);
}

static bool parse_allow(const GivenOption *given, Error *error)
{
    return rules_allow(given->field, given->text, error);
}

static const Option options[] = {
    {"--baseline", "RUN...", OPTION_PARSED(Gate, paths[BASELINE], add_path), .takes_operands = true,
     .completion = COMPLETE_FILE, .help = "the runs from before the change"},
    {"--candidate", "RUN...", OPTION_PARSED(Gate, paths[CANDIDATE], add_path), .takes_operands = true,
     .completion = COMPLETE_FILE, .help = "the runs to check"},
    {"--baseline-command", "COMMAND", OPTION_TEXT(Gate, commands[BASELINE]),
     .help = "record this shell command to get the baseline's runs"},
    {"--candidate-command", "COMMAND", OPTION_TEXT(Gate, commands[CANDIDATE]),
     .help =
         "record this shell command to get the candidate's runs; if there are two commands, they take turns"},
    {"--runs", "N", OPTION_INTEGER(Gate, runs, 1),
     .help = "record each command exactly N times (default: until the answer is clear)"},
    {"--max-runs", "N", OPTION_INTEGER(Gate, most_runs, LEAST_TESTABLE_RUNS),
     .help = "while the answer is not clear, record each command up to N times (default 50)"},
    {"--light", OPTION_FLAG(Gate, light), .help = "record as 'record --light' does"},
    {"--keep", "FOLDER", OPTION_TEXT(Gate, keep), .completion = COMPLETE_FOLDER,
     .help = "keep the recorded traces in FOLDER"},
    {"--rules", "FILE", OPTION_PARSED(Gate, rules, parse_text_once), .completion = COMPLETE_FILE,
     .help = "read thresholds, budgets and names to ignore from FILE"},
    {"--strict", OPTION_FLAG(Gate, job.rules.strict),
     .help = "fail on a large change even if it is not statistically significant"},
    {"--allow", "CASE,...", OPTION_PARSED(Gate, job.rules, parse_allow),
     .help = "compare the runs despite these problems; when the gate refuses to compare, its message names "
             "the CASE"},
    {"--format", "FORMAT", OPTION_CHOICE(Gate, job.format), CHOICES(format_names, FORMAT_COUNT),
     .help = "{choices}"},
    {OPTION_GROUP(Gate, job, diff_and_gate_options)},
    {0},
};

static bool check_usage(const Gate *gate, Error *error)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        if (gate->commands[side] && gate->paths[side].count > 0)
            return error_set(error, "give --%s or --%s-command, not both", side_names[side],
                             side_names[side]);
    if (!gate->commands[CANDIDATE] && gate->paths[CANDIDATE].count == 0)
        return error_set(error, "gate needs --candidate; see 'kernspan gate --help'");
    if ((gate->runs || gate->light || gate->keep) && !gate->commands[BASELINE] && !gate->commands[CANDIDATE])
        return error_set(error, "--runs, --light and --keep need a command to record");
    if (gate->most_runs && (gate->runs || (!gate->commands[BASELINE] && !gate->commands[CANDIDATE])))
        return error_set(error, gate->runs ? "give --runs or --max-runs, not both"
                                           : "--max-runs needs a command to record");
    bool has_budget = false;
    ARRAY_FOR_EACH (rule, &gate->job.rules.list)
        has_budget |= rule->kind == RULE_BUDGET;
    return has_budget || gate->commands[BASELINE] || gate->paths[BASELINE].count > 0 ||
           error_set(error, "gate has nothing to judge by; give --baseline, or --rules with [budgets]");
}

static bool record_run(Gate *gate, RunSeries *series, Side side, int64_t number, Error *error)
{
    command_say("%s, run %" PRId64 " of %s%" PRId64, side_names[side], number, gate->runs ? "" : "at most ",
                gate->runs ? gate->runs : gate->most_runs);
    char *name = memory_format("%s-%02" PRId64 ".kspan", side_names[side], number);
    char *path = run_series_record(series, gate->commands[side], name, error);
    bool ok = path ? comparison_job_add_run(&gate->job, side, path, gate->keep ? path : name, error)
                   : error_prefix(error, "the %s command", side_names[side]);
    free(path);
    free(name);
    return ok;
}

/* The order is baseline, candidate, candidate, baseline, and so on. If the machine's speed drifts, both sides
 * are then affected equally. */
static bool record_rounds(Gate *gate, RunSeries *series, int64_t first, int64_t end, Error *error)
{
    for (int64_t round = first; round < end; round++) {
        for (int turn = 0; turn < SIDE_COUNT; turn++) {
            Side side = (round + turn) % SIDE_COUNT;
            if (gate->commands[side] && !record_run(gate, series, side, round + 1, error))
                return false;
        }
    }
    return true;
}

/* Against stored runs, more recorded ones help less and less, since the stored side's noise remains. If those
 * are too few for a test, no number of runs decides anything. */
static void choose_number_of_runs(Gate *gate)
{
    bool records_both = gate->commands[BASELINE] && gate->commands[CANDIDATE];
    int64_t stored = gate->paths[BASELINE].count + gate->paths[CANDIDATE].count;
    gate->job.comparison.paired = records_both;
    if (!gate->runs && !records_both && stored < LEAST_TESTABLE_RUNS)
        gate->runs = gate->most_runs ? value_min(gate->most_runs, USUAL_RUNS) : USUAL_RUNS;
    if (!gate->most_runs)
        gate->most_runs = records_both ? DEFAULT_MOST_RUNS
                                       : value_min(value_max(2 * stored, USUAL_RUNS), DEFAULT_MOST_RUNS);
}

static bool record_until_decided(Gate *gate, RunSeries *series, Error *error)
{
    Comparison *comparison = &gate->job.comparison;
    do {
        int64_t recorded = comparison->look.runs;
        comparison->look = gate->runs ? (Look){gate->runs, 1, true} : look_after(recorded, gate->most_runs);
        if (!record_rounds(gate, series, recorded, comparison->look.runs, error) ||
            !comparison_job_compare(&gate->job, error))
            return false;
    } while (comparison->needs_more_runs);
    return true;
}

static bool record_and_compare(Gate *gate, Error *error)
{
    if (!gate->commands[BASELINE] && !gate->commands[CANDIDATE])
        return comparison_job_compare(&gate->job, error);
    choose_number_of_runs(gate);
    RunSeries series;
    if (!run_series_begin(&series, gate->keep, gate->light, error))
        return false;
    bool ok = record_until_decided(gate, &series, error);
    run_series_end(&series);
    return ok;
}

/* Runs that are kept in the folder of a given run would join it the next time that it is read. */
static bool protect_inputs(const Gate *gate, Error *error)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        inputs_add(gate->paths[side].items, gate->paths[side].count);
    inputs_add((char *[]){(char *)gate->rules}, gate->rules != NULL);
    const char *around = gate->keep ? inputs_folder_around(gate->keep) : NULL;
    return !around ||
           error_set(error, "%s is inside %s; --keep needs a folder outside the run", gate->keep, around);
}

static bool run_gate(Gate *gate, Error *error)
{
    ComparisonJob *job = &gate->job;
    if ((gate->rules && !rules_read_file(&job->rules, gate->rules, error)) || !check_usage(gate, error) ||
        !protect_inputs(gate, error) || !comparison_job_check_output(job, error))
        return false;
    for (int side = 0; side < SIDE_COUNT; side++)
        ARRAY_FOR_EACH (path, &gate->paths[side])
            if (!comparison_job_add_run(job, side, *path, *path, error))
                return false;
    return record_and_compare(gate, error) && comparison_job_write(job, error);
}

static int run(const Command *command, int argc, char **argv)
{
    Gate gate = {0};
    comparison_job_begin(&gate.job, true);
    Arguments arguments;
    Error error;
    bool ok = arguments_parse(command, argc, argv, &gate, &arguments, &error) &&
              (arguments.printed_help || run_gate(&gate, &error));
    for (int side = 0; side < SIDE_COUNT; side++)
        array_free(&gate.paths[side]);
    return comparison_job_end(&gate.job, ok ? NULL : &error);
}

const Command gate_command = {
    .name = "gate",
    .summary = "fail if a candidate is slower than its baseline",
    .usage = "[--baseline RUN...] --candidate RUN... [OPTION]...\n"
             "--baseline-command COMMAND --candidate-command COMMAND [OPTION]...",
    .description =
        "Exits with status 1 if the candidate is slower than the baseline, does more work, has more failed "
        "calls, or exceeds a "
        "budget. Exits with status 2 if the runs cannot be compared, or are too noisy to judge a large rise. "
        "Each RUN is a trace or a summary of one "
        "run. Give at least three runs on each side, so that the gate can tell a change from noise.",
    .has_no_operands = true,
    .options = options,
    .run = run,
};
