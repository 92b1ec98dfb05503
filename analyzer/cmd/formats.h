/* The formats in which verbs write tables: their names, which one is meant, and where it may go. */
#pragma once

#include "base/error.h"
#include "render/render.h"

typedef enum {
    FORMAT_TEXT,
    FORMAT_MARKDOWN,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_HTML,
    FORMAT_JUNIT, /* only a gate has it */
    FORMAT_COUNT,
    FORMAT_UNNAMED = -1
} Format;

extern const char *const format_names[FORMAT_COUNT];
extern Renderer *const format_renderers[FORMAT_COUNT]; /* NULL for a page, which needs more than tables */

/* An unnamed format becomes the one of the first `count` that the output, which may be NULL, is named for;
 * else text. Fails if a page would be printed to a terminal. */
bool format_settle(int *format, int count, const char *output, Error *error);
