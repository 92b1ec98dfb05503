/* Decides whether runs with inferred steps are compared by the step, or as a whole.
 *
 * A budget or a stored baseline may have been made for a run in which kernspan saw no steps, and then it is
 * about the whole run. It must not change its meaning when kernspan learns to infer that run's steps. So such
 * a run has two sets of measures: per step, and as if it had no steps.
 *
 *     baseline                  candidate        compared as     budgets
 *     inferred steps            inferred steps   per step        whole run
 *     a loop, in a gate         a loop           whole runs      whole run
 *     a loop of 30 steps        a loop of 40     whole runs      whole run
 *     a summary with no steps   inferred steps   whole runs      whole run
 *     stated steps              stated steps     per step        per step
 *
 * With `use_inferred_steps` in the rules, inferred steps count as stated ones. */
#pragma once

#include "compare/comparison.h"

/* Fills each run's `all_steps_inferred` and `as_one_step`. */
void whole_runs_choose(Comparison *comparison);

/* Whether the run is compared by its steps, while its budgets are for the whole run. */
bool whole_run_has_own_budgets(const Comparison *comparison, const ComparedRun *run);
