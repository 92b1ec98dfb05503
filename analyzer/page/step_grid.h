/* Ranks against steps: each step's time, and what its critical path is made of. It needs only tables, so a
 * summary has it too. */
#pragma once

#include "table/table.h"

#include <stdio.h>

/* Where there are too many ranks or steps, neighbours share a cell. Either table may be NULL. */
void step_grid_write(FILE *out, const Table *steps, const Table *critical_path);

/* The names that hold most of the critical path, over all ranks and steps; to be freed. */
Table *step_grid_path_leaders(const Table *critical_path);
