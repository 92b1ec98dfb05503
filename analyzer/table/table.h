/* A table of typed cells. A row is found by its key columns. Every other column says how two rows with the
 * same keys merge, so the tables of a run's ranks can be added up by code that knows nothing of their
 * meaning.
 *
 * Example: with the key `name`, a sum `calls` and a maximum `max_ns`, rank 0's row ("relu", 5, 300) and rank
 * 1's row ("relu", 7, 250) merge into ("relu", 12, 300). */
#pragma once

#include "base/id_map.h"
#include "base/names.h"
#include "base/value.h"
#include "table/samples.h"

#include <assert.h>
#include <stdbool.h>

/* What a column holds. An unknown text is NULL, an unknown integer is UNKNOWN, and an unknown real is NAN. */
typedef enum {
    /* In Cell.text: */
    CELL_TEXT,
    CELL_NAME, /* a C++ name, which may be shortened for display */

    /* In Cell.integer: */
    CELL_ID,   /* a label such as a rank, not an amount */
    CELL_FLAG, /* 0 or 1 */
    CELL_COUNT,
    CELL_TIME,
    CELL_BYTES,
    CELL_BYTE_RATE,
    CELL_FLOPS,
    CELL_MACS,

    /* In Cell.real: */
    CELL_REAL,
    CELL_FLOP_RATE,
    CELL_SHARE,  /* a fraction, where 1 is 100% */
    CELL_AMOUNT, /* a time, a size, a count, FLOPs or a share; the row's column "unit" holds the CellKind */

    /* In Cell.samples. Such a column is always hidden. */
    CELL_SAMPLES,
} CellKind;

typedef union {
    const char *text;
    int64_t integer;
    double real;
    Samples *samples;
} Cell;

/* How a column merges. In a new row a MERGE_SUM cell is 0, and every other cell is unknown. If one side of a
 * merge is unknown, the result is the other side's value. */
typedef enum {
    MERGE_KEY,
    MERGE_SUM,
    MERGE_MIN,
    MERGE_MAX,
    MERGE_FIRST,
    MERGE_DERIVED, /* computed from other columns after merging, and not stored in a summary */
    MERGE_COMPARED /* not stored, and filled only for `diff` and `gate` or to join stretches; amounts add up,
                      and a flag or id keeps its maximum */
} Merge;

/* Where a column is shown. JSON and CSV have every column that is not SHOW_NEVER. */
typedef enum {
    SHOW_ALWAYS,
    SHOW_EVEN_RANK_0, /* for a column "rank", which text for people otherwise leaves out if it is 0 in every
                         row */
    SHOW_IF_ROOM,     /* a narrow terminal leaves it out */
    SHOW_IF_NONZERO,  /* text for people leaves it out if it is 0 or unknown in every row */
    SHOW_BELOW,       /* a terminal shows this text on a line of its own, under its row */
    SHOW_IN_DATA,     /* text for people has it only when the table is sorted by it */
    SHOW_NEVER,
} Show;

typedef struct {
    const char *name;
    CellKind kind;
    Merge merge;
    Show show;
} Column;

/* How a terminal lays the table out. */
typedef enum {
    LAYOUT_GRID,
    LAYOUT_FIELDS,     /* a column with the same value in every row is listed once, as "name: value" */
    LAYOUT_WARNINGS,   /* one line for each row, with no header */
    LAYOUT_PARAGRAPHS, /* a row's keys and amounts on one line, then each of its other texts, wrapped */
    LAYOUT_TREE,       /* a grid whose names are indented by the "depth" column */
    LAYOUT_SHARES,     /* a grid; but the default report lists only "name: share", several to a line */
} Layout;

enum {
    MOST_COLUMNS = 48
};

