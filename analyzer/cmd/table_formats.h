/* The formats in which verbs write tables: their names, and how one is chosen. */
#pragma once

#include "base/error.h"
#include "render/render.h"

typedef enum {
    FORMAT_TEXT,
    FORMAT_MARKDOWN,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_HTML,
    FORMAT_JUNIT, /* only `gate` writes it, so it must stay last */
    FORMAT_COUNT,
    FORMAT_COUNT_WITHOUT_JUNIT = FORMAT_JUNIT,
    FORMAT_UNNAMED = -1
} Format;

extern const char *const format_names[FORMAT_COUNT];
extern Renderer
    *const format_renderers[FORMAT_COUNT]; /* NULL for HTML and JUnit, which are written elsewhere */

/* If *format is FORMAT_UNNAMED, this picks one of the first `count` formats by the extension of `output`, or
 * text if none fits or `output` is NULL. It fails if HTML would be printed to a terminal. */
bool format_choose(int *format, int count, const char *output, Error *error);
