/* What --what-if needs besides its view: a check of its rules, and one prediction for ranks that wait for one
 * another. */
#pragma once

#include "model/scalings.h"
#include "table/table.h"

/* Fails on a rule that the merged what_if_matches table, which may be NULL, does not hold. */
bool what_if_check(Table *matches, const Scalings *scalings, Error *error);

/* Ranks go at the pace of the slowest, so each saves what that pace does. It takes a merged table that was
 * collected with the ranks' waits. */
void what_if_join_ranks(Table *table);
