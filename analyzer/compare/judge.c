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

/* Returns 1 for a rise that exceeds both limits, -1 for such a fall, and otherwise 0. */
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

/* Whether every baseline run has the same value, so that any difference is a change and not noise. */
static bool is_exact(const Change *change, const JudgeOptions *options)
{
    /* Times always vary. One run cannot show that a memory peak is constant, so a gate with one baseline
     * run applies the threshold to it. */
    if (change->unit == CELL_TIME || (change->is_total && options->gating && options->runs[BASELINE] < 2))
        return false;
    const double *values = change->values[BASELINE];
    for (size_t run = 1; run < options->runs[BASELINE]; run++)
        if (direction_of(values[0], values[run], 0, 0) != 0)
            return false;
    return true;
}

static bool is_tested(const Change *change, const JudgeOptions *options)
{
    return judge_can_test(options) && change->present[BASELINE] && change->present[CANDIDATE] &&
           !is_exact(change, options);
}

/* The noise in a time is proportional to the time, so the test compares logarithms. */
static double rise_p_value(const Change *change, const JudgeOptions *options, double *scratch)
{
    bool is_time = change->unit == CELL_TIME;
    double *samples[SIDE_COUNT] = {scratch, scratch + options->runs[BASELINE]};
    for (int side = 0; side < SIDE_COUNT; side++)
        for (size_t run = 0; run < options->runs[side]; run++)
            samples[side][run] =
                is_time ? log(fmax(change->values[side][run], 1)) : change->values[side][run];
    return welch_rise(samples[BASELINE], options->runs[BASELINE], samples[CANDIDATE],
                      options->runs[CANDIDATE]);
}

/* Holm's correction treats the rises as one family of tests, and the falls as another. A row that cannot
 * fail is in neither family, because each extra test makes a real slowdown harder to prove. */
static void test_changes(Change changes[], size_t count, const JudgeOptions *options)
{
    double *scratch = memory_new(options->runs[BASELINE] + options->runs[CANDIDATE], sizeof *scratch);
    double *rises = memory_new(count, sizeof *rises);
    double *falls = memory_new(count, sizeof *falls);
    size_t family = 0;
    for (size_t i = 0; i < count; i++) {
        changes[i].p_value =
            is_tested(&changes[i], options) ? rise_p_value(&changes[i], options, scratch) : NAN;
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

/* The verdict follows the median candidate run. So a rise in only one run of ten is inconclusive. */
static Verdict exact_verdict(const Change *change, const JudgeOptions *options)
{
    double before = change->means[BASELINE];
    double median = median_of(change->values[CANDIDATE], options->runs[CANDIDATE]);
    int direction = direction_of(before, median, change->tolerance, change->floor);
    if (direction == 0 &&
        direction_of(before, change->means[CANDIDATE], change->tolerance, change->floor) > 0)
        return VERDICT_INCONCLUSIVE;
    return verdict_of(direction);
}

static Verdict verdict_on(const Change *change, const JudgeOptions *options)
{
    if (is_exact(change, options))
        return exact_verdict(change, options);
    double threshold = fmax(change->threshold, change->tolerance);
    int direction = direction_of(change->means[BASELINE], change->means[CANDIDATE], threshold, change->floor);
    bool proven = isnan(change->p_value) ? !options->gating || change->is_total || direction < 0
                                         : change->p_value <= SIGNIFICANCE;
    if (proven)
        return verdict_of(direction);
    return direction > 0 ? VERDICT_INCONCLUSIVE : VERDICT_SAME;
}

static void judge(Change *change, const JudgeOptions *options)
{
    change->verdict = verdict_on(change, options);
    bool can_fail =
        options->gating && change->may_fail && (change->present[BASELINE] || change->fails_if_added);
    change->fails = can_fail && (change->verdict == VERDICT_SLOWER ||
                                 (change->verdict == VERDICT_INCONCLUSIVE && options->strict));
    /* A row that is 0 on one side and missing on the other has not changed. */
    if (change->present[BASELINE] != change->present[CANDIDATE] &&
        change->means[BASELINE] != change->means[CANDIDATE])
        change->verdict = change->present[CANDIDATE] ? VERDICT_ADDED : VERDICT_REMOVED;
}

void judge_changes(Change changes[], size_t count, const JudgeOptions *options)
{
    for (size_t i = 0; i < count; i++)
        for (int side = 0; side < SIDE_COUNT; side++)
            changes[i].means[side] = mean_of(changes[i].values[side], options->runs[side]);
    test_changes(changes, count, options);
    bool total_fails = false;
    for (size_t i = 0; i < count; i++) {
        judge(&changes[i], options);
        total_fails |= changes[i].fails && changes[i].is_total && changes[i].unit == CELL_TIME &&
                       changes[i].verdict == VERDICT_SLOWER;
    }
    /* With too few runs for a test, no single time is proven slower. But if a total time fails, the times
     * that rose are its cause, and are shown as slower. */
    for (size_t i = 0; total_fails && !judge_can_test(options) && i < count; i++)
        if (changes[i].verdict == VERDICT_INCONCLUSIVE && changes[i].unit == CELL_TIME &&
            !changes[i].is_total)
            changes[i].verdict = VERDICT_SLOWER;
}
