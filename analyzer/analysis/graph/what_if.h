/* The parts of --what-if that work on the merged tables of all ranks. */
#pragma once

#include "model/scalings.h"
#include "table/table.h"

/* Fails if a rule matched nothing in any rank. `matches` is the merged what_if_matches table, or NULL. */
bool what_if_check(Table *matches, const Scalings *scalings, Error *error);

/* Ranks that wait for one another run at the pace of the slowest, so every rank saves what the slowest saves.
 * Example: without their waits, two ranks take 10 ms and 14 ms. A rule cuts the second to 7 ms. The pace goes
 * from 14 ms to 10 ms, so both ranks save 4 ms. The table must be collected with the ranks' waits known. */
void what_if_join_ranks(Table *table);
