#include "compare/whole_runs.h"

#include "compare/refusals.h"

/* How many of a run's ranks have each kind of steps. */
typedef struct {
    size_t stated, inferred;
} StepKinds;

static StepKinds step_kinds_of(const ComparedRun *run)
{
    StepKinds kinds = {0};
    for (size_t rank = 0; rank < run->run->row_count; rank++) {
        if (table_cell(run->run, rank, "steps_inferred").integer > 0)
            kinds.inferred++;
        else if (table_cell(run->run, rank, "steps").integer > 0)
            kinds.stated++;
    }
    return kinds;
}

/* Returns why the run cannot be compared by the step, or NULL. */
static const char *obstacle_in(const Comparison *comparison, const ComparedRun *run)
{
    if (run->all_steps_inferred)
        return comparison->rules->warmup >= run_steps(run) ? "the warm-up leaves none of them" : NULL;
    return step_kinds_of(run).stated == 0 ? "a run or a rank has no steps" : NULL;
}

/* A gate must still see the set-up and the teardown around a loop. And a change to the program can make
 * another loop look like the main one, whose steps are then something else. */
static const char *obstacle_of_loops(const Comparison *comparison)
{
    int64_t steps = UNKNOWN;
    bool differ = false, has_loop = false;
    for (int side = 0; side < SIDE_COUNT; side++) {
        ARRAY_FOR_EACH (run, &comparison->runs[side]) {
            if (!run->all_steps_inferred)
                return NULL;
            has_loop |= compared_run_has(run, "steps_of_loop");
            differ |= steps != UNKNOWN && steps != run_steps(run);
            steps = run_steps(run);
        }
    }
    if (has_loop && differ)
        return "their loops have different numbers of iterations";
    return has_loop && comparison->gating
               ? "a gate covers the set-up too, unless [gate] has use_inferred_steps = true"
               : NULL;
}

static void compare_whole_runs(Comparison *comparison, const char *reason)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        ARRAY_FOR_EACH (run, &comparison->runs[side]) {
            StepKinds kinds = step_kinds_of(run);
            run->as_one_step = kinds.inferred > 0 && kinds.stated == 0;
            if (run->as_one_step)
                comparison_note(comparison,
                                "Whole runs are compared, and not their inferred steps, because %s.", reason);
        }
    }
}

static bool has_budgets(const Rules *rules)
{
    ARRAY_FOR_EACH (rule, &rules->list)
        if (rule->kind == RULE_BUDGET && !rule->metric->budget_row)
            return true;
    return false;
}

void whole_runs_choose(Comparison *comparison)
{
    const char *obstacle = NULL;
    bool candidate_is_inferred = false;
    for (int side = 0; side < SIDE_COUNT; side++) {
        ARRAY_FOR_EACH (run, &comparison->runs[side]) {
            size_t inferred = step_kinds_of(run).inferred;
            run->all_steps_inferred = inferred > 0 && inferred == run->run->row_count;
            candidate_is_inferred |= side == CANDIDATE && run->all_steps_inferred;
            obstacle = obstacle ? obstacle : obstacle_in(comparison, run);
        }
    }
    if (comparison->rules->use_inferred_steps)
        return;
    if (!obstacle && comparison->runs[BASELINE].count > 0)
        obstacle = obstacle_of_loops(comparison);
    if (obstacle)
        compare_whole_runs(comparison, obstacle);
    if (candidate_is_inferred && has_budgets(comparison->rules))
        comparison_note(comparison,
                        "The budgets cover the whole run, because its steps are inferred. To limit each "
                        "step, set use_inferred_steps = true in [gate].");
}

bool whole_run_has_own_budgets(const Comparison *comparison, const ComparedRun *run)
{
    return run->all_steps_inferred && !run->as_one_step && !comparison->rules->use_inferred_steps;
}
