/* The job has ranks whose traces were not given. If other ranks wait for one, the finding `hang` says so
 * instead. */
#include "analysis/findings/job.h"
#include "analysis/findings/wording.h"
#include "analysis/hangs/hang.h"

static RankList list_missing(const Matching *matching, int64_t job_size, int64_t *lowest)
{
    RankList missing = {0};
    int64_t expected = 0;
    for (size_t i = 0; i <= matching->ranks.count; i++) {
        int64_t rank = i < matching->ranks.count ? matching->ranks.items[i].rank : job_size;
        if (rank > expected && missing.count == 0)
            *lowest = expected;
        if (rank > expected)
            rank_list_add(&missing, expected, rank - 1);
        expected = value_add(rank, 1);
    }
    return missing;
}

static void test_job(JobContext *job)
{
    /* A user who gives a single trace means to look at that rank alone. */
    if (job->matching->ranks.count < 2)
        return;
    ARRAY_FOR_EACH (culprit, &merged_hang(job->merged)->culprits)
        if (culprit->cause == HANG_MISSING)
            return;
    int64_t job_size = matching_job_size(job->matching), lowest = UNKNOWN;
    RankList missing = list_missing(job->matching, job_size, &lowest);
    if (missing.count > 0)
        job_add_finding(job, lowest, UNKNOWN, NULL,
                        memory_format("There is no trace of %s; the job has %s%s.",
                                      phrase_ranks(&missing).text,
                                      job_size == job->matching->world_size ? "" : "at least ",
                                      phrase_counted(job_size, "rank").text));
}

const FindingDefinition missing_rank_finding = {
    .tables = {VIEW_run},
    .test_job = test_job,
    .advice =
        "Pass the traces of all ranks. The given ranks were analyzed, but a missing rank may be the one that "
        "the others wait for.",
};
