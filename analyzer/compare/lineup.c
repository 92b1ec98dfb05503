#include "compare/lineup.h"

#include "compare/checks.h"
#include "compare/measures.h"
#include "compare/statistics.h"

#include <inttypes.h>
#include <math.h>

enum {
    DEFAULT_WARMUP_STEPS = 1
};

static bool is(const char *text, const char *wanted)
{
    return strcmp(text, wanted) == 0;
}

static bool choose_warmup(Comparison *comparison, const ComparedRun *run, int64_t *warmup, Error *error)
{
    int64_t steps = run_steps(run);
    bool given = comparison->rules->warmup != UNKNOWN;
    *warmup = steps == 0 ? 0 : given ? comparison->rules->warmup : DEFAULT_WARMUP_STEPS;
    if (steps == 0)
        add_note(comparison,
                 "A run with no steps counts as one step, start-up included; --step-at makes steps.");
    if (steps == 0 || *warmup < steps)
        return true;
    if (given)
        return error_set(error, "%s: a warm-up of %" PRId64 " steps leaves none of its %" PRId64, run->name,
                         *warmup, steps);
    add_note(comparison, "A run with only one step is compared with no warm-up.");
    *warmup = 0;
    return true;
}

static size_t run_count(const Lineup *lineup)
{
    return lineup->trial.runs[BASELINE] + lineup->trial.runs[CANDIDATE];
}

static void add_run(Lineup *lineup, const ComparedRun *run, int64_t warmup, Side side, size_t position)
{
    bool has_steps = run_steps(run) > 0;
    for (size_t i = 0; i < run->measures->row_count; i++) {
        const Cell *measure = table_row(run->measures, i);
        double value = measure[MEASURE_VALUES + value_min(warmup, LONG_WARMUP)].real;
        bool is_named =
            measure[MEASURE_TABLE].text && measure[MEASURE_NAME].text && measure[MEASURE_METRIC].text;
        if (isnan(value) || !is_named || measure[MEASURE_PER_STEP].integer != has_steps)
            continue;
        size_t row = table_find_or_add_keys(lineup->rows, measure, 3);
        if (row == lineup->changes.count) {
            *array_push(&lineup->changes) = (Change){0};
            *array_push(&lineup->remarks) = (Remarks){0};
            for (size_t j = 0; j < run_count(lineup); j++)
                *array_push(&lineup->values) = 0;
        }
        lineup->values.items[row * run_count(lineup) + position] = value;
        lineup->changes.items[row].present[side] = true;
        Remarks *remarks = &lineup->remarks.items[row];
        remarks->waits |= measure[MEASURE_WAITS].integer > 0;
        if (!remarks->launches[side])
            remarks->launches[side] = measure[MEASURE_LAUNCH].text;
    }
}

static Role role_of(const char *table, const char *metric)
{
    if (is(table, "memory_peaks"))
        return ROLE_PEAK;
    if (is(metric, "wall_ns") || is(metric, "computation_ns"))
        return ROLE_TOTAL;
    return strstr(metric, "_ns") ? ROLE_TIME : ROLE_COUNT;
}

static const char *exemption_of(const char *table, const char *name, const char *metric, Role role,
                                bool waits)
{
    bool is_call = is(table, "api");
    if (waits || (is(table, "communication") && role == ROLE_TIME))
        return "time in a collective never fails";
    if (is_call && call_kind_of(name) == CALL_POLL)
        return "polling never fails";
    if (is_call && role == ROLE_TIME && call_kind_may_block(call_kind_of(name)))
        return "waiting for the device never fails";
    if (is(metric, "launches") || (is_call && role == ROLE_COUNT && call_kind_launches(call_kind_of(name))))
        return "launches are judged by their kernels";
    return is(table, "gaps") || is(table, "memory_owners") ? "" : NULL;
}

/* How often the thing of this row occurs in a step, on the side where that is more; NAN if that is not
 * counted. */
static double occurrences(Lineup *lineup, size_t row)
{
    const Cell *keys = table_row(lineup->rows, row);
    const char *metric = is(keys[MEASURE_TABLE].text, "memory") ? "allocations" : "calls";
    uint32_t counted =
        table_find(lineup->rows, (Cell[]){keys[MEASURE_TABLE], keys[MEASURE_NAME], {.text = metric}});
    if (counted == NONE)
        return NAN;
    const double *values = &lineup->values.items[counted * run_count(lineup)];
    return fmax(values[0], values[run_count(lineup) - 1]);
}

