#include "analysis/findings/saved_steps.h"

/* A saving that is this far from the saved steps' extra time comes from other steps. The overwritten ones
 * had such steps too, so its share of the kept time is the better estimate. */
#define LEAST_SAVING_RATIO 0.25
#define MOST_SAVING_RATIO 2.0

void count_overwritten_steps(FindingCandidate *candidate, const Matching *matching)
{
    const RankTimes *rank = matching_rank(matching, candidate->rank);
    if (!finding_definitions[candidate->kind]->in_some_steps_only || !rank || candidate->steps <= 0 ||
        rank->all_steps <= candidate->steps)
        return;
    double usual_ns = (double)rank->median_step_ns;
    double ratio = (double)candidate->saving_ns / (usual_ns * (double)rank->slow_excess_steps);
    double overwritten_ns = usual_ns * (double)(rank->all_steps - candidate->steps);
    if (!(ratio >= LEAST_SAVING_RATIO && ratio <= MOST_SAVING_RATIO &&
          overwritten_ns < (double)TIME_LIMIT_NS))
        return;
    candidate->window_ns = value_add(candidate->window_ns, (int64_t)overwritten_ns);
    candidate->facts.window_ns = candidate->window_ns;
    candidate->steps = candidate->facts.steps = rank->all_steps;
    candidate->facts.idle_ns = UNKNOWN;
}
