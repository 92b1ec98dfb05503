/* Searches inside a name from a trace, whatever its letter case. Only the code that gives names their kinds
 * needs this. Each `part` must be in lower case and begin with a letter. */
#pragma once

#include "base/memory.h"

#include <string.h>

/* strcasestr() is not used, because it preprocesses `part` at each call, which takes longer than scanning a
 * short name. */
static inline const char *name_find(const char *name, const char *part)
{
    for (const char *at = name; *at; at++)
        if ((*at | ('a' - 'A')) == *part && strncasecmp(at, part, strlen(part)) == 0)
            return at;
    return NULL;
}

static inline bool name_has_one_of(const char *name, const char *const parts[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (name_find(name, parts[i]))
            return true;
    return false;
}

#define NAME_HAS_ANY(name, parts) name_has_one_of(name, parts, COUNT_OF(parts))
