/* Checks the candidate against the [budgets] of a rules file. A budget needs no baseline. */
#pragma once

#include "compare/aligned_metrics.h"

/* Adds a row of `changes` for the budget. Returns false, and adds nothing, if some run did not measure it. */
bool budget_check(Comparison *comparison, AlignedMetrics *aligned, const Rule *budget);
