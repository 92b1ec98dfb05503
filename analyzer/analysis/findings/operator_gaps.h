/* The host's code in a run with no GPU work. The operators are then the work, so the program loses time in
 * the long gaps between them. Shorter gaps are the ordinary cost of calling operators from Python. */
#pragma once

#include "analysis/findings/context.h"

typedef struct {
    int64_t time_ns; /* at the places that are worth fixing; 0 unless the slowest of them recurs */
    Hotspot hotspot;
    bool is_whole_function; /* as in SlowLine */
} OperatorGaps;

OperatorGaps operator_gaps_find(const FindingContext *context);
