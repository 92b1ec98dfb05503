/* Writes tables in each output format. Every format escapes the texts in the cells. */
#pragma once

#include "table/table.h"

#include <stdio.h>

typedef enum {
    UNIT_NS,
    UNIT_US,
    UNIT_MS,
    UNIT_S,
    UNIT_AUTO
} TimeUnit;

extern const char *const time_unit_names[UNIT_AUTO];

typedef struct {
    TimeUnit unit; /* JSON ignores this, and always has nanoseconds */
    int width;     /* of the terminal */
    bool colour;
    bool skip_empty;  /* text and Markdown leave out tables that have no rows */
    bool brief;       /* text drops optional columns sooner, to leave more room for names */
    bool names_views; /* a table that is cut says how to see all of it */

    /* For text and Markdown; each may be NULL. The opening follows only the problems that change its figures.
     */
    const char *opening, *next_purpose, *next_command;
} RenderOptions;

typedef void Renderer(FILE *out, Table *const tables[], size_t count, const RenderOptions *options);

Renderer render_text, render_json, render_csv, render_markdown;

/* Chooses the width and colour for a stream. They depend on whether it is a terminal, and on COLUMNS,
 * NO_COLOR and TERM. */
RenderOptions render_options_for(FILE *out);
