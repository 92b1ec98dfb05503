/* The report's rule for which ranges are steps, and what their numbers are, which --steps needs while
 * recording. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool step_is_named_so(const char *name);

/* The number that a name ends with, or -1. */
int64_t step_number_in(const char *name);
