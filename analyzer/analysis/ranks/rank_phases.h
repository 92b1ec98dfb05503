/* The internal view `rank_phases` says how long a rank that communicates works in each phase of a step. It
 * leaves out waiting and communication, which a slow rank makes longer on the other ranks. Summaries store
 * this table. */
#pragma once

#include "model/model.h"
#include "table/table.h"

enum {
    PHASE_COUNT = EVENT_EVALUATION + 1 /* The times outside any phase are at NO_PHASE. */
};

/* Means over the steps but the first. Without steps, they are totals. */
typedef struct {
    int64_t host_ns[PHASE_COUNT];    /* outside calls that block */
    int64_t compute_ns[PHASE_COUNT]; /* of the device work that does not communicate */
} PhaseTimes;

/* Reads one row of the table. */
typedef struct {
    int64_t rank, device; /* the device is UNKNOWN in a row of host time */
    int phase;
    int64_t time_ns;
} PhaseRow;

PhaseRow rank_phases_row(const Table *table, size_t row);

/* How much more work `own` has than `usual`. Host time outside the phases is left out, since it may be idle.
 */
int64_t phase_times_excess_ns(const PhaseTimes *own, const PhaseTimes *usual);
