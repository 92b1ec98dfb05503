/* One rank keeps arriving late at collectives, so the other ranks wait for it. */
#include "analysis/findings/job.h"
#include "analysis/findings/wording.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    DELAY_RATIO = 3,
    LEAST_CAUSE_DIVISOR = 5 /* an activity is named only if it explains a fifth of the delay */
};

/* How long after the median rank this rank's trace begins, by the aligned clocks. It is 0 if not known. */
static int64_t start_delay_ns(const Matching *matching, const RankTimes *late)
{
    if (late->start_ns == UNKNOWN || late->clock_offset_ns == UNKNOWN)
        return 0;
    Samples *starts = NULL;
    ARRAY_FOR_EACH (rank, &matching->ranks)
        if (rank->rank != late->rank && rank->start_ns != UNKNOWN && rank->clock_offset_ns != UNKNOWN)
            samples_add(&starts, rank->start_ns - rank->clock_offset_ns, 1);
    int64_t delay_ns = starts ? late->start_ns - late->clock_offset_ns - samples_median(starts) : 0;
    free(starts);
    return delay_ns;
}

static Phrase sentence_cause(const Matching *matching, const RankTimes *late)
{
    int64_t behind_ns = start_delay_ns(matching, late);
    if (behind_ns > late->excess_ns && behind_ns > late->delay_ns / 2)
        return phrase(" It is already %s behind when its %s begins.", phrase_time(behind_ns).text,
                      late->steps > 0 ? "first step" : "trace");
    if (late->excess_ns <= 0 || late->excess_ns < late->delay_ns / LEAST_CAUSE_DIVISOR)
        return (Phrase){0};
    return phrase(" Compared with the average of the other ranks, it spends %s more in %s.",
                  phrase_time(late->excess_ns).text,
                  phrase_name(rank_activity_words(late->excess_activity)).text);
}

static char *evidence(const Matching *matching, const RankTimes *late)
{
    return memory_format(
        "Rank %" PRId64 " is the last to reach %s of its %s, and in total %s waits %s for it.%s", late->rank,
        phrase_count(late->late_calls).text, phrase_counted(late->calls, "collective").text,
        matching->ranks.count == 2 ? "the other rank" : "the median rank", phrase_time(late->delay_ns).text,
        sentence_cause(matching, late).text);
}

/* If a problem is worst on the late rank and at most half of the ranks have it, it is what makes the rank
 * late. Fixing the straggler then saves at least as much as fixing that problem. */
static int64_t saving_ns(const JobContext *job, const RankTimes *late)
{
    int64_t most_ns = value_min(late->delay_ns, late->window_ns);
    for (const WorstCandidate *worst = job->worst; worst < job->worst + FINDING_KIND_COUNT; worst++)
        if (worst->rank_count > 0 && worst->candidate.rank == late->rank &&
            (size_t)worst->rank_count * 2 <= job->matching->ranks.count)
            most_ns = value_max(most_ns, worst->candidate.saving_ns);
    return most_ns;
}

static int compare_delays(const void *left, const void *right)
{
    const RankTimes *a = left, *b = right;
    if (a->delay_ns != b->delay_ns)
        return a->delay_ns < b->delay_ns ? 1 : -1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

/* Ranks that take turns at being late are only noise. So a straggler needs three times the delay of the
 * median rank, and at least a third of the longest delay. */
static bool is_straggler(const RankTimes *rank, int64_t median_ns, int64_t longest_ns)
{
    return rank->window_ns > 0 && rank->delay_ns > rank->window_ns / LEAST_SAVING_DIVISOR &&
           rank->delay_ns / DELAY_RATIO >= median_ns && rank->delay_ns >= longest_ns / DELAY_RATIO;
}

static void test_job(JobContext *job)
{
    size_t count = job->matching->ranks.count;
    if (count < 2)
        return;
    RankTimes *ranks = memory_new(count, sizeof *ranks);
    memcpy(ranks, job->matching->ranks.items, count * sizeof *ranks);
    qsort(ranks, count, sizeof *ranks, compare_delays);
    for (size_t i = 0; i < count / 2 && i < MOST_FINDINGS_OF_A_KIND; i++)
        if (is_straggler(&ranks[i], ranks[count / 2].delay_ns, ranks[0].delay_ns))
            job_add_finding(job, ranks[i].rank, saving_ns(job, &ranks[i]),
                            evidence(job->matching, &ranks[i]));
    free(ranks);
}

const FindingDefinition straggler_finding = {
    .test_job = test_job,
    .advice =
        "Give all ranks the same amount of work. If they have it already, check that rank's machine: its "
        "clock speeds, its storage, and other jobs on it.",
    .pytorch_advice = "Batches of unequal sequence lengths, and logging on one rank only, are common causes.",
};
