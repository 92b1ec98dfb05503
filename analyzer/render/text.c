/* Tables for a terminal: aligned, and fitted to its width. */
#include "base/terminal.h"
#include "render/amounts.h"
#include "render/sheet.h"

enum {
    INDENT = 2,
    GAP = 2,
    LEAST_TEXT_WIDTH = 12,
    ROOMY_TEXT_WIDTH = 40,       /* optional columns are dropped until text columns can be this wide */
    BRIEF_ROOMY_TEXT_WIDTH = 70, /* the same, for the default report */
};

typedef struct {
    FILE *out;
    const RenderOptions *options;
    const char *bold, *faint, *warning, *plain;
} Page;

static const char *shown(const char *cell)
{
    return cell ? cell : "-";
}

static int indent_of(const Sheet *sheet, const SheetColumn *column, size_t line)
{
    return column->kind == CELL_NAME ? sheet->lines.items[line].depth * INDENT : 0;
}

static int natural_width(const Sheet *sheet, const SheetColumn *column)
{
    int width = terminal_width_of(column->heading);
    for (size_t line = 0; line < column->cells.count; line++)
        width = value_max(width, indent_of(sheet, column, line) +
                                     terminal_width_of(shown(column->cells.items[line])));
    return width;
}

/* The width of a line if no text is wider than the limit. */
static int line_width(const Sheet *sheet, const int widths[], int text_limit)
{
    int total = INDENT - GAP;
    for (size_t i = 0; i < sheet->columns.count; i++)
        total += GAP + (cell_kind_is_text(sheet->columns.items[i].kind) ? value_min(widths[i], text_limit)
                                                                        : widths[i]);
    return total;
}

static void fit_columns(const Page *page, Sheet *sheet, int widths[])
{
    for (size_t i = 0; i < sheet->columns.count; i++)
        widths[i] = natural_width(sheet, &sheet->columns.items[i]);
    int roomy = page->options->brief ? BRIEF_ROOMY_TEXT_WIDTH : ROOMY_TEXT_WIDTH;
    for (size_t i = sheet->columns.count;
         i-- > 0 && line_width(sheet, widths, roomy) > page->options->width;) {
        if (!sheet->columns.items[i].optional)
            continue;
        sheet_remove_column(sheet, i);
        memmove(widths + i, widths + i + 1, (sheet->columns.count - i) * sizeof *widths);
    }
    int limit = page->options->width;
    while (limit > LEAST_TEXT_WIDTH && line_width(sheet, widths, limit) > page->options->width)
        limit--;
    for (size_t i = sheet->columns.count; i-- > 1 && line_width(sheet, widths, limit) > page->options->width;)
        sheet_remove_column(sheet, i);
    for (size_t i = 0; i < sheet->columns.count; i++) {
        SheetColumn *column = &sheet->columns.items[i];
        if (!cell_kind_is_text(column->kind) || widths[i] <= limit)
            continue;
        for (size_t line = 0; line < column->cells.count; line++)
            if (column->cells.items[line])
                terminal_fit(column->cells.items[line], limit - indent_of(sheet, column, line),
                             column->kind == CELL_NAME);
        widths[i] = natural_width(sheet, column);
    }
}

/* Line -1 is the header. Padding is written only when text follows it, so that no line ends in spaces. */
static void write_line(const Page *page, const Sheet *sheet, const int widths[], ptrdiff_t line)
{
    bool faint = line < 0 || sheet->lines.items[line].is_detail;
    fputs(faint ? page->faint : "", page->out);
    int owed = INDENT;
    for (size_t i = 0; i < sheet->columns.count; i++) {
        const SheetColumn *column = &sheet->columns.items[i];
        const char *text = line < 0 ? column->heading : shown(column->cells.items[line]);
        int spare = widths[i] - terminal_width_of(text);
        int before = !cell_kind_is_text(column->kind) ? spare : line < 0 ? 0 : indent_of(sheet, column, line);
        owed += before;
        if (*text) {
            fprintf(page->out, "%*s%s", owed, "", text);
            owed = 0;
        }
        owed += spare - before + GAP;
    }
    fprintf(page->out, "%s\n", faint ? page->plain : "");
}

/* Writes words from the given position in the line, wrapping; returns the position after them. */
static int write_words(const Page *page, char *text, int used)
{
    char *rest;
    for (const char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        int width = terminal_width_of(word);
        if (used > 2 * INDENT && used + 1 + width > page->options->width)
            used = fprintf(page->out, "\n%*s", 2 * INDENT - 1, "") - 1;
        fprintf(page->out, " %s", word);
        used += 1 + width;
    }
    return used;
}

static void write_grid(const Page *page, Sheet *sheet)
{
    /* A SHOW_BELOW column is always the last. It is taken off the sheet while the others are fitted to the
     * width. */
    bool has_below = sheet->columns.count > 0 && sheet->columns.items[sheet->columns.count - 1].below;
    SheetColumn below = has_below ? sheet->columns.items[--sheet->columns.count] : (SheetColumn){0};
    int widths[MOST_COLUMNS] = {0};
    fit_columns(page, sheet, widths);
    for (ptrdiff_t line = -1; sheet->columns.count > 0 && line < (ptrdiff_t)sheet->lines.count; line++) {
        write_line(page, sheet, widths, line);
        if (!has_below || line < 0 || !below.cells.items[line])
            continue;
        fprintf(page->out, "%s%*s", page->faint, 2 * INDENT - 1, "");
        write_words(page, below.cells.items[line], 2 * INDENT - 1);
        fprintf(page->out, "%s\n", page->plain);
    }
    if (has_below)
        *array_push(&sheet->columns) = below;
}

