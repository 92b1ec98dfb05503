#include "model/scalings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_FACTOR = 1000000
};

/* Skips a prefix that ends with a colon, unless another colon follows: "host::run" is a C++ name. */
static bool skip_prefix(const char **text, const char *prefix)
{
    size_t length = strlen(prefix);
    bool found = strncmp(*text, prefix, length) == 0 && (*text)[length] != ':';
    *text += found ? length : 0;
    return found;
}

/* Skips a prefix such as "rank3:" and returns its number. Returns UNKNOWN if there is no such prefix. */
static int64_t skip_rank(const char **text)
{
    size_t length = strlen("rank");
    if (strncmp(*text, "rank", length) != 0 || !isdigit((unsigned char)(*text)[length]))
        return UNKNOWN;
    char *end;
    int64_t rank = strtoll(*text + length, &end, 10);
    const char *rest = end;
    if (!skip_prefix(&rest, ":"))
        return UNKNOWN;
    *text = rest;
    return rank;
}

static EventType phase_named(const char *name)
{
    for (EventType type = 0; type < EVENT_TYPE_COUNT; type++)
        if (event_type_is_phase(type) && strcmp(name, event_type_name(type)) == 0)
            return type;
    return NO_PHASE;
}

bool scalings_parse(Scalings *scalings, const char *text, Error *error)
{
    const char *pattern = text;
    int64_t rank = skip_rank(&pattern);
    bool host_only = skip_prefix(&pattern, "host:");
    bool device_only = !host_only && skip_prefix(&pattern, "device:");
    const char *equals = strrchr(pattern, '=');
    char *end = NULL;
    double factor = equals ? strtod(equals + 1, &end) : -1;
    if (!equals || equals == pattern || end == equals + 1 || *end ||
        !(factor >= 0 && factor <= LARGEST_FACTOR))
        return error_set(
            error, "--what-if takes PATTERN=FACTOR with a factor from 0 to %d, such as 'gemm=0.5', not '%s'",
            LARGEST_FACTOR, text);
    if (scalings->count == MOST_SCALINGS)
        return error_set(error, "--what-if can be given at most %d times", MOST_SCALINGS);
    char *copy = memory_copy_text(pattern, equals - pattern);
    *array_push(scalings) = (Scaling){copy, phase_named(copy), factor, !device_only, !host_only, rank};
    return true;
}

void scalings_free(Scalings *scalings)
{
    ARRAY_FOR_EACH (scaling, scalings)
        free(scaling->pattern);
    array_free(scalings);
}
