/* The limits on the size of input, and the error for input that exceeds one. */
#pragma once

#include "import/import.h"

typedef enum {
    LIMIT_NESTING,
    LIMIT_STRING_BYTES,
    LIMIT_EVENTS,
    LIMIT_UNPACKED_BYTES,
    LIMIT_COUNT
} Limit;

/* The names that --limit takes. */
extern const char *const limit_names[LIMIT_COUNT];

/* Sets an error that says which limit was exceeded and how to raise it. Returns false. */
bool limits_refuse(const ImportLimits *limits, Limit limit, Error *error);
