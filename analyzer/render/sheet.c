#include "render/sheet.h"

#include "base/text.h"
#include "render/amounts.h"
#include "table/order.h"

#include <stdlib.h>

enum {
    DEEPEST_INDENT = 12
};

/* "flops_per_s" gives "rate", and "peak_bytes_per_s" gives "peak_bandwidth". */
static char *heading_of_rate(const Column *column)
{
    int qualifier = (int)value_max((int64_t)strlen(column->name) - (int64_t)strlen("bytes_per_s"), 0);
    return memory_format("%.*s%s", qualifier, column->name,
                         qualifier && column->kind == CELL_BYTE_RATE ? "bandwidth" : "rate");
}

/* Returns the column's name without its unit, because each cell shows the unit. The caller frees the
 * result. */
static char *heading_of(const Column *column)
{
    bool is_rate = column->kind == CELL_BYTE_RATE || column->kind == CELL_FLOP_RATE;
    char *heading =
        is_rate ? heading_of_rate(column) : memory_copy_text(column->name, column_stem_length(column));
    for (char *letter = heading; *letter; letter++)
        if (*letter == '_')
            *letter = ' ';
    return heading;
}

static char *cell_text(const Table *table, size_t row, int column, TimeUnit unit)
{
    CellKind kind = table->columns[column].kind;
    Cell cell = table_row(table, row)[column];
    char amount[AMOUNT_BYTES];
    if (!cell_is_known(kind, cell))
        return NULL;
    if (cell_kind_is_text(kind))
        return text_visible(cell.text);
    bool has_plus =
        table->signed_columns >> column & 1 && (cell_kind_is_real(kind) ? cell.real > 0 : cell.integer > 0);
    return memory_format("%s%s", has_plus ? "+" : "",
                         kind == CELL_AMOUNT
                             ? amount_of_kind(amount, table_cell(table, row, "unit").integer, cell.real, unit)
                             : amount_text(amount, kind, cell, unit));
}

static bool is_worth_showing(const Table *table, int index)
{
    const Column *column = &table->columns[index];
    if (column->show == SHOW_IN_DATA || column->show == SHOW_NEVER)
        return false;
    /* A program that is not distributed has only rank 0, so a rank column of zeros is left out too. */
    bool hide_if_zero = column->show == SHOW_IF_NONZERO || column->show == SHOW_IF_ROOM ||
                        (index == table_find_column(table, "rank") && column->show != SHOW_EVEN_RANK_0);
    for (size_t row = 0; row < table->row_count; row++) {
        Cell cell = table_row(table, row)[index];
        if (cell_is_known(column->kind, cell) && (!hide_if_zero || cell.integer != 0))
            return true;
    }
    return false;
}

static void fill_column(Sheet *sheet, SheetColumn *column, const Table *table, int index, TimeUnit unit)
{
    int in_details = table->details ? table_find_column(table->details, table->columns[index].name) : -1;
    bool is_blank_in_details = in_details < table->key_count;
    size_t detail = 0;
    sheet->lines.count = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        Cell cell = table_row(table, row)[index];
        column->uniform &= cell.integer == table_row(table, 0)[index].integer;
        *array_push(&column->cells) = cell_text(table, row, index, unit);
        int64_t depth = table->layout == LAYOUT_TREE ? table_cell(table, row, "depth").integer : 0;
        *array_push(&sheet->lines) = (SheetLine){.depth = value_min(value_max(depth, 0), DEEPEST_INDENT)};
        for (; table->details && table_has_detail(table, row, detail); detail++) {
            *array_push(&column->cells) = is_blank_in_details
                                              ? memory_copy_text("", 0)
                                              : cell_text(table->details, detail, in_details, unit);
            *array_push(&sheet->lines) = (SheetLine){.depth = 1, .is_detail = true};
        }
    }
}

Sheet sheet_of(const Table *table, TimeUnit unit)
{
    Sheet sheet = {0};
    for (int index = 0; index < table->column_count; index++) {
        if (!is_worth_showing(table, index))
            continue;
        const Column *source = &table->columns[index];
        SheetColumn column = {
            .heading = heading_of(source),
            .kind = source->kind,
            .optional = source->show == SHOW_IF_ROOM,
            .is_key = source->merge == MERGE_KEY,
            .below = source->show == SHOW_BELOW,
            .is_prose = table->prose_columns >> index & 1,
            .uniform = true,
        };
        fill_column(&sheet, &column, table, index, unit);
        *array_push(&sheet.columns) = column;
    }
    return sheet;
}

void sheet_remove_column(Sheet *sheet, size_t index)
{
    SheetColumn *column = &sheet->columns.items[index];
    ARRAY_FOR_EACH (cell, &column->cells)
        free(*cell);
    array_free(&column->cells);
    free(column->heading);
    memmove(column, column + 1, (--sheet->columns.count - index) * sizeof *column);
}

void sheet_free(Sheet *sheet)
{
    while (sheet->columns.count > 0)
        sheet_remove_column(sheet, sheet->columns.count - 1);
    array_free(&sheet->columns);
    array_free(&sheet->lines);
}
