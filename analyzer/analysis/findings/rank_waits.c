#include "analysis/findings/rank_waits.h"

bool discount_rank_wait(FindingCandidate *candidate, const Matching *matching)
{
    RankWaitRule rule = finding_definitions[candidate->kind]->rank_wait;
    const RankTimes *times = matching_rank(matching, candidate->rank);
    if (rule == RANK_WAIT_UNRELATED || !times || candidate->saving_ns < 0)
        return true;
    int64_t remaining_ns = candidate->saving_ns - value_min(times->wait_ns, candidate->saving_ns);
    if (rule == RANK_WAIT_SUBTRACTED)
        candidate->saving_ns = remaining_ns;
    return remaining_ns >= candidate->window_ns / LEAST_SAVING_DIVISOR;
}

Phrase sentence_rank_wait(const FindingCandidate *candidate, const Matching *matching)
{
    (void)candidate;
    (void)matching;
    return (Phrase){0};
}
