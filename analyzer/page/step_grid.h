/* The grid of ranks and steps: each step's time, and the parts of its critical path. It is made from tables
 * alone, so the page of a summary has it too. */
#pragma once

#include "table/table.h"

#include <stdio.h>

/* Writes the grid as JSON. If there are too many ranks or steps, neighbours share a cell. Either table may be
 * NULL. */
void step_grid_write(FILE *out, const Table *steps, const Table *critical_path);

/* Returns the names with the most time on the critical path, over all ranks and steps. The caller frees the
 * table. */
Table *step_grid_path_leaders(const Table *critical_path);
