/* Keeps the tables that have rows for each step, or for each collective, from growing with the run.
 *
 * Each step has a lot between 0 and 1, which depends only on its round and number. A thinned table keeps the
 * steps whose lot is below some share. So every rank keeps the same ones, and a smaller share keeps a part of
 * what a larger one did. The tables of steps also keep each rank's slowest steps. `arrivals` also keeps each
 * communicator's last collectives, which show a hang. All other tables, and the distribution of the steps'
 * times, stay complete. */
#pragma once

#include "analysis/view.h"

enum {
    MOST_SUMMARIZED_STEPS = 1000
};

/* The views that have rows for each step. */
#define STEP_VIEWS (NEEDS(steps) | NEEDS(critical_path) | NEEDS(module_calls))

/* If a rank has more than `most_steps`, thins these views, of STEP_VIEWS and arrivals, to fewer than that,
 * and adds a note. A table may be NULL. */
void thinning_limit_steps(Table *tables[VIEW_COUNT], uint64_t views, int64_t most_steps);

/* Thins one rank's `arrivals` if it has more than `most_rows`. */
void thinning_limit_arrivals(Table *tables[VIEW_COUNT], size_t most_rows);

/* The lot of a row of `arrivals`. `by_step` is false if the ranks may number their steps differently. */
double thinning_lot_of_arrival(const Cell row[], bool by_step);
bool thinning_goes_by_step(const Table *run);