typedef struct Table {
    const char *name, *title; /* the table does not own these */
    Layout layout;
    Column columns[MOST_COLUMNS]; /* the keys come first */
    int column_count, key_count;
    ARRAY(Cell) cells;
    size_t row_count;
    size_t rows_cut;         /* how many rows were dropped to shorten the table */
    uint64_t signed_columns; /* bit n is set if column n is a change, which people see with its + sign */
    uint64_t prose_columns; /* bit n is set if column n holds sentences, of which Markdown sets only the names
                               as code */
    struct Table *details;  /* the table owns this; see table_attach_details() */

    Names texts;
    uint32_t *slots; /* a hash index from keys to rows */
    size_t slot_count;
} Table;

Table *table_new(const char *name, const Column columns[], int column_count);
void table_free(Table *table);

/* Returns the index of the row with these keys, and adds the row if it is missing. Adding a row may move all
 * the others. `key_count` must be the table's number of keys. */
size_t table_find_or_add_keys(Table *table, const Cell keys[], int key_count);

/* Returns the index of the row with these keys, or NONE. `key_count` must be the table's number of keys. */
uint32_t table_find_keys(Table *table, const Cell keys[], int key_count);

/* These macros call the two functions above with an array of keys, such as (Cell[]){{.text = name}}, and
 * count the keys. Passing a pointer is a compile error. */
#define table_find_or_add(table, ...) table_find_or_add_keys(table, __VA_ARGS__, COUNT_OF((__VA_ARGS__)))
#define table_find(table, ...) table_find_keys(table, __VA_ARGS__, COUNT_OF((__VA_ARGS__)))

/* Returns the table's own copy of a text. A cell must hold such a copy. */
const char *table_text(Table *table, const char *text);

/* Returns the index of the column with this name, or -1. */
int columns_find(const Column columns[], int count, const char *name);

static inline int table_find_column(const Table *table, const char *name)
{
    return columns_find(table->columns, table->column_count, name);
}

/* Returns the index of a column that the table must have. A missing one is a bug, and aborts. */
int table_column(const Table *table, const char *name);

/* The length of the column's name without the suffix for its unit: 5 for "total_ns". */
size_t column_stem_length(const Column *column);

/* Merges a row into the one that has its keys. The row may come from any table with the same columns. */
void table_merge_row(Table *table, const Cell row[]);

/* Merges `part` into *whole, which has the same columns or is NULL, and frees `part`. */
void table_merge(Table **whole, Table *part);

/* Adds the offset to each id in the column with this name, if the table has one. */
void table_shift_ids(Table *table, const char *name, int64_t offset);

/* Empties every cell that holds samples. */
void table_drop_samples(Table *table);

/* Keeps only these rows, in this order. */
void table_arrange(Table *table, const uint32_t rows[], size_t count);

static inline Cell *table_row(const Table *table, size_t row)
{
    return table->cells.items + row * table->column_count;
}

/* Returns a cell of a row and a column that the table must have. */
static inline Cell table_cell(const Table *table, size_t row, const char *column)
{
    assert(row < table->row_count);
    return table_row(table, row)[table_column(table, column)];
}

/* Such a column has the time in steps that a share is made from; see counts_in_share(). */
bool column_is_part_of_share(const Column *column);

static inline bool column_is_stored(const Column *column)
{
    return column->merge != MERGE_DERIVED && column->merge != MERGE_COMPARED;
}

static inline bool cell_kind_is_text(CellKind kind)
{
    return kind == CELL_TEXT || kind == CELL_NAME;
}

static inline bool cell_kind_is_real(CellKind kind)
{
    return kind == CELL_REAL || kind == CELL_FLOP_RATE || kind == CELL_SHARE || kind == CELL_AMOUNT;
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

/* These two are for durations in hot loops: the first adds to a sum, and the second updates a minimum and
 * a maximum. They are cheaper than the three above, because a duration is never negative and its sum
 * starts at 0. */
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

/* Divides and rounds. The result is unknown if the total is unknown or the count is not positive. */
Cell cell_average(Cell total, int64_t count);
