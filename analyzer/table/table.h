/* Rows of typed cells, found by their key columns. Each column says how it merges, so that the tables of a
 * run's ranks add up to the run's without anyone knowing what they mean. */
#pragma once

#include "base/id_map.h"
#include "base/names.h"
#include "base/value.h"
#include "table/samples.h"

#include <stdbool.h>

typedef enum {
    CELL_TEXT, /* text, or NULL */
    CELL_NAME, /* likewise; C++ that may be shortened for a person */
    CELL_ID,   /* integer, or UNKNOWN, as are the next five; a label and not an amount */
    CELL_FLAG, /* 0 or 1 */
    CELL_COUNT,
    CELL_TIME,
    CELL_BYTES,
    CELL_BYTE_RATE,
    CELL_REAL,    /* real, or NAN */
    CELL_SHARE,   /* likewise; 1 is the whole */
    CELL_AMOUNT,  /* likewise; a time, bytes or a count, as the text in the row's "metric" column ends */
    CELL_SAMPLES, /* samples; such a column is hidden */
} CellKind;

typedef union {
    const char *text;
    int64_t integer;
    double real;
    Samples *samples;
} Cell;

/* A sum starts at 0, all else unknown. What is unknown on one side of a merge takes the other side's value.
 */
typedef enum {
    MERGE_KEY,
    MERGE_SUM,
    MERGE_MIN,
    MERGE_MAX,
    MERGE_FIRST,
    MERGE_DERIVED
} Merge;

/* Who sees a column. */
typedef enum {
    SHOW_ALWAYS,
    SHOW_IF_ROOM,    /* a narrow terminal goes without */
    SHOW_IF_NONZERO, /* a person sees it if some row has an amount in it */
    SHOW_BELOW,      /* a text that a terminal shows on a line of its own, under its row */
    SHOW_IN_DATA,    /* a person sees it only when sorting by it */
    SHOW_NEVER,
} Show;

typedef struct {
    const char *name;
    CellKind kind;
    Merge merge;
    Show show;
} Column;

/* How a person is shown the table. */
typedef enum {
    LAYOUT_GRID,
    LAYOUT_FIELDS,     /* what is the same in every row is listed once */
    LAYOUT_WARNINGS,   /* a line a row, with no header */
    LAYOUT_PARAGRAPHS, /* a row's keys and amounts on one line, then each of its other texts, wrapped */
    LAYOUT_TREE,       /* a grid whose names are indented by the "depth" column */
} Layout;

enum {
    MOST_COLUMNS = 32
};

typedef struct Table {
    const char *name, *title; /* not owned */
    Layout layout;
    Column columns[MOST_COLUMNS]; /* keys first */
    int column_count, key_count;
    ARRAY(Cell) cells;
    size_t row_count;
    size_t rows_cut;       /* by table_sort() */
    struct Table *details; /* owned; see table_attach_details() */

    Names texts;
    uint32_t *slots;
    size_t slot_count;
} Table;

Table *table_new(const char *name, const Column columns[], int column_count);
void table_free(Table *table);

/* The row with these keys, added if need be. Adding moves the rows. */
size_t table_find_or_add(Table *table, const Cell keys[]);

/* The row with these keys, or NONE. */
uint32_t table_find(Table *table, const Cell keys[]);

/* The table's own copy of a text, which is what a cell must hold. */
const char *table_text(Table *table, const char *text);

/* The column of this name, or -1. */
int table_column(const Table *table, const char *name);

/* Merges a row with the same columns, from any table, into the one with its keys. */
void table_merge_row(Table *table, const Cell row[]);

/* Merges a table with the same columns into *whole, which may be NULL, and frees it. */
void table_merge(Table **whole, Table *part);

/* Adds to each id in the column of this name, if there is one. */
void table_shift_ids(Table *table, const char *name, int64_t offset);

/* Leaves only these rows, in this order. */
void table_arrange(Table *table, const uint32_t rows[], size_t count);

static inline Cell *table_row(const Table *table, size_t row)
{
    return table->cells.items + row * table->column_count;
}

/* The table must have a column of this name. */
static inline Cell table_cell(const Table *table, size_t row, const char *column)
{
    return table_row(table, row)[table_column(table, column)];
}

static inline bool cell_kind_is_text(CellKind kind)
{
    return kind == CELL_TEXT || kind == CELL_NAME;
}

static inline bool cell_kind_is_real(CellKind kind)
{
    return kind == CELL_REAL || kind == CELL_SHARE || kind == CELL_AMOUNT;
}

/* A summary stores an enum as its name. This gives the enum back: the index of the cell's text in `names`, or
 * `count` if the cell is unknown or holds another text. */
int cell_choice(Cell cell, const char *const names[], int count);

Cell cell_unknown(CellKind kind);
bool cell_is_known(CellKind kind, Cell cell);

static inline void cell_add(Cell *cell, int64_t amount)
{
    cell->integer = cell->integer == UNKNOWN ? amount : value_add(cell->integer, amount);
}

static inline void cell_lower(Cell *cell, int64_t amount)
{
    if (cell->integer == UNKNOWN || amount < cell->integer)
        cell->integer = amount;
}

static inline void cell_raise(Cell *cell, int64_t amount)
{
    cell->integer = value_max(cell->integer, amount);
}

/* These two are the cheaper for knowing that no length is negative, and that a sum of lengths starts at 0. */
static inline void cell_add_length(Cell *sum, int64_t length_ns)
{
    int64_t total_ns;
    sum->integer = __builtin_add_overflow(sum->integer, length_ns, &total_ns) ? INT64_MAX : total_ns;
}

static inline void cell_bound_length(Cell *least, Cell *most, int64_t length_ns)
{
    if (__builtin_expect((uint64_t)length_ns < (uint64_t)least->integer, 0))
        least->integer = length_ns;
    if (__builtin_expect(length_ns > most->integer, 0))
        most->integer = length_ns;
}

/* The rounded quotient; unknown if the total is, or the count is not positive. */
Cell cell_average(Cell total, int64_t count);
