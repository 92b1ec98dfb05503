#include "model/scalings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGEST_FACTOR = 1000000
};

/* "host::run" is a C++ name. */
static bool skip_side(const char **text, const char *side)
{
    size_t length = strlen(side);
    bool found = strncmp(*text, side, length) == 0 && (*text)[length] != ':';
    *text += found ? length : 0;
    return found;
}

static int64_t skip_rank(const char **text)
{
    size_t length = strlen("rank");
    if (strncmp(*text, "rank", length) != 0 || !isdigit((unsigned char)(*text)[length]))
        return UNKNOWN;
    char *end;
    int64_t rank = strtoll(*text + length, &end, 10);
    const char *rest = end;
    if (!skip_side(&rest, ":"))
        return UNKNOWN;
    *text = rest;
    return rank;
}

bool scalings_parse(Scalings *scalings, const char *text, Error *error)
{
    const char *pattern = text;
    int64_t rank = skip_rank(&pattern);
    bool host_only = skip_side(&pattern, "host:");
    bool device_only = !host_only && skip_side(&pattern, "device:");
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
    *array_push(scalings) =
        (Scaling){memory_copy_text(pattern, equals - pattern), factor, !device_only, !host_only, rank};
    return true;
}

void scalings_free(Scalings *scalings)
{
    ARRAY_FOR_EACH (scaling, scalings)
        free(scaling->pattern);
    array_free(scalings);
}
