/* A run's breakdown: the table `step_parts` (analysis/breakdown/step_parts.h) as means per step, after each
 * of the warm-ups that the measures have. A summary stores it.
 *
 * It is that of one rank, because the parts of different ranks do not add up to any step. In a job whose
 * ranks wait for one another, the rank that waits least sets the pace, so that one is kept. */
#pragma once

#include "analysis/breakdown/step_parts.h"
#include "compare/measures.h"

typedef enum {
    FIGURE_CALLS,
    FIGURE_OWN_NS,
    FIGURE_EXPOSED_NS,
    FIGURE_COUNT
} PartFigure;

enum {
    /* The keys of `step_parts` come first. */
    BREAKDOWN_PER_STEP = STEP_PART_KEY_COUNT,
    BREAKDOWN_RANK,
    BREAKDOWN_CATEGORY,
    BREAKDOWN_SOURCE,
    BREAKDOWN_SHAPE,
    BREAKDOWN_SIZE,    /* of one call, on average */
    BREAKDOWN_FIGURES, /* for each warm-up, each PartFigure; unknown stands for 0 */
    BREAKDOWN_COLUMN_COUNT = BREAKDOWN_FIGURES + WARMUP_COUNT * FIGURE_COUNT
};

Table *breakdown_new_table(void);

/* Fills the figures of one warm-up, from the parts of the `steps` steps that follow it. */
void breakdown_add_warmup(Table *breakdown, int64_t rank, bool per_step, const Table *parts, int warmup,
                          int64_t steps);

/* A program that gives each request a range of its own has no end of parts. This keeps the largest, and adds
 * the others up by their phase and kind. */
void breakdown_limit_rows(Table **breakdown);

/* Keeps whichever of the two tables is of the rank that sets the pace, and frees the other. Either may be
 * NULL. */
void breakdown_merge_ranks(Table **whole, Table *rank);

double breakdown_figure(const Cell row[], int warmup, PartFigure figure);
