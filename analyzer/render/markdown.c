/* Writes tables in the Markdown of GitHub and GitLab. */
#include "base/escape.h"
#include "base/terminal.h"
#include "base/text.h"
#include "render/sections.h"
#include "render/sheet.h"

#include <stdlib.h>

enum {
    NAME_WIDTH = 100
};

static void write_cell(FILE *out, const SheetColumn *column, char *text, int depth)
{
    CellKind kind = column->kind;
    fputs("| ", out);
    for (int level = 0; kind == CELL_NAME && level < depth; level++)
        fputs("&emsp;", out);
    if (text && kind == CELL_NAME)
        terminal_fit(text, NAME_WIDTH, true);
    if (text && column->is_prose)
        escape_markdown_prose(out, text);
    else if (text && *text && cell_kind_is_text(kind))
        escape_markdown_code(out, text);
    else
        fputs(text ? text : "-", out);
    fputc(' ', out);
}

static void write_table(FILE *out, const Table *table, TimeUnit unit)
{
    fprintf(out, "### %s\n\n", table->title);
    if (table->row_count == 0) {
        fputs("None.\n", out);
        return;
    }
    Sheet sheet = sheet_of(table, unit);
    ARRAY_FOR_EACH (column, &sheet.columns)
        fprintf(out, "| %s ", column->heading);
    fputs("|\n", out);
    ARRAY_FOR_EACH (column, &sheet.columns)
        fputs(cell_kind_is_text(column->kind) ? "|:--" : "|--:", out);
    fputs("|\n", out);
    for (size_t line = 0; line < sheet.lines.count; line++) {
        ARRAY_FOR_EACH (column, &sheet.columns)
            write_cell(out, column, column->cells.items[line], sheet.lines.items[line].depth);
        fputs("|\n", out);
    }
    if (table->rows_cut > 0)
        fprintf(out, "\n%zu of %zu rows.\n", table->row_count, table->row_count + table->rows_cut);
    sheet_free(&sheet);
}

static void write_sentences(FILE *out, const char *text)
{
    char *words = text_visible(text);
    escape_markdown_prose(out, words);
    fputc('\n', out);
    free(words);
}

void render_markdown(FILE *out, Table *const tables[], size_t count, const RenderOptions *options)
{
    Sections sections = sections_of(tables, count, options);
    ARRAY_FOR_EACH (section, &sections.list) {
        fputs(section > sections.list.items ? "\n" : "", out);
        if (section->table)
            write_table(out, section->table, options->unit);
        else
            write_sentences(out, section->text);
        if (section->command)
            fprintf(out, "\n    %s\n", section->command);
    }
    sections_free(&sections);
}
