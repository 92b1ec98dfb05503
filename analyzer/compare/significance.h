/* The test of one row, and what that test can and cannot see.
 *
 * Runs that were recorded in pairs get two tests. The paired t-test removes a drift of the machine that both
 * runs of a pair share. But without such a drift it is the weaker one, since it has half the degrees of
 * freedom of Welch's. So each gets a part of the allowed error, and either may prove a rise.
 *
 * Example: the baseline takes 10, 14 and 20 ms on a machine that is getting busier, and the candidate
 * 11, 15.4 and 22.1 ms. Welch's test sees nothing (p = 0.38), but every pair has risen by a tenth (p <
 * 0.001). */
#pragma once

#include "compare/judge.h"

typedef struct {
    double rise, fall;
} PValues;

/* The runs must be enough for a test, here and in the next function. */
PValues significance_of(const Change *change, const JudgeOptions *options);

/* A time has risen by at most this fraction, with 97.5% confidence. */
double significance_highest_rise(const Change *change, const JudgeOptions *options);

/* The smallest rise of step time, as a fraction, that fails in nine gates of ten with this many runs and this
 * much noise. With too few runs for a test, it is the threshold. */
double significance_detectable_rise(const Change *step, const JudgeOptions *options);

enum {
    MOST_NEEDED_RUNS = 1000
};

/* How many runs on each side would prove the observed rise of step time in nine gates of ten. The result is
 * above MOST_NEEDED_RUNS if that many would not. */
size_t significance_needed_runs(const Change *step, const JudgeOptions *options);

/* The smallest rise that can fail, by the row's threshold and floor, as a fraction of the baseline. */
double significance_least_rise(const Change *change);

/* Whether step time has risen by half or more, while the test cannot rule out noise. */
bool significance_is_unproven_jump(const Change *step);
