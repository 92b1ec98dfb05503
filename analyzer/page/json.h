/* The page's data is JSON inside a script element. It is drafted in memory, so that each part can be held to
 * its share of the page's size. */
#pragma once

#include <stdint.h>
#include <stdio.h>

typedef struct {
    FILE *stream;
    char *bytes;
    size_t length;
} Draft;

/* A draft must not move until it is freed. */
void draft_begin(Draft *draft);
size_t draft_length(Draft *draft);
void draft_copy(Draft *draft, FILE *out);
void draft_free(Draft *draft);

/* A text as a terminal would show it, cut if it is very long. It cannot end the element. NULL gives null. */
void json_put_text(FILE *out, const char *text);

/* UNKNOWN gives null, as does a real that is not finite. */
void json_put_integer(FILE *out, int64_t value);
void json_put_real(FILE *out, double value);

/* A comma, unless this is the first item of its list. */
static inline void json_put_comma(FILE *out, size_t index)
{
    if (index > 0)
        putc_unlocked(',', out);
}
