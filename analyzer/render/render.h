/* Writes any tables in each output format. A text in a cell is escaped, so it stays text in all of them. */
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
    bool skip_empty; /* text and Markdown leave out tables that have no rows */
    bool brief;      /* text drops optional columns sooner, to leave more room for names */
} RenderOptions;

typedef void Renderer(FILE *out, Table *const tables[], size_t count, const RenderOptions *options);

Renderer render_text, render_json, render_csv, render_markdown;

/* The width and colour that suit a stream, by whether it is a terminal and by COLUMNS, NO_COLOR and TERM. */
RenderOptions render_options_for(FILE *out);
