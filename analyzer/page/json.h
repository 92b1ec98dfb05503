/* Writes the page's data, which is JSON inside a <script> element. Each part is first written to a Draft,
 * a stream in memory, so that its size can be checked against its limit. */
#pragma once

#include <stdint.h>
#include <stdio.h>

typedef struct {
    FILE *stream;
    char *bytes;
    size_t length;
} Draft;

/* The stream points into the Draft, so the struct must not be moved until draft_free(). */
void draft_begin(Draft *draft);
size_t draft_length(Draft *draft);
void draft_copy(Draft *draft, FILE *out);
void draft_free(Draft *draft);

/* Writes a JSON string that is safe inside a <script> element. Control characters are shown as escapes, as
 * text_visible() does, and a very long text is truncated. NULL is written as null. */
void json_put_text(FILE *out, const char *text);

/* UNKNOWN, NAN and infinities are written as null. */
void json_put_integer(FILE *out, int64_t value);
void json_put_real(FILE *out, double value);

/* Writes a comma, unless the item is the first of its list. */
static inline void json_put_comma(FILE *out, size_t index)
{
    if (index > 0)
        putc_unlocked(',', out);
}
