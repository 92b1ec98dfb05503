/* Groups thousands of parts into a few causes. */
#pragma once

#include "compare/explain/parts.h"

/* Sets the `cause` of the parts that belong to one, and returns the number of causes. None is smaller than
 * `least_ns`. */
uint32_t causes_find(ComparedParts *parts, double least_ns);
