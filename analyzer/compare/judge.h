/* Decides, for each measure that two sets of runs have, what its change is and whether that fails a gate. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Fewer runs a side cannot tell a change from noise. */
enum {
    LEAST_TESTABLE_RUNS = 3
};

/* The chance of failing any row of an unchanged candidate, before thresholds lower it further. */
#define SIGNIFICANCE 0.025

/* Means of the same whole numbers over different numbers of steps can differ in their last bits. */
#define ROUNDING 1e-13

#define DEFAULT_THRESHOLD 0.05
#define DEFAULT_FLOOR_NS 10000

typedef enum {
    ROLE_TOTAL, /* a time that may fail on the threshold alone, when runs are too few for a test */
    ROLE_TIME,
    ROLE_PEAK,  /* a total, in bytes */
    ROLE_COUNT, /* a count or bytes */
} Role;

typedef enum {
    VERDICT_SAME,
    VERDICT_SLOWER,
    VERDICT_FASTER,
    VERDICT_INCONCLUSIVE,
    VERDICT_ADDED,
    VERDICT_REMOVED,
    VERDICT_COUNT
} Verdict;

typedef enum {
    BASELINE,
    CANDIDATE,
    SIDE_COUNT
} Side;

typedef struct {
    Role role;
    const double *values[SIDE_COUNT]; /* one for each run */
    bool present[SIDE_COUNT];
    double threshold;    /* relative */
    double floor;        /* absolute; it also holds for an exact comparison */
    double tolerance;    /* relative, for an exact comparison */
    bool may_fail;       /* else it only explains */
    bool fails_if_added; /* it counts as having been 0 */

    /* What judge_changes() finds. */
    double means[SIDE_COUNT];
    double p_value; /* adjusted, in the direction of the change; NAN if no test decided */
    Verdict verdict;
    bool fails;
} Change;

typedef struct {
    size_t runs[SIDE_COUNT];
    bool strict; /* what is inconclusive fails */
    bool gating; /* else this is a diff, in which nothing fails or needs proof */
} Trial;

static inline bool trial_is_testable(const Trial *trial)
{
    return trial->runs[BASELINE] >= LEAST_TESTABLE_RUNS && trial->runs[CANDIDATE] >= LEAST_TESTABLE_RUNS;
}

void judge_changes(Change changes[], size_t count, const Trial *trial);
const char *verdict_name(Verdict verdict);
