/* A table as a person sees it: the columns worth showing, and every cell as visible text, with the details
 * under their rows. The text and Markdown renderers lay it out. */
#pragma once

#include "render/render.h"

typedef struct {
    char *heading;
    CellKind kind;
    bool optional; /* a narrow terminal may go without it */
    bool is_key;
    bool below;          /* a terminal shows it under its row */
    bool uniform;        /* the same in every row */
    ARRAY(char *) cells; /* NULL where the value is not known */
} SheetColumn;

typedef struct {
    int depth; /* by which its names are indented */
    bool is_detail;
} SheetLine;

typedef struct {
    ARRAY(SheetColumn) columns;
    ARRAY(SheetLine) lines;
} Sheet;

Sheet sheet_of(const Table *table, TimeUnit unit);
void sheet_remove_column(Sheet *sheet, size_t index);
void sheet_free(Sheet *sheet);
