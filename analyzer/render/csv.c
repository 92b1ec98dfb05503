/* Writes CSV as RFC 4180 defines it. Several tables follow one another. Each then has its own header, and its
 * name in the first column. */
#include "base/escape.h"
#include "render/amounts.h"

#include <inttypes.h>

static void write_cell(FILE *out, CellKind kind, Cell cell, TimeUnit unit)
{
    char amount[AMOUNT_BYTES];
    if (!cell_is_known(kind, cell))
        return;
    if (cell_kind_is_text(kind))
        escape_csv(out, cell.text);
    else if (cell_kind_is_real(kind))
        fprintf(out, "%.15g", cell.real);
    else if (kind == CELL_TIME)
        fputs(amount_exact_time(amount, cell.integer, unit), out);
    else
        fprintf(out, "%" PRId64, cell.integer);
}

static void write_heading(FILE *out, const Column *column, TimeUnit unit)
{
    if (column->kind == CELL_TIME)
        fprintf(out, "%.*s_%s", (int)column_stem_length(column), column->name, time_unit_names[unit]);
    else
        fputs(column->name, out);
}

/* Writes the header if `row` is NULL. */
static void write_line(FILE *out, const Table *table, const Cell *row, bool named, TimeUnit unit)
{
    const char *separator = named ? "," : "";
    if (named)
        fputs(row ? table->name : "table", out);
    for (int i = 0; i < table->column_count; i++) {
        if (table->columns[i].show == SHOW_NEVER)
            continue;
        fputs(separator, out);
        separator = ",";
        if (row)
            write_cell(out, table->columns[i].kind, row[i], unit);
        else
            write_heading(out, &table->columns[i], unit);
    }
    fputc('\n', out);
}

void render_csv(FILE *out, Table *const tables[], size_t count, const RenderOptions *options)
{
    TimeUnit unit = options->unit == UNIT_AUTO ? UNIT_NS : options->unit;
    for (size_t i = 0; i < count; i++) {
        bool named = count > 1 || tables[0]->details;
        for (const Table *table = tables[i]; table; table = table->details) {
            if (table != tables[0])
                fputc('\n', out);
            write_line(out, table, NULL, named, unit);
            for (size_t row = 0; row < table->row_count; row++)
                write_line(out, table, table_row(table, row), named, unit);
        }
    }
}
