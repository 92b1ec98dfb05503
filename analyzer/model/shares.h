/* Decides which events a model counts, so that the stretches of a long trace count each exactly once.
 *
 * A step belongs to the stretch in which it starts, with all of its events and the device work that they
 * launch. Any other event belongs to the stretch in which it starts itself. For example, with a cut at 100:
 *
 *     step 7 (90..110), a launch in it at 105, its kernel at 130    the first stretch
 *     a call between the steps at 112, step 8 (115..135)            the second
 *
 * Each of the two also loads the other's events near the cut, so both see the same trees and waits there.
 *
 * A stretch cannot know by itself how many steps came before it, or where an inferred loop's iterations
 * begin. So the stretches take turns in finding their steps, and each hands that to the next. */
#pragma once

#include "model/model.h"

#include <pthread.h>

typedef struct {
    int64_t until_ns;      /* the end of the time that the earlier stretches count */
    int64_t step_start_ns; /* the same if an inferred step starts then; otherwise UNKNOWN */
    double loop_launches;  /* in a turn of the inferred loop, or 0 */
    int64_t steps;
    Step last_step;
} Handover;

typedef struct StepRelay {
    pthread_mutex_t lock;
    pthread_cond_t turn_ended;
    size_t turn;
    Handover handover;
} StepRelay;

StepRelay step_relay_new(void);

/* Every stretch must take its turn, even one that could not be read. For a whole trace, the first returns
 * NULL and the second does nothing. */
Handover *shares_await_turn(const TraceStretch *stretch);
void shares_end_turn(const TraceStretch *stretch);

/* Sets Model.own, numbers the steps, and updates the handover, which may be NULL. */
void model_take_steps(Model *model, Handover *handover, bool are_ranges);

/* Keeps the background out of the steps. Call it before the trees are built. */
void trace_demote_background(Trace *trace);

/* The last stage of model_build(). It sets the share of each node, step and phase. */
void model_mark_shares(Model *model);
