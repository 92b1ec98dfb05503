/* Ranks whose traces begin at different collectives. Outside steps only its position tells which collective
 * one is, so each rank's positions are shifted until the intervals between its ends are the lowest rank's. */
#pragma once

#include "table/table.h"

typedef struct {
    IdMap by_series; /* (communicator, rank) -> the shift, plus the largest there can be */
} Shifts;

Shifts shifts_find(const Table *arrivals);
void shifts_free(Shifts *shifts);

/* The position of a row of `arrivals`, as the lowest rank of its communicator counts. */
int64_t shifts_position(const Shifts *shifts, const Cell row[]);
