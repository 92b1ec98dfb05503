/* The entry point of libformulas.so. The Python package calls it, so that kernspan.profile() counts FLOPs
 * with the same formulas as a report. */
#pragma once

#include "analysis/framework/formulas.h"

/* `shapes` and `values` are the texts that operands_parse() takes. Returns what formula_apply() returns. */
bool formula_work(const char *name, const char *shapes, const char *values, Work *work);
