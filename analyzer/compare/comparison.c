#include "compare/comparison.h"

#include "base/text.h"
#include "compare/checks.h"
#include "compare/lineup.h"
#include "compare/measures.h"
#include "compare/statistics.h"
#include "table/order.h"

#include <math.h>
#include <stdlib.h>

static const Column change_columns[CHANGE_COLUMN_COUNT] = {
    [CHANGE_TABLE] = {"table", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [CHANGE_NAME] = {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [CHANGE_METRIC] = {"metric", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [CHANGE_BASELINE] = {"baseline", CELL_AMOUNT, MERGE_FIRST, SHOW_ALWAYS},
    [CHANGE_CANDIDATE] = {"candidate", CELL_AMOUNT, MERGE_FIRST, SHOW_ALWAYS},
    [CHANGE_DIFFERENCE] = {"change", CELL_AMOUNT, MERGE_FIRST, SHOW_IF_ROOM},
    [CHANGE_RELATIVE] = {"relative", CELL_SHARE, MERGE_FIRST, SHOW_IF_ROOM},
    [CHANGE_VERDICT] = {"verdict", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [CHANGE_FAILS] = {"fails", CELL_FLAG, MERGE_FIRST, SHOW_IF_NONZERO},
    [CHANGE_P_VALUE] = {"p_value", CELL_REAL, MERGE_FIRST, SHOW_IN_DATA},
    [CHANGE_NOTE] = {"note", CELL_TEXT, MERGE_FIRST, SHOW_BELOW},
    [CHANGE_PROMINENCE] = {"prominence", CELL_ID, MERGE_FIRST, SHOW_NEVER},
    [CHANGE_CHECKED] = {"checked", CELL_FLAG, MERGE_FIRST, SHOW_NEVER},
    [CHANGE_ORDER] = {"order", CELL_ID, MERGE_FIRST, SHOW_NEVER},
    [CHANGE_SIZE] = {"size", CELL_REAL, MERGE_FIRST, SHOW_NEVER},
};

/* Appends "grid 8x1x1 -> 4x1x1" for each trait that both sides know and that differs. */
static void describe_launch_changes(char **note, const char *before, const char *after)
{
    for (; *before; before += strcspn(before, ";"), before += strspn(before, "; ")) {
        int length = strcspn(before, ";");
        int label_length = strcspn(before, "0123456789;");
        const char *other = memmem(after, strlen(after), before, label_length);
        int other_length = other ? strcspn(other, ";") : 0;
        if (!other || (length == other_length && memcmp(before, other, length) == 0))
            continue;
        char *change =
            memory_format("%.*s -> %.*s", length, before, other_length - label_length, other + label_length);
        text_append(note, "; ", change);
        free(change);
    }
}

/* To be freed; NULL if there is nothing to say. */
static char *note_on(const Comparison *comparison, const Cell row[], const Change *change,
                     const Remarks *remarks)
{
    char *note = NULL;
    if (remarks->launches[BASELINE] && remarks->launches[CANDIDATE])
        describe_launch_changes(&note, remarks->launches[BASELINE], remarks->launches[CANDIDATE]);
    if (change->verdict == VERDICT_SAME)
        return note;
    /* The name may be cut to fit, and is all that locates a gap. */
    if (strcmp(row[CHANGE_TABLE].text, "gaps") == 0)
        text_append(&note, "; ", row[CHANGE_NAME].text);
    else if (comparison->gating && remarks->exemption && *remarks->exemption &&
             change->means[CANDIDATE] > change->means[BASELINE])
        text_append(&note, "; ", remarks->exemption);
    return note;
}

static Cell *add_row(Comparison *comparison, const Cell keys[], double baseline, double candidate,
                     Verdict verdict, bool fails)
{
    Cell *row = table_row(comparison->changes, table_find_or_add_keys(comparison->changes, keys, 3));
    bool is_time = strstr(keys[CHANGE_METRIC].text, "_ns");
    row[CHANGE_BASELINE].real = is_time ? round(baseline) : baseline;
    row[CHANGE_CANDIDATE].real = is_time ? round(candidate) : candidate;
    row[CHANGE_DIFFERENCE].real = row[CHANGE_CANDIDATE].real - row[CHANGE_BASELINE].real;
    row[CHANGE_RELATIVE].real = baseline > 0 ? (candidate - baseline) / baseline : NAN;
    row[CHANGE_VERDICT].text = table_text(comparison->changes, verdict_name(verdict));
    row[CHANGE_FAILS].integer = fails;
    row[CHANGE_PROMINENCE].integer = SHOWN_FIRST;
    row[CHANGE_CHECKED].integer = true;
    /* Amounts compare only within a unit: times, then bytes, then counts. */
    int unit = is_time ? 0 : strstr(keys[CHANGE_METRIC].text, "bytes") ? 1 : 2;
    row[CHANGE_ORDER].integer = (fails ? 0 : verdict != VERDICT_SAME ? 3 : 6) + unit;
    row[CHANGE_SIZE].real = fabs(candidate - baseline);
    comparison->failures += fails;
    return row;
}

static Prominence prominence_of(const Comparison *comparison, const Change *change, bool any_fails)
{
    if (change->fails || change->role == ROLE_TOTAL || change->role == ROLE_PEAK)
        return change->means[BASELINE] != 0 || change->means[CANDIDATE] != 0 ? SHOWN_FIRST : SHOWN_NOT;
    bool is_small_time = change->role == ROLE_TIME &&
                         fabs(change->means[CANDIDATE] - change->means[BASELINE]) <= change->floor;
    if (change->verdict == VERDICT_SAME || is_small_time)
        return SHOWN_NOT;
    bool explains = !comparison->gating || (any_fails && change->verdict != VERDICT_INCONCLUSIVE);
    return change->may_fail || explains ? SHOWN : SHOWN_NOT;
}

static void add_changes(Comparison *comparison, Lineup *lineup)
{
    judge_changes(lineup->changes.items, lineup->changes.count, &lineup->trial);
    bool any_fails = false;
    ARRAY_FOR_EACH (change, &lineup->changes)
        any_fails |= change->fails;
    for (size_t i = 0; i < lineup->changes.count; i++) {
        Change *change = &lineup->changes.items[i];
        const Cell *keys = table_row(lineup->rows, i);
        /* Short gaps are not kept, so one that is missing was there, and short. */
        bool is_gap = strcmp(keys[CHANGE_TABLE].text, "gaps") == 0;
        double rise = change->means[CANDIDATE] - change->means[BASELINE];
        if (is_gap && change->verdict >= VERDICT_ADDED && fabs(rise) <= change->floor)
            continue;
        Cell *row = add_row(comparison, keys, change->means[BASELINE], change->means[CANDIDATE],
                            change->verdict, change->fails);
        row[CHANGE_P_VALUE].real = change->p_value;
        row[CHANGE_PROMINENCE].integer = prominence_of(comparison, change, any_fails);
        row[CHANGE_CHECKED].integer = change->may_fail;
        char *note = note_on(comparison, row, change, &lineup->remarks.items[i]);
        row[CHANGE_NOTE].text = table_text(comparison->changes, note);
        free(note);
    }
    if (comparison->gating && !trial_is_testable(&lineup->trial))
        add_note(comparison,
                 "With fewer than three runs a side no time can be told from noise. Only totals (step time, "
                 "computation time, peak memory) fail on the threshold alone, and the other times name the "
                 "cause. Counts and bytes compare exactly.");
}

/* Over the whole run, since memory must fit during the warm-up too: on the fullest GPU, or in the fullest
 * place if there is none. */
static double peak_of(const Table *peaks, const char *metric)
{
    double most[2] = {NAN, NAN};
    for (size_t i = 0; peaks && i < peaks->row_count; i++) {
        const char *place = table_cell(peaks, i, "place").text;
        int64_t bytes = table_cell(peaks, i, metric).integer;
        bool on_gpu = place && strncmp(place, "gpu", strlen("gpu")) == 0;
        most[on_gpu] = fmax(most[on_gpu], bytes == UNKNOWN ? NAN : (double)bytes);
    }
    return most[!isnan(most[true])];
}

/* The typical candidate run's value, or NAN if it was not measured. */
static double budgeted_value(const Comparison *comparison, Lineup *lineup, const Budget *budget)
{
    const Cell keys[] = {{.text = budget->table}, {.text = "step"}, {.text = budget->metric}};
    uint32_t row = table_find(lineup->rows, keys);
    const Change *change = row == NONE ? NULL : &lineup->changes.items[row];
    size_t count = comparison->runs[CANDIDATE].count;
    double *values = memory_new(count, sizeof *values);
    bool known = true;
    for (size_t i = 0; i < count; i++) {
        const ComparedRun *run = &comparison->runs[CANDIDATE].items[i];
        bool lacks_times = strcmp(budget->table, "communication") == 0 && !has_device_work(run);
        values[i] = strcmp(budget->table, "memory_peaks") == 0 ? peak_of(run->peaks, budget->metric)
                    : change && change->present[CANDIDATE] && !lacks_times ? change->values[CANDIDATE][i]
                                                                           : NAN;
        known &= !isnan(values[i]);
    }
    double value = known ? median_of(values, count) : NAN;
    free(values);
    return value;
}

static bool apply_budgets(Comparison *comparison, Lineup *lineup, Error *error)
{
    ARRAY_FOR_EACH (rule, &comparison->rules->list) {
        double value = rule->budget ? budgeted_value(comparison, lineup, rule->budget) : NAN;
        if (rule->budget && !isnan(value)) {
            const Cell keys[] = {
                {.text = "budgets"}, {.text = rule->budget->key}, {.text = rule->budget->metric}};
            bool over = value > rule->value * (1 + ROUNDING);
            Cell *row =
                add_row(comparison, keys, rule->value, value, over ? VERDICT_SLOWER : VERDICT_SAME, over);
            row[CHANGE_NOTE].text = table_text(comparison->changes,
                                               over ? "over its budget, which stands as the baseline" : NULL);
        } else if (!rule->matched &&
                   !raise_doubt(comparison, DOUBT_UNMATCHED_RULE, error,
                                "%s: line %d: '%s' matches nothing in the runs", comparison->rules->path,
                                rule->line, rule->budget ? rule->budget->key : rule->pattern)) {
            return false;
        }
    }
    return true;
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
        inconclusive += row[CHANGE_CHECKED].integer &&
                        strcmp(row[CHANGE_VERDICT].text, verdict_name(VERDICT_INCONCLUSIVE)) == 0;
    }
    if (checks == 0 && comparison->changes->row_count > 0)
        return error_set(error, "%s: its rules leave nothing to check", comparison->rules->path);
    if (inconclusive > 0 && !comparison->rules->strict)
        add_note(comparison, "Some large rises are not proven, and pass. More runs would decide them, and "
                             "--strict fails them.");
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

static bool check_runs(Comparison *comparison, Error *error)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        ARRAY_FOR_EACH (run, &comparison->runs[side])
            if (!check_run(comparison, run, error))
                return false;
    return check_runs_alike(comparison, error);
}

bool comparison_make(Comparison *comparison, Error *error)
{
    comparison->notes = table_new("notes", &(Column){"note", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS}, 1);
    comparison->notes->title = "Notes";
    comparison->notes->layout = LAYOUT_WARNINGS;
    comparison->changes = table_new("changes", change_columns, CHANGE_COLUMN_COUNT);
    comparison->changes->title = "Changes per step";
    if (!check_runs(comparison, error))
        return false;

    Lineup lineup;
    bool ok = lineup_make(&lineup, comparison, error) && apply_budgets(comparison, &lineup, error);
    if (ok && comparison->runs[BASELINE].count > 0)
        add_changes(comparison, &lineup);
    lineup_free(&lineup);
    table_sort(comparison->changes, (int[]){CHANGE_ORDER, CHANGE_SIZE}, 2, 0);
    return ok && (!comparison->gating || add_verdict(comparison, error));
}

void comparison_free(Comparison *comparison)
{
    for (int side = 0; side < SIDE_COUNT; side++)
        array_free(&comparison->runs[side]);
    table_free(comparison->verdict);
    table_free(comparison->notes);
    table_free(comparison->changes);
}
