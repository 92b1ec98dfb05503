#include "compare/judge.h"

#include "base/memory.h"
#include "compare/statistics.h"

#include <math.h>
#include <stdlib.h>

const char *verdict_name(Verdict verdict)
{
    static const char *const names[VERDICT_COUNT] = {"same",         "slower", "faster",
                                                     "inconclusive", "added",  "removed"};
    return names[verdict];
}

/* 1 for a rise past both limits, -1 for such a fall, else 0. */
static int direction_of(double before, double after, double relative, double absolute)
{
    double size = fabs(after - before);
    if (size <= fabs(before) * (relative + ROUNDING) || size <= absolute)
        return 0;
    return after > before ? 1 : -1;
}

static Verdict verdict_of(int direction)
{
    return direction > 0 ? VERDICT_SLOWER : direction < 0 ? VERDICT_FASTER : VERDICT_SAME;
}

static bool is_exact(const Change *change, const Trial *trial)
{
    /* One run cannot show that a peak is steady, and totals have their threshold then. */
    if (change->role != ROLE_COUNT &&
        (change->role != ROLE_PEAK || (trial->gating && trial->runs[BASELINE] < 2)))
        return false;
    const double *values = change->values[BASELINE];
    for (size_t run = 1; run < trial->runs[BASELINE]; run++)
        if (direction_of(values[0], values[run], 0, 0) != 0)
            return false;
    return true;
}

static bool is_tested(const Change *change, const Trial *trial)
{
    return trial_is_testable(trial) && change->present[BASELINE] && change->present[CANDIDATE] &&
           !is_exact(change, trial);
}

/* Noise scales with a time, so times are compared by their logarithms. */
static double rise_p_value(const Change *change, const Trial *trial, double *scratch)
{
    bool is_time = change->role == ROLE_TOTAL || change->role == ROLE_TIME;
    double *samples[SIDE_COUNT] = {scratch, scratch + trial->runs[BASELINE]};
    for (int side = 0; side < SIDE_COUNT; side++)
        for (size_t run = 0; run < trial->runs[side]; run++)
            samples[side][run] =
                is_time ? log(fmax(change->values[side][run], 1)) : change->values[side][run];
    return welch_rise(samples[BASELINE], trial->runs[BASELINE], samples[CANDIDATE], trial->runs[CANDIDATE]);
}

/* Rises and falls are two families of tests. Rows that only explain join neither, so as to cost no power. */
static void test_changes(Change changes[], size_t count, const Trial *trial)
{
    double *scratch = memory_new(trial->runs[BASELINE] + trial->runs[CANDIDATE], sizeof *scratch);
    double *rises = memory_new(count, sizeof *rises);
    double *falls = memory_new(count, sizeof *falls);
    size_t family = 0;
    for (size_t i = 0; i < count; i++) {
        changes[i].p_value = is_tested(&changes[i], trial) ? rise_p_value(&changes[i], trial, scratch) : NAN;
        if (changes[i].may_fail && !isnan(changes[i].p_value)) {
            rises[family] = changes[i].p_value;
            falls[family++] = 1 - changes[i].p_value;
        }
    }
    holm_adjust(rises, family);
    holm_adjust(falls, family);
    for (size_t i = 0, member = 0; i < count; i++) {
        Change *change = &changes[i];
        bool rose = change->means[CANDIDATE] >= change->means[BASELINE];
        if (isnan(change->p_value))
            continue;
        if (change->may_fail)
            change->p_value = (rose ? rises : falls)[member++];
        else
            change->p_value = fmin(1, (rose ? change->p_value : 1 - change->p_value) * fmax(family, 1));
    }
    free(falls);
    free(rises);
    free(scratch);
}

/* Most of the candidate's runs must differ: a rise in one of ten is doubtful. */
static Verdict exact_verdict(const Change *change, const Trial *trial)
{
    double before = change->means[BASELINE];
    double typical = median_of(change->values[CANDIDATE], trial->runs[CANDIDATE]);
    int direction = direction_of(before, typical, change->tolerance, change->floor);
    if (direction == 0 &&
        direction_of(before, change->means[CANDIDATE], change->tolerance, change->floor) > 0)
        return VERDICT_INCONCLUSIVE;
    return verdict_of(direction);
}

static Verdict verdict_on(const Change *change, const Trial *trial)
{
    if (is_exact(change, trial))
        return exact_verdict(change, trial);
    double threshold = fmax(change->threshold, change->tolerance);
    int direction = direction_of(change->means[BASELINE], change->means[CANDIDATE], threshold, change->floor);
    bool is_total = change->role == ROLE_TOTAL || change->role == ROLE_PEAK;
    bool proven = isnan(change->p_value) ? !trial->gating || is_total || direction < 0
                                         : change->p_value <= SIGNIFICANCE;
    if (proven)
        return verdict_of(direction);
    return direction > 0 ? VERDICT_INCONCLUSIVE : VERDICT_SAME;
}

static void judge(Change *change, const Trial *trial)
{
    change->verdict = verdict_on(change, trial);
    bool counts = trial->gating && change->may_fail && (change->present[BASELINE] || change->fails_if_added);
    change->fails = counts && (change->verdict == VERDICT_SLOWER ||
                               (change->verdict == VERDICT_INCONCLUSIVE && trial->strict));
    /* What was 0, and is missing on the other side, has not changed. */
    if (change->present[BASELINE] != change->present[CANDIDATE] &&
        change->means[BASELINE] != change->means[CANDIDATE])
        change->verdict = change->present[CANDIDATE] ? VERDICT_ADDED : VERDICT_REMOVED;
}

void judge_changes(Change changes[], size_t count, const Trial *trial)
{
    for (size_t i = 0; i < count; i++)
        for (int side = 0; side < SIDE_COUNT; side++)
            changes[i].means[side] = mean_of(changes[i].values[side], trial->runs[side]);
    test_changes(changes, count, trial);
    bool total_fails = false;
    for (size_t i = 0; i < count; i++) {
        judge(&changes[i], trial);
        total_fails |=
            changes[i].fails && changes[i].role == ROLE_TOTAL && changes[i].verdict == VERDICT_SLOWER;
    }
    /* With too few runs to prove any row, those that rose are the cause of a total that did. */
    for (size_t i = 0; total_fails && !trial_is_testable(trial) && i < count; i++)
        if (changes[i].verdict == VERDICT_INCONCLUSIVE && changes[i].role == ROLE_TIME)
            changes[i].verdict = VERDICT_SLOWER;
}
