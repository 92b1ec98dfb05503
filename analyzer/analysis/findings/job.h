/* What the test of a finding that compares ranks can see, and how it reports a problem. Such a finding is
 * never stored: it is computed from the merged tables each time, so its test writes the evidence itself. */
#pragma once

#include "analysis/findings/candidates.h"
#include "analysis/ranks/matching.h"

/* A finding that compares ranks should report no more problems than this. */
enum {
    MOST_FINDINGS_OF_A_KIND = 3
};

typedef struct {
    int64_t rank_count;         /* how many ranks have a finding of this kind */
    FindingCandidate candidate; /* the one with the largest saving, if there is any */
} WorstCandidate;

struct JobContext {
    MergedTables *merged;
    const Matching *matching;
    WorstCandidate worst[FINDING_KIND_COUNT];

    /* These are for job_add_finding(). */
    Table *table;
    FindingKind kind;
};

/* Reports a problem of the kind that is being tested, and frees `evidence`. `rank` is the rank at fault. The
 * saving covers all of that rank's selected steps; if it is UNKNOWN, the finding is listed first. `source`
 * may be NULL. */
void job_add_finding(JobContext *job, int64_t rank, int64_t saving_ns, const char *source, char *evidence);

/* A problem that has no saving, and whose advice depends on its cause. */
typedef struct {
    int64_t rank;
    const char *source;
    char *evidence;
    const char *advice; /* NULL for that of the definition */
    bool is_urgent;     /* It is listed first, and otherwise after the findings with a saving. */
} JobFailure;

/* Frees the evidence. */
void job_add_failure(JobContext *job, JobFailure failure);
