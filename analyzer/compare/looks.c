#include "compare/looks.h"

#include "compare/significance.h"

Look look_after(size_t runs_so_far, size_t most_runs)
{
    /* The numbers are even, so that each side has gone first equally often. */
    static const Look looks[] = {{4, 0.05, false}, {6, 0.05, false}, {USUAL_RUNS, 0.2, false},
                                 {16, 0.1, false}, {24, 0.1, false}, {36, 0.15, false}};
    double left = 1;
    for (size_t i = 0; i < COUNT_OF(looks) && looks[i].runs < most_runs; i++) {
        if (looks[i].runs > runs_so_far)
            return looks[i];
        left -= looks[i].share;
    }
    return (Look){most_runs, left, true};
}

static bool rose_in_every_run(const Change *change, const JudgeOptions *options)
{
    for (size_t run = 0; run < options->runs[CANDIDATE]; run++)
        if (change->values[CANDIDATE][run] <= change->means[BASELINE])
            return false;
    return true;
}

/* A count that seldom varies can look constant in a few runs. */
static bool fails_clearly(const Change *change, const JudgeOptions *options)
{
    if (!change->fails || change->is_inconclusive)
        return false;
    if (judge_is_exact(change, options))
        return options->runs[CANDIDATE] >= USUAL_RUNS || rose_in_every_run(change, options);
    return change->p_value <= SIGNIFICANCE;
}

/* Step time is undecided until a rise above the threshold is ruled out. That cannot be asked of every other
 * row, as among hundreds some are always in doubt. So after the usual number of runs, a row is followed only
 * if it is close to being significant. */
static bool is_undecided(const Change *change, const JudgeOptions *options)
{
    if (change->fails)
        return true;
    if (!change->may_fail)
        return false;
    if (change->is_step_time)
        return change->is_inconclusive ||
               significance_highest_rise(change, options) > significance_least_rise(change);
    return change->is_inconclusive && (options->runs[CANDIDATE] < USUAL_RUNS || change->is_promising);
}

LookResult look_at(const Change changes[], size_t count, const JudgeOptions *options)
{
    bool any_undecided = false;
    for (size_t i = 0; i < count; i++) {
        if (fails_clearly(&changes[i], options))
            return LOOK_FAILS;
        any_undecided |= is_undecided(&changes[i], options);
    }
    return any_undecided ? LOOK_UNDECIDED : LOOK_PASSES;
}
