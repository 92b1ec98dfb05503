/* The table `replaced_kernels`: the kernels that took the place of others under one operator. */
#pragma once

#include "compare/explain/parts.h"

enum {
    REPLACED_OPERATOR,
    REPLACED_BEFORE,
    REPLACED_AFTER,
    REPLACED_BASELINE,
    REPLACED_CANDIDATE,
    REPLACED_CHANGE,
    REPLACED_SIZE,
    REPLACED_COLUMN_COUNT
};

/* The largest change comes first. */
Table *replaced_kernels_of(const ComparedParts *parts);
