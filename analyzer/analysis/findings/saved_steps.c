#include "analysis/findings/saved_steps.h"

/* A finding that saves over twice the slow steps' extra time is about milder ones, which the overwritten time
 * had too. */
static bool is_about_saved_steps(const FindingCandidate *candidate, const RankTimes *rank)
{
    const FindingDefinition *definition = finding_definitions[candidate->kind];
    return rank && rank->saved.all_steps > 0 && definition->longest_delay_ns &&
           definition->longest_delay_ns(&candidate->facts) >= rank->median_step_ns / 2 &&
           candidate->saving_ns / 2 <= rank->saved.excess_ns;
}

void count_overwritten_steps(FindingCandidate *candidate, const Matching *matching)
{
    const RankTimes *rank = matching_rank(matching, candidate->rank);
    if (!is_about_saved_steps(candidate, rank))
        return;
    const SavedSteps *saved = &rank->saved;
    double run_ns = (double)rank->median_step_ns * (double)saved->all_steps + (double)saved->excess_ns;
    if (!(run_ns > (double)candidate->window_ns && run_ns < (double)TIME_LIMIT_NS))
        return;
    candidate->window_ns = (int64_t)run_ns;
    candidate->steps = saved->all_steps;
    if (saved->has_lost_some) {
        if (candidate->kind == FINDING_outlier_step)
            candidate->saving_ns = value_max(candidate->saving_ns, saved->excess_ns);
        return;
    }
    candidate->facts.steps = saved->all_steps;
    candidate->facts.window_ns = candidate->window_ns;
    candidate->facts.idle_ns = UNKNOWN;
}

int64_t saving_in_kept_steps_ns(const FindingCandidate *candidate, const Matching *matching)
{
    const RankTimes *rank = matching_rank(matching, candidate->rank);
    if (!rank || rank->saved.all_steps <= 0 || candidate->steps <= rank->steps || rank->steps <= 0)
        return candidate->saving_ns;
    return (int64_t)((__int128)candidate->saving_ns * rank->steps / candidate->steps);
}

Phrase sentence_lost_slow_steps(const FindingCandidate *candidate, const Matching *matching)
{
    const RankTimes *rank = matching_rank(matching, candidate->rank);
    if (!is_about_saved_steps(candidate, rank) || !rank->saved.has_lost_some)
        return (Phrase){0};
    return phrase(" That is in the kept steps. Of the run's %s, %s took %s longer than usual in all.",
                  phrase_counted(rank->saved.all_steps, "step").text,
                  phrase_counted(rank->saved.slow_steps, "slow one").text,
                  phrase_time(rank->saved.excess_ns).text);
}