/* What happens once in a while weighs more in a shorter run's mean, with nothing having changed. */
static void allow_for_lengths(Lineup *lineup, size_t row)
{
    Change *change = &lineup->changes.items[row];
    if (lineup->fewest_steps == lineup->most_steps || change->role == ROLE_TOTAL || change->role == ROLE_PEAK)
        return;
    if (change->role == ROLE_COUNT && !strstr(table_row(lineup->rows, row)[MEASURE_METRIC].text, "bytes")) {
        change->floor = 0.999 / lineup->fewest_steps;
        return;
    }
    double count = occurrences(lineup, row);
    bool is_irregular = change->role == ROLE_TIME ? count < 1 : fabs(count - round(count)) > 1e-9;
    if (is_irregular && !lineup->remarks.items[row].exemption)
        lineup->remarks.items[row].exemption = "not in every step, and the runs differ in length";
}

/* Of several rules that match, the last holds. */
static void apply_rules(Rules *rules, const Cell keys[], Change *change, Remarks *remarks)
{
    ARRAY_FOR_EACH (rule, &rules->list) {
        bool is_time = change->role == ROLE_TIME || change->role == ROLE_TOTAL;
        bool concerns = rule->kind == RULE_FLOOR ? is_time : rule->kind != RULE_TOLERANCE || !is_time;
        if (!concerns || !rule_matches(rule, keys[MEASURE_TABLE].text, keys[MEASURE_NAME].text))
            continue;
        rule->matched = true;
        if (rule->kind == RULE_THRESHOLD)
            change->threshold = rule->value;
        if (rule->kind == RULE_FLOOR)
            change->floor = rule->value;
        /* A count has no other threshold to loosen where its table has no times. */
        if (rule->kind == RULE_TOLERANCE ||
            (rule->kind == RULE_THRESHOLD && strstr(keys[MEASURE_TABLE].text, "memory")))
            change->tolerance = rule->value;
        if (rule->kind == RULE_IGNORE)
            remarks->exemption = "ignored by the rules";
    }
}

static void prepare_change(Lineup *lineup, size_t row, Rules *rules)
{
    const Cell *keys = table_row(lineup->rows, row);
    const char *table = keys[MEASURE_TABLE].text;
    const char *metric = keys[MEASURE_METRIC].text;
    Change *change = &lineup->changes.items[row];
    Remarks *remarks = &lineup->remarks.items[row];
    change->values[BASELINE] = &lineup->values.items[row * run_count(lineup)];
    change->values[CANDIDATE] = change->values[BASELINE] + lineup->trial.runs[BASELINE];
    change->role = role_of(table, metric);
    change->threshold = isnan(rules->threshold) ? DEFAULT_THRESHOLD : rules->threshold;
    if (change->role == ROLE_TOTAL || change->role == ROLE_TIME)
        change->floor = isnan(rules->floor_ns) ? DEFAULT_FLOOR_NS : rules->floor_ns;
    /* Code is renamed, split and fused; what that costs shows in the totals. */
    bool is_code = is(table, "kernels") || is(table, "operators") || is(table, "ranges");
    change->fails_if_added = change->role != ROLE_TIME && !is_code;
    remarks->exemption = exemption_of(table, keys[MEASURE_NAME].text, metric, change->role, remarks->waits);
    if (is(metric, "increase_bytes") && !remarks->exemption &&
        median_of(change->values[CANDIDATE], lineup->trial.runs[CANDIDATE]) <= 0)
        remarks->exemption = "memory does not grow";
    allow_for_lengths(lineup, row);
    apply_rules(rules, keys, change, remarks);
    change->may_fail = !remarks->exemption;
}

bool lineup_make(Lineup *lineup, Comparison *comparison, Error *error)
{
    Table *measures = measures_new_table();
    *lineup = (Lineup){
        .trial = {{comparison->runs[BASELINE].count, comparison->runs[CANDIDATE].count},
                  comparison->rules->strict,
                  comparison->gating},
        .rows = table_new("lineup", measures->columns, MEASURE_METRIC + 1),
        .fewest_steps = INT64_MAX,
    };
    table_free(measures);
    size_t position = 0;
    for (int side = 0; side < SIDE_COUNT; side++) {
        ARRAY_FOR_EACH (run, &comparison->runs[side]) {
            int64_t warmup;
            if (!choose_warmup(comparison, run, &warmup, error))
                return false;
            int64_t steps = value_max(run_steps(run) - warmup, 1);
            lineup->fewest_steps = value_min(lineup->fewest_steps, steps);
            lineup->most_steps = value_max(lineup->most_steps, steps);
            add_run(lineup, run, warmup, side, position++);
        }
    }
    for (size_t row = 0; row < lineup->changes.count; row++)
        prepare_change(lineup, row, comparison->rules);
    return true;
}

void lineup_free(Lineup *lineup)
{
    table_free(lineup->rows);
    array_free(&lineup->changes);
    array_free(&lineup->remarks);
    array_free(&lineup->values);
}
