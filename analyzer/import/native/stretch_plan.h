/* Decides from a rank's index where to cut it, what each stretch must load, and which stretches are needed.
 *
 * The cuts are first spread evenly over the records. Each then moves to the middle of a step, because the
 * importer may move a step's ends a little. A stretch loads two more steps on each side:
 *
 *     steps     |  5  |  6  |  7  |  8  |  9  |
 *     cut                      ^
 *     before    ... counts 7, and loads up to 9
 *     after        loads from 6, and counts from 8 ...
 *
 * In a gap between steps that has more records than a stretch, and in a trace whose steps the index does not
 * know, a cut stays where it is, and a stretch loads an eighth more. */
#pragma once

#include "import/native/long_rank.h"
#include "model/model.h"

typedef struct {
    Range loaded;
    TraceStretch stretch; /* without its relay */
} PlannedStretch;

typedef struct {
    const LongRank *rank;
    bool knows_steps;     /* The index has the steps that the model will find. */
    int64_t records;      /* in a stretch */
    ARRAY(int64_t) cuts;  /* before they move to steps */
    ARRAY(size_t) needed; /* the numbers of the stretches to read */
    Range wanted;
    bool skips_some;
} StretchPlan;

/* `wanted` is in the clock of the rank's traces. An unreadable index gives no error here, but when it is
 * used. */
StretchPlan stretch_plan_new(const LongRank *rank, const ModelOptions *options, StepRange steps,
                             Range wanted);
void stretch_plan_free(StretchPlan *plan);

/* `turn` is an index into `needed`. Several threads may call this at once. */
PlannedStretch stretch_plan_at(const StretchPlan *plan, size_t turn);
