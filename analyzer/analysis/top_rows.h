/* Collects only the first rows of a view that has a row for each name. A row is larger than an event. So if
 * nearly every event has its own name, the whole table would take more memory than the trace. */
#pragma once

#include "analysis/view.h"

/* Works like view_collect_from(), but may drop the rows after the first `most_rows` in the view's own order.
 * 0 keeps all rows. The result must not be merged with another rank's table. */
Table *view_collect_top(ViewId id, RankAnalysis *analysis, unsigned splits, size_t most_rows);
