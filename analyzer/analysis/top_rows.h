/* Collects only the first rows of a view that has a row for each name. A row is larger than an event, so
 * where nearly every event has a name of its own, the whole table would outweigh the trace. */
#pragma once

#include "analysis/view.h"

/* Like view_collect_from(), but it may cut all rows past `most_rows` (0 keeps all) in the view's own order.
 * What it returns must not be merged. */
Table *view_collect_top(ViewId id, RankAnalysis *analysis, unsigned splits, size_t most_rows);
