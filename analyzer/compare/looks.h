/* When a gate that records its own runs looks at them, and when it stops.
 *
 * Each look is another chance of a false alarm. So the allowed error is divided among the looks in advance,
 * and their sum keeps within it however the looks depend on one another. Most of it goes to the late looks:
 * a large slowdown is significant early even at a strict level, and a small one needs all the runs anyway.
 *
 * Example: with a limit of 20 runs a side, the gate looks after 4, 6, 10, 16 and 20 runs. Those looks use 5%,
 * 5%, 20%, 10% and 60% of the allowed error. */
#pragma once

#include "compare/judge.h"

enum {
    DEFAULT_MOST_RUNS = 50
};

typedef struct {
    size_t runs;  /* on each side that is recorded */
    double share; /* of SIGNIFICANCE */
    bool is_last;
} Look;

/* The first look with more runs than `runs_so_far`, which is below `most_runs`. */
Look look_after(size_t runs_so_far, size_t most_runs);

typedef enum {
    LOOK_PASSES,
    LOOK_FAILS,
    LOOK_UNDECIDED /* more runs may well change the result */
} LookResult;

/* judge_changes() must have run. */
LookResult look_at(const Change changes[], size_t count, const JudgeOptions *options);
