/* How an importer refuses input that is past a limit. */
#pragma once

#include "import/import.h"

typedef enum {
    LIMIT_NESTING,
    LIMIT_STRING_BYTES,
    LIMIT_EVENTS,
    LIMIT_UNPACKED_BYTES,
    LIMIT_COUNT
} Limit;

/* Says which limit was passed, and how to raise it. Returns false. */
bool limits_refuse(const ImportLimits *limits, Limit limit, Error *error);
