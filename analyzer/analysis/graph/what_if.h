/* The check that --what-if predicted something. */
#pragma once

#include "analysis/graph/scaling.h"
#include "table/table.h"

/* Fails on a rule that the merged what_if_matches table, which may be NULL, does not hold. */
bool what_if_check(Table *matches, const Scalings *scalings, Error *error);
