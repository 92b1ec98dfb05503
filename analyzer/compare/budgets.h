/* Checks the candidate against the [budgets] of a rules file. A budget needs no baseline. */
#pragma once

#include "compare/aligned_metrics.h"

/* Adds a row of `changes` for the budget. If some run did not measure it, it refuses (refusals.h) instead. */
bool budget_check(Comparison *comparison, AlignedMetrics *aligned, const Rule *budget, Error *error);
