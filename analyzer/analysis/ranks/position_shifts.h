/* Lines up ranks whose traces begin at different collectives. Outside steps, only its position identifies a
 * collective, and the positions are wrong if one rank began to record later than another.
 *
 * The ranks' clocks differ, but the intervals between the ends of consecutive collectives are the same on all
 * ranks. For example:
 *
 *     rank 0 has the ends    10    22    37    48    65     and the intervals  12  15  11  17
 *     rank 1 has the ends   937   948   965                 and the intervals          11  17
 *
 * The intervals agree if 2 is added to each position of rank 1, so that is its shift. Each rank is compared
 * with the lowest rank of its communicator. A real comparison needs 8 pairs of ends, and a shift is accepted
 * only if it fits 8 times better than no shift. */
#pragma once

#include "table/table.h"

typedef struct {
    IdMap by_series; /* (communicator, rank) -> the shift + LARGEST_SHIFT, which is never negative */
} PositionShifts;

PositionShifts position_shifts_find(const Table *arrivals);
void position_shifts_free(PositionShifts *shifts);

/* The position of a row of `arrivals`, after its rank's shift has been added. */
int64_t shifted_position(const PositionShifts *shifts, const Cell row[]);
