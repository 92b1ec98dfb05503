/* A Sheet is a table prepared for people. It has only the columns worth showing, every cell as printable
 * text, and each detail row under its own row. The text and Markdown renderers lay it out. */
#pragma once

#include "render/render.h"

typedef struct {
    char *heading;
    CellKind kind;
    bool optional; /* a narrow terminal may leave it out */
    bool is_key;
    bool is_prose;       /* see Table.prose_columns */
    bool below;          /* a terminal shows it under its row */
    bool uniform;        /* it has the same value in every row */
    ARRAY(char *) cells; /* NULL where the value is not known */
} SheetColumn;

typedef struct {
    int depth; /* the number of levels by which its names are indented */
    bool is_detail;
} SheetLine;

typedef struct {
    ARRAY(SheetColumn) columns;
    ARRAY(SheetLine) lines;
} Sheet;

Sheet sheet_of(const Table *table, TimeUnit unit);
void sheet_remove_column(Sheet *sheet, size_t index);
void sheet_free(Sheet *sheet);
