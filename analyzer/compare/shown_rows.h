/* Chooses the rows of a comparison that each kind of output shows. `top` is the value of --top, or 0.
 *
 * For people it also rewords some cells: memory is larger and not slower, for example. JSON, CSV and JUnit
 * keep the values that scripts rely on. */
#pragma once

#include "compare/comparison.h"

/* The failures, the totals, and a few of the largest other changes. The replaced kernels need --top, since
 * the explanation names those that matter. */
void shown_rows_for_text(Comparison *comparison, size_t top);

/* Every row, with those that text shows first. */
void shown_rows_for_page(Comparison *comparison, size_t top);
void shown_rows_for_data(Comparison *comparison, size_t top);
