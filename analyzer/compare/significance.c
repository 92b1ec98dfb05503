#include "compare/significance.h"

#include "base/memory.h"
#include "compare/statistics.h"

#include <math.h>
#include <stdlib.h>

/* Where there is a drift, the paired test wins by far, so a small part of the error is enough for it. */
#define PAIRED_SHARE 0.1
#define MISS_RATE 0.1
#define LARGE_RISE 1.5

typedef struct {
    int count;
    struct {
        Estimate estimate;
        double share; /* of the allowed error */
    } of[2];
} RowTests;

/* The noise in a time is proportional to the time, so times are tested by their logarithms. */
static RowTests tests_of(const Change *change, const JudgeOptions *options)
{
    const size_t *runs = options->runs;
    double *scratch = memory_new(runs[BASELINE] + runs[CANDIDATE], sizeof *scratch);
    double *samples[SIDE_COUNT] = {scratch, scratch + runs[BASELINE]};
    for (int side = 0; side < SIDE_COUNT; side++)
        for (size_t run = 0; run < runs[side]; run++)
            samples[side][run] = change->unit == CELL_TIME ? log(fmax(change->values[side][run], 1))
                                                           : change->values[side][run];
    RowTests tests = {.count = options->paired ? 2 : 1};
    tests.of[0].estimate =
        estimate_unpaired(samples[BASELINE], runs[BASELINE], samples[CANDIDATE], runs[CANDIDATE]);
    tests.of[0].share = options->paired ? 1 - PAIRED_SHARE : 1;
    if (options->paired) {
        tests.of[1].estimate = estimate_paired(samples[BASELINE], samples[CANDIDATE], runs[BASELINE]);
        tests.of[1].share = PAIRED_SHARE;
    }
    free(scratch);
    return tests;
}

PValues significance_of(const Change *change, const JudgeOptions *options)
{
    RowTests tests = tests_of(change, options);
    PValues best = {1, 1};
    for (int i = 0; i < tests.count; i++) {
        double p_value = estimate_p_value(tests.of[i].estimate);
        best.rise = fmin(best.rise, p_value / tests.of[i].share);
        best.fall = fmin(best.fall, (1 - p_value) / tests.of[i].share);
    }
    return best;
}

/* How far an estimate can be off by chance, in all but this fraction of cases. */
static double margin_of(Estimate estimate, double tail)
{
    return student_quantile(tail, estimate.degrees) * estimate.standard_error;
}

double significance_highest_rise(const Change *change, const JudgeOptions *options)
{
    RowTests tests = tests_of(change, options);
    double margin = INFINITY;
    for (int i = 0; i < tests.count; i++)
        margin = fmin(margin, margin_of(tests.of[i].estimate, SIGNIFICANCE * tests.of[i].share));
    return expm1(tests.of[0].estimate.rise + margin);
}

double significance_least_rise(const Change *change)
{
    return fmax(change->threshold, change->floor / fmax(change->means[BASELINE], 1));
}

/* A rise fails if its estimate is both significant and above the threshold. To be caught reliably, the true
 * rise must exceed the higher of those two bars by the estimate's own noise. The result is a logarithm. */
static double detectable_with(const RowTests *tests, double level, double least_rise)
{
    double best = INFINITY;
    for (int i = 0; i < tests->count; i++) {
        Estimate estimate = tests->of[i].estimate;
        double bar = fmax(margin_of(estimate, level * tests->of[i].share), log1p(least_rise));
        best = fmin(best, bar + margin_of(estimate, MISS_RATE));
    }
    return best;
}

double significance_detectable_rise(const Change *step, const JudgeOptions *options)
{
    if (!judge_can_test(options))
        return significance_least_rise(step);
    RowTests tests = tests_of(step, options);
    /* A gate that can add runs would follow such a rise to later looks, so it is not limited to this one's
     * share. */
    double level =
        SIGNIFICANCE * judge_step_share(options) * (options->may_add_runs ? 1 : judge_look_share(options));
    return expm1(detectable_with(&tests, level, significance_least_rise(step)));
}

size_t significance_needed_runs(const Change *step, const JudgeOptions *options)
{
    RowTests now = tests_of(step, options);
    double runs_now = fmin(options->runs[BASELINE], options->runs[CANDIDATE]);
    size_t runs = (size_t)runs_now + 1;
    for (; runs <= MOST_NEEDED_RUNS; runs++) {
        RowTests then = now;
        for (int i = 0; i < then.count; i++) {
            then.of[i].estimate.standard_error *= sqrt(runs_now / runs);
            then.of[i].estimate.degrees *= (runs - 1) / (runs_now - 1);
        }
        double level = SIGNIFICANCE * judge_step_share(&(JudgeOptions){.runs = {runs, runs}});
        if (detectable_with(&then, level, significance_least_rise(step)) <= now.of[0].estimate.rise)
            break;
    }
    return runs;
}

bool significance_is_unproven_jump(const Change *step)
{
    return step->may_fail && step->verdict == VERDICT_INCONCLUSIVE &&
           (step->means[CANDIDATE] >= LARGE_RISE * step->means[BASELINE] ||
            step->typical[CANDIDATE] >= LARGE_RISE * step->typical[BASELINE]);
}
