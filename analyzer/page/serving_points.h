/* The points of the page's charts of serving steps. They come from the table `steps`, so the page of a
 * summary has them too. */
#pragma once

#include "table/table.h"

#include <stdio.h>

/* Writes the points as JSON. Of too many steps, each group of neighbours of one kind keeps its fastest and
 * its slowest. `steps` may be NULL. */
void serving_points_write(FILE *out, const Table *steps);