/* Writes each column that is the same in every row as "heading: value", several to a line, and removes it
 * from the sheet. */
static void write_fields(const Page *page, Sheet *sheet)
{
    int used = 0;
    for (size_t i = 0; i < sheet->columns.count;) {
        SheetColumn *column = &sheet->columns.items[i];
        if (!column->uniform) {
            i++;
            continue;
        }
        int label_width = terminal_width_of(column->heading) + strlen(": ");
        terminal_fit(column->cells.items[0], page->options->width - INDENT - label_width, false);
        int width = label_width + terminal_width_of(column->cells.items[0]);
        if (used > 0 && used + 2 * GAP + width > page->options->width) {
            fputc('\n', page->out);
            used = 0;
        }
        int gap = used > 0 ? 2 * GAP : INDENT;
        fprintf(page->out, "%*s%s%s:%s %s", gap, "", page->faint, column->heading, page->plain,
                column->cells.items[0]);
        used += gap + width;
        sheet_remove_column(sheet, i);
    }
    if (used > 0)
        fputc('\n', page->out);
}

static void write_warnings(const Page *page, Sheet *sheet)
{
    for (size_t line = 0; line < sheet->lines.count; line++) {
        fprintf(page->out, "%s%*s", page->warning, INDENT - 1, "");
        int used = INDENT - 1;
        ARRAY_FOR_EACH (column, &sheet->columns) {
            /* A warning about the whole run has no rank. */
            if (column->kind == CELL_ID && !column->cells.items[line])
                continue;
            if (column->kind == CELL_ID)
                used += fprintf(page->out, " %s", column->heading);
            if (column->cells.items[line])
                used = write_words(page, column->cells.items[line], used);
            if (column + 1 != column_end)
                used += fprintf(page->out, column->is_key ? ":" : " -");
        }
        fprintf(page->out, "%s\n", page->plain);
    }
}

static bool is_prose(const SheetColumn *column)
{
    return cell_kind_is_text(column->kind) && !column->is_key;
}

static void write_paragraphs(const Page *page, Sheet *sheet)
{
    for (size_t line = 0; line < sheet->lines.count; line++) {
        int used = 0;
        ARRAY_FOR_EACH (column, &sheet->columns) {
            const char *text = column->cells.items[line];
            if (!text || is_prose(column))
                continue;
            bool is_title = cell_kind_is_text(column->kind);
            int width = GAP + terminal_width_of(text) +
                        (is_title ? 0 : terminal_width_of(column->heading) + strlen(": "));
            if (used > 0 && used + width > page->options->width)
                used = fprintf(page->out, "\n%*s", INDENT, "") - 1;
            used += width;
            if (is_title)
                fprintf(page->out, "%*s%s%s%s", GAP, "", page->warning, text, page->plain);
            else
                fprintf(page->out, "%*s%s%s:%s %s", GAP, "", page->faint, column->heading, page->plain, text);
        }
        ARRAY_FOR_EACH (column, &sheet->columns)
            if (is_prose(column) && column->cells.items[line])
                write_words(page, column->cells.items[line],
                            fprintf(page->out, "\n%*s", 2 * INDENT - 1, "") - 1);
        fputc('\n', page->out);
    }
}

static void write_table(const Page *page, const Table *table)
{
    fprintf(page->out, "%s%s%s", page->bold, table->title, page->plain);
    char count[AMOUNT_BYTES];
    amount_text(count, CELL_COUNT, (Cell){.integer = table->row_count + table->rows_cut}, UNIT_AUTO);
    if (table->rows_cut > 0)
        fprintf(page->out, "%s (%zu of %s%s%s)%s", page->faint, table->row_count, count,
                page->options->brief ? "; all with --view " : "", page->options->brief ? table->name : "",
                page->plain);
    fputs(table->row_count ? "\n" : "\n  none\n", page->out);

    Sheet sheet = sheet_of(table, page->options->unit);
    if (table->layout == LAYOUT_FIELDS && table->row_count > 0)
        write_fields(page, &sheet);
    if (table->layout == LAYOUT_WARNINGS)
        write_warnings(page, &sheet);
    else if (table->layout == LAYOUT_PARAGRAPHS)
        write_paragraphs(page, &sheet);
    else
        write_grid(page, &sheet);
    sheet_free(&sheet);
}

void render_text(FILE *out, Table *const tables[], size_t count, const RenderOptions *options)
{
    Page page = {out, options, "", "", "", ""};
    if (options->colour)
        page = (Page){out, options, "\033[1m", "\033[2m", "\033[33m", "\033[0m"};
    const char *separator = "";
    for (size_t i = 0; i < count; i++) {
        if (tables[i]->row_count == 0 && options->skip_empty)
            continue;
        fputs(separator, out);
        write_table(&page, tables[i]);
        separator = "\n";
    }
}

RenderOptions render_options_for(FILE *out)
{
    return (RenderOptions){
        .unit = UNIT_AUTO, .width = terminal_columns(out), .colour = terminal_has_colour(out)};
}
