/* Sums a gate up in the table `verdict`. A pass says how small a slowdown the runs could have caught, and a
 * large rise that the runs cannot prove is no pass at all. */
#pragma once

#include "compare/comparison.h"

/* `step` is NULL if step time is not compared. */
bool gate_result_make(Comparison *comparison, const Change *step, const JudgeOptions *options, Error *error);
