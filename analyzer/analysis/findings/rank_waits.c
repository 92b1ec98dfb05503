#include "analysis/findings/rank_waits.h"

/* A finding is about the rank's GPU with the most exposed communication. Returns NULL if the rank has no
 * collectives, or nobody to wait for. */
static const Member *member_of(const FindingCandidate *candidate, const Matching *matching)
{
    const RankTimes *rank = matching_rank(matching, candidate->rank);
    const Member *most = NULL;
    for (uint32_t i = 0; rank && matching->members.count > 1 && i < rank->member_count; i++) {
        const Member *member = &matching->members.items[rank->first_member + i];
        most = !most || member->exposed_ns > most->exposed_ns ? member : most;
    }
    return most;
}

static int64_t waiting_ns(const Member *member)
{
    return member->exposed_ns - member->exposed_transfer_ns;
}

bool discount_rank_wait(FindingCandidate *candidate, const Matching *matching)
{
    RankWaitRule rule = finding_definitions[candidate->kind]->rank_wait;
    const Member *member = rule == RANK_WAIT_UNRELATED ? NULL : member_of(candidate, matching);
    if (!member || candidate->saving_ns < 0)
        return true;
    int64_t least_ns = candidate->window_ns / LEAST_SAVING_DIVISOR;
    if (rule == RANK_WAIT_SUBTRACTED) {
        candidate->saving_ns = value_min(candidate->saving_ns, member->exposed_transfer_ns);
        return candidate->saving_ns >= least_ns;
    }
    /* A rank that waits longer than another would only wait longer still if it were faster. */
    int64_t spare_ns = waiting_ns(member) - matching->least_waiting_ns;
    return candidate->saving_ns - value_min(spare_ns, candidate->saving_ns) >= least_ns;
}

Phrase sentence_rank_wait(const FindingCandidate *candidate, const Matching *matching)
{
    if (finding_definitions[candidate->kind]->rank_wait != RANK_WAIT_SUBTRACTED)
        return (Phrase){0};
    const Member *member = member_of(candidate, matching);
    bool lacks_ranks =
        matching->members.count > 0 && matching_job_size(matching) > (int64_t)matching->ranks.count;
    if (!member || waiting_ns(member) <= member->exposed_ns / LEAST_SAVING_DIVISOR)
        return lacks_ranks
                   ? phrase(" Some of it may be waiting for other ranks; pass their traces too to find out.")
                   : (Phrase){0};
    FindingFacts all_steps = {.steps = candidate->steps};
    Phrase saving = phrase_time_per_step(&all_steps, candidate->saving_ns);
    if (lacks_ranks)
        return phrase(
            " The saving counts only the %s that all of the given ranks spend. That too may be waiting "
            "for the missing ranks; pass their traces to find out.",
            saving.text);
    return phrase(" The saving counts only the %s in which data moves; the rest %s waiting for other ranks.",
                  saving.text, member->unmatched_ns > waiting_ns(member) / 2 ? "may be" : "is");
}
