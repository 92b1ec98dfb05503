#include "analysis/findings/saved_steps.h"

/* A saving that is this many times the saved steps' extra time comes from other steps. */
#define MOST_SAVING_RATIO 2.0

static bool has_lost_some(const SavedSteps *saved)
{
    return saved->slow_steps > saved->stretches;
}

static bool is_about_saved_steps(const FindingCandidate *candidate, const RankTimes *rank)
{
    const FindingDefinition *definition = finding_definitions[candidate->kind];
    double excess_ns = (double)rank->median_step_ns * (double)rank->saved.excess_steps;
    return definition->longest_delay_ns &&
           definition->longest_delay_ns(&candidate->facts) >= rank->median_step_ns / 2 &&
           (double)candidate->saving_ns <= MOST_SAVING_RATIO * excess_ns;
}

/* If only a third of the slow steps were saved, they stand for a third of the run. */
static int64_t represented_steps(const SavedSteps *saved)
{
    return has_lost_some(saved) ? (int64_t)((__int128)saved->all_steps * saved->stretches / saved->slow_steps)
                                : saved->all_steps;
}

void count_overwritten_steps(FindingCandidate *candidate, const Matching *matching)
{
    const RankTimes *rank = matching_rank(matching, candidate->rank);
    int64_t steps = rank ? represented_steps(&rank->saved) : 0;
    if (candidate->steps <= 0 || steps <= candidate->steps)
        return;
    double run_ns =
        (double)candidate->window_ns + (double)rank->median_step_ns * (double)(steps - candidate->steps);
    if (!(run_ns > 0 && run_ns < (double)TIME_LIMIT_NS))
        return;
    if (!is_about_saved_steps(candidate, rank)) {
        candidate->window_ns =
            value_max((int64_t)(run_ns / (double)steps * (double)candidate->steps), candidate->saving_ns);
        return;
    }
    candidate->window_ns = (int64_t)run_ns;
    candidate->steps = steps;
    if (has_lost_some(&rank->saved))
        return;
    candidate->facts.steps = steps;
    candidate->facts.window_ns = candidate->window_ns;
    candidate->facts.idle_ns = UNKNOWN;
}

Phrase sentence_lost_slow_steps(const FindingCandidate *candidate, const Matching *matching)
{
    const RankTimes *rank = matching_rank(matching, candidate->rank);
    if (!rank || !has_lost_some(&rank->saved) || !is_about_saved_steps(candidate, rank))
        return (Phrase){0};
    return phrase(" That counts only the kept steps. Of the run's %s, %s were slow, and the share assumes "
                  "that all of those are like the saved ones.",
                  phrase_counted(rank->saved.all_steps, "step").text,
                  phrase_count(rank->saved.slow_steps).text);
}
