/* kernspan gate: fails if a candidate is slower than its baseline, or over its budgets. */
#include "cmd/command.h"
#include "cmd/comparing.h"
#include "recording/trial.h"

#include <inttypes.h>
#include <stdlib.h>

static const char help[] =
    "usage: kernspan gate [--baseline RUN...] --candidate RUN... [OPTION]...\n"
    "       kernspan gate --baseline-command COMMAND --candidate-command COMMAND [OPTION]...\n"
    "\n"
    "Ends with status 1 if the candidate is slower than the baseline, does more, or is over a\n"
    "budget; with 2 if that cannot be judged. Each RUN is one run: a trace or a summary. Give\n"
    "three runs a side or more, so that a change can be told from noise.\n"
    "\n"
    "  --baseline-command COMMAND, --candidate-command COMMAND\n"
    "                        record these shell commands, by turns, for that side's runs\n"
    "  --runs N              how often to record each (10)\n"
    "  --light               record as 'record --light' does\n"
    "  --keep FOLDER         keep the traces there\n"
    "  --rules FILE          thresholds, ignores and budgets\n"
    "  --strict              a large change fails even if it is not proven\n"
    "  --allow CASE,...      go on in spite of what a refusal named\n"
    "  --format FORMAT       text, markdown, json, csv, html or junit\n" COMPARING_HELP;

enum {
    DEFAULT_RUNS = 10
};
enum {
    WORD = 1,
    RUNS_OF = 256,
    COMMAND_OF = RUNS_OF + SIDE_COUNT,
    RUNS = COMMAND_OF + SIDE_COUNT,
    LIGHT,
    KEEP,
    RULES,
    STRICT,
    ALLOW
};

static const struct option flags[] = {
    {"baseline", required_argument, NULL, RUNS_OF + BASELINE},
    {"candidate", required_argument, NULL, RUNS_OF + CANDIDATE},
    {"baseline-command", required_argument, NULL, COMMAND_OF + BASELINE},
    {"candidate-command", required_argument, NULL, COMMAND_OF + CANDIDATE},
    {"runs", required_argument, NULL, RUNS},
    {"light", no_argument, NULL, LIGHT},
    {"keep", required_argument, NULL, KEEP},
    {"rules", required_argument, NULL, RULES},
    {"strict", no_argument, NULL, STRICT},
    {"allow", required_argument, NULL, ALLOW},
    COMPARING_OPTIONS,
    {0},
};

static const char *const side_names[SIDE_COUNT] = {"baseline", "candidate"};

typedef struct {
    Comparing comparing;
    ARRAY(char *) paths[SIDE_COUNT];
    const char *commands[SIDE_COUNT];
    int open_side; /* the side that further words belong to, or -1 */
    int64_t runs;
    const char *rules, *keep;
    bool light;
} Gate;

static bool add_path(Gate *gate, int side, char *path, Error *error)
{
    if (side < 0)
        return error_set(error, "'%s' follows neither --baseline nor --candidate", path);
    if (strncmp(path, "--", 2) == 0)
        return error_set(error, "--%s needs a run", side_names[side]);
    *array_push(&gate->paths[side]) = path;
    gate->open_side = side;
    return true;
}

static bool parse_flag(Gate *gate, int flag, char *value, Error *error)
{
    int open_side = gate->open_side;
    gate->open_side = -1;
    switch (flag) {
    case WORD:
        return add_path(gate, open_side, value, error);
    case RUNS_OF + BASELINE:
    case RUNS_OF + CANDIDATE:
        return add_path(gate, flag - RUNS_OF, value, error);
    case COMMAND_OF + BASELINE:
    case COMMAND_OF + CANDIDATE:
        gate->commands[flag - COMMAND_OF] = value;
        return true;
    case RUNS:
        return command_parse_integer("--runs", value, 1, &gate->runs, error);
    case LIGHT:
        gate->light = true;
        return true;
    case KEEP:
        gate->keep = value;
        return true;
    case RULES:
        if (gate->rules)
            return error_set(error, "--rules may be given only once");
        gate->rules = value;
        return true;
    case STRICT:
        gate->comparing.rules.strict = true;
        return true;
    case ALLOW:
        return rules_allow(&gate->comparing.rules, value, error);
    default:
        return comparing_parse(&gate->comparing, flag, value, error);
    }
}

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
    bool has_budget = false;
    ARRAY_FOR_EACH (rule, &gate->comparing.rules.list)
        has_budget |= rule->kind == RULE_BUDGET;
    return has_budget || gate->commands[BASELINE] || gate->paths[BASELINE].count > 0 ||
           error_set(error, "gate has nothing to judge by; give --baseline, or --rules with [budgets]");
}

static bool record_run(Gate *gate, Trials *trials, Side side, int64_t number, Error *error)
{
    command_say("%s, run %" PRId64 " of %" PRId64, side_names[side], number, gate->runs);
    char *name = memory_format("%s-%02" PRId64 ".kspan", side_names[side], number);
    char *path = trials_record(trials, gate->commands[side], name, error);
    bool ok = path ? comparing_add_run(&gate->comparing, side, path, gate->keep ? path : name, error)
                   : error_prefix(error, "the %s command", side_names[side]);
    free(path);
    free(name);
    return ok;
}

/* The sides take turns at going first, so that a machine that drifts favours neither. */
static bool record_runs(Gate *gate, Error *error)
{
    if (!gate->commands[BASELINE] && !gate->commands[CANDIDATE])
        return true;
    gate->runs = gate->runs ? gate->runs : DEFAULT_RUNS;
    Trials trials;
    if (!trials_begin(&trials, gate->keep, gate->light, error))
        return false;
    bool ok = true;
    for (int64_t round = 0; ok && round < gate->runs; round++) {
        for (int turn = 0; ok && turn < SIDE_COUNT; turn++) {
            Side side = (round + turn) % SIDE_COUNT;
            ok = !gate->commands[side] || record_run(gate, &trials, side, round + 1, error);
        }
    }
    trials_end(&trials);
    return ok;
}

static bool judge(Gate *gate, Error *error)
{
    Comparing *comparing = &gate->comparing;
    if ((gate->rules && !rules_read_file(&comparing->rules, gate->rules, error)) ||
        !check_usage(gate, error) || !comparing_check_output(comparing, error))
        return false;
    for (int side = 0; side < SIDE_COUNT; side++)
        ARRAY_FOR_EACH (path, &gate->paths[side])
            if (!comparing_add_run(comparing, side, *path, *path, error))
                return false;
    return record_runs(gate, error) && comparing_conclude(comparing, error);
}

static int run(int argc, char **argv)
{
    Gate gate = {.open_side = -1};
    comparing_begin(&gate.comparing, true);
    Error error;
    bool ok = true;
    for (int flag; ok && (flag = command_next_option(argc, argv, "-o:", flags, &error)) != -1;)
        ok = parse_flag(&gate, flag, optarg, &error);
    for (; ok && optind < argc; optind++)
        ok = add_path(&gate, gate.open_side, argv[optind], &error);
    if (ok && gate.comparing.wants_help)
        fputs(help, stdout);
    else if (ok)
        ok = judge(&gate, &error);
    for (int side = 0; side < SIDE_COUNT; side++)
        array_free(&gate.paths[side]);
    return comparing_end(&gate.comparing, ok ? NULL : &error);
}

const Command gate_command = {"gate", "fail if a candidate is slower than its baseline", help, run};
