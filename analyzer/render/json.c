/* Writes JSON for scripts: every column that is not hidden, with one row on each line. */
#include "base/escape.h"
#include "render/render.h"

#include <inttypes.h>
#include <math.h>

enum {
    SCHEMA = 1
};

static void write_cell(FILE *out, CellKind kind, Cell cell)
{
    if (!cell_is_known(kind, cell) || (cell_kind_is_real(kind) && isinf(cell.real)))
        fputs("null", out);
    else if (cell_kind_is_text(kind))
        escape_json(out, cell.text, false);
    else if (kind == CELL_FLAG)
        fputs(cell.integer ? "true" : "false", out);
    else if (cell_kind_is_real(kind))
        fprintf(out, "%.15g", cell.real);
    else
        fprintf(out, "%" PRId64, cell.integer);
}

static void write_table(FILE *out, const Table *table)
{
    fprintf(out, "\n  \"%s\": [", table->name);
    for (size_t row = 0; row < table->row_count; row++) {
        fputs(row ? ",\n    {" : "\n    {", out);
        const char *separator = "";
        for (int column = 0; column < table->column_count; column++) {
            if (table->columns[column].show == SHOW_NEVER)
                continue;
            fprintf(out, "%s\"%s\": ", separator, table->columns[column].name);
            write_cell(out, table->columns[column].kind, table_row(table, row)[column]);
            separator = ", ";
        }
        fputc('}', out);
    }
    fputs(table->row_count ? "\n  ]" : "]", out);
}

void render_json(FILE *out, Table *const tables[], size_t count, const RenderOptions *options)
{
    (void)options;
    fprintf(out, "{\"schema\": %d, \"tables\": {", SCHEMA);
    for (size_t i = 0; i < count; i++) {
        for (const Table *table = tables[i]; table; table = table->details) {
            if (table != tables[0])
                fputc(',', out);
            write_table(out, table);
        }
    }
    fputs("\n}}\n", out);
}
