/* Writes tables for a terminal, with the columns aligned and fitted to its width. */
#include "base/text.h"
#include "base/terminal.h"
#include "render/amounts.h"
#include "render/distinct_names.h"
#include "render/sections.h"
#include "render/sheet.h"

#include <limits.h>
#include <stdlib.h>

enum {
    INDENT = 2,
    GAP = 2,
    LEAST_TEXT_WIDTH = 12,
    WANTED_SOURCE_WIDTH = 32,
    WANTED_TEXT_WIDTH = 40,       /* optional columns are dropped until text columns can be this wide */
    BRIEF_WANTED_TEXT_WIDTH = 70, /* the same, for the default report */
};

typedef struct {
    FILE *out;
    const RenderOptions *options;
    const char *bold, *faint, *warning, *plain;
} Printer;

static const char *text_or_dash(const char *cell)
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
                                     terminal_width_of(text_or_dash(column->cells.items[line])));
    return width;
}

/* Returns the width of a line when each text column is cut to `text_limit`. */
static int line_width(const Sheet *sheet, const int widths[], int text_limit)
{
    int total = INDENT - GAP;
    for (size_t i = 0; i < sheet->columns.count; i++)
        total += GAP + (cell_kind_is_text(sheet->columns.items[i].kind) ? value_min(widths[i], text_limit)
                                                                        : widths[i]);
    return total;
}

static void fit_texts(const Sheet *sheet, SheetColumn *column, int limit)
{
    int *widths = memory_new(column->cells.count, sizeof *widths);
    for (size_t line = 0; line < column->cells.count; line++) {
        widths[line] = limit - indent_of(sheet, column, line);
        if (column->kind != CELL_NAME && column->cells.items[line])
            terminal_fit(column->cells.items[line], widths[line], false);
    }
    if (column->kind == CELL_NAME)
        names_fit_distinctly(column->cells.items, widths, column->cells.count);
    free(widths);
}

/* The end of a source tells the most, so a long one loses its outer folders. */
static void shorten_sources(SheetColumn *column)
{
    static const char GAP_MARK[] = "...";
    for (size_t line = 0; line < column->cells.count; line++) {
        char *source = column->cells.items[line];
        if (!source || strlen(source) <= WANTED_SOURCE_WIDTH)
            continue;
        const char *kept = source + strlen(source) - (WANTED_SOURCE_WIDTH - strlen(GAP_MARK));
        const char *name = text_file_name(source);
        while (kept < name && *kept != '/')
            kept++;
        if (kept >= name)
            memmove(source, name, strlen(name) + 1);
        else
            memmove(mempcpy(source, GAP_MARK, strlen(GAP_MARK)), kept, strlen(kept) + 1);
    }
}

/* Narrows the table until it fits. First it shortens the sources, and drops optional columns, from the right.
 * Then it shortens the texts. If that is not enough, it drops other columns from the right. */
static void fit_columns(const Printer *printer, Sheet *sheet, int widths[])
{
    for (size_t i = 0; i < sheet->columns.count; i++)
        widths[i] = natural_width(sheet, &sheet->columns.items[i]);
    for (size_t i = 0; i < sheet->columns.count; i++) {
        if (text_equal(sheet->columns.items[i].heading, "source") &&
            line_width(sheet, widths, INT_MAX) > printer->options->width) {
            shorten_sources(&sheet->columns.items[i]);
            widths[i] = natural_width(sheet, &sheet->columns.items[i]);
        }
    }
    int wanted = printer->options->brief ? BRIEF_WANTED_TEXT_WIDTH : WANTED_TEXT_WIDTH;
    for (size_t i = sheet->columns.count;
         i-- > 0 && line_width(sheet, widths, wanted) > printer->options->width;) {
        if (!sheet->columns.items[i].optional)
            continue;
        sheet_remove_column(sheet, i);
        memmove(widths + i, widths + i + 1, (sheet->columns.count - i) * sizeof *widths);
    }
    int limit = printer->options->width;
    while (limit > LEAST_TEXT_WIDTH && line_width(sheet, widths, limit) > printer->options->width)
        limit--;
    for (size_t i = sheet->columns.count;
         i-- > 1 && line_width(sheet, widths, limit) > printer->options->width;)
        sheet_remove_column(sheet, i);
    for (size_t i = 0; i < sheet->columns.count; i++) {
        SheetColumn *column = &sheet->columns.items[i];
        if (!cell_kind_is_text(column->kind) || widths[i] <= limit)
            continue;
        fit_texts(sheet, column, limit);
        widths[i] = natural_width(sheet, column);
    }
}

/* Line -1 is the header. Padding is written only when text follows it, so that no line ends in spaces. */
static void write_line(const Printer *printer, const Sheet *sheet, const int widths[], ptrdiff_t line)
{
    bool faint = line < 0 || sheet->lines.items[line].is_detail;
    fputs(faint ? printer->faint : "", printer->out);
    int padding = INDENT;
    for (size_t i = 0; i < sheet->columns.count; i++) {
        const SheetColumn *column = &sheet->columns.items[i];
        const char *text = line < 0 ? column->heading : text_or_dash(column->cells.items[line]);
        int spare = widths[i] - terminal_width_of(text);
        int before = !cell_kind_is_text(column->kind) ? spare : line < 0 ? 0 : indent_of(sheet, column, line);
        padding += before;
        if (*text) {
            fprintf(printer->out, "%*s%s", padding, "", text);
            padding = 0;
        }
        padding += spare - before + GAP;
    }
    fprintf(printer->out, "%s\n", faint ? printer->plain : "");
}

/* Writes a text from column `used` on, and wraps it between words to lines with this indent. Returns the
 * column after its end. */
static int write_wrapped(const Printer *printer, char *text, int used, int indent)
{
    char *rest;
    for (const char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        int width = terminal_width_of(word);
        bool wraps = used > indent && used + 1 + width > printer->options->width;
        int gap = wraps ? indent : used > 0;
        fprintf(printer->out, "%s%*s%s", wraps ? "\n" : "", gap, "", word);
        used = (wraps ? 0 : used) + gap + width;
    }
    return used;
}

static int write_words(const Printer *printer, char *text, int used)
{
    return write_wrapped(printer, text, used, 2 * INDENT);
}

static void write_sentences(const Printer *printer, const char *text)
{
    char *words = text_visible(text);
    fputs(printer->bold, printer->out);
    write_wrapped(printer, words, 0, 0);
    fprintf(printer->out, "%s\n", printer->plain);
    free(words);
}

static void write_grid(const Printer *printer, Sheet *sheet)
{
    /* A SHOW_BELOW column is always the last. It is taken off the sheet while the others are fitted to the
     * width. */
    bool has_below = sheet->columns.count > 0 && sheet->columns.items[sheet->columns.count - 1].below;
    SheetColumn below = has_below ? sheet->columns.items[--sheet->columns.count] : (SheetColumn){0};
    int widths[MOST_COLUMNS] = {0};
    fit_columns(printer, sheet, widths);
    for (ptrdiff_t line = -1; sheet->columns.count > 0 && line < (ptrdiff_t)sheet->lines.count; line++) {
        write_line(printer, sheet, widths, line);
        if (!has_below || line < 0 || !below.cells.items[line])
            continue;
        fprintf(printer->out, "%s%*s", printer->faint, 2 * INDENT - 1, "");
        write_words(printer, below.cells.items[line], 2 * INDENT - 1);
        fprintf(printer->out, "%s\n", printer->plain);
    }
    if (has_below)
        *array_push(&sheet->columns) = below;
}

/* Writes "label: value" from column `used` on, or on the next line if it does not fit. Returns the column
 * after its end. */
static int write_field(const Printer *printer, const char *label, char *value, int used)
{
    int label_width = terminal_width_of(label) + strlen(": ");
    terminal_fit(value, printer->options->width - INDENT - label_width, false);
    int width = label_width + terminal_width_of(value);
    if (used > 0 && used + 2 * GAP + width > printer->options->width) {
        fputc('\n', printer->out);
        used = 0;
    }
    int gap = used > 0 ? 2 * GAP : INDENT;
    fprintf(printer->out, "%*s%s%s:%s %s", gap, "", printer->faint, label, printer->plain, value);
    return used + gap + width;
}

/* Writes each column that is the same in every row as a field, and removes it from the sheet. */
static void write_fields(const Printer *printer, Sheet *sheet)
{
    int used = 0;
    for (size_t i = 0; i < sheet->columns.count;) {
        SheetColumn *column = &sheet->columns.items[i];
        if (!column->uniform) {
            i++;
            continue;
        }
        used = write_field(printer, column->heading, column->cells.items[0], used);
        sheet_remove_column(sheet, i);
    }
    if (used > 0)
        fputc('\n', printer->out);
}

/* The names are in the first column, and the shares in the last. */
static void write_shares(const Printer *printer, const Sheet *sheet)
{
    const SheetColumn *names = sheet->columns.items, *shares = &names[sheet->columns.count - 1];
    int used = 0;
    for (size_t line = 0; line < sheet->lines.count; line++)
        if (shares->cells.items[line])
            used =
                write_field(printer, text_or_dash(names->cells.items[line]), shares->cells.items[line], used);
    fputc('\n', printer->out);
}

static void write_warnings(const Printer *printer, Sheet *sheet)
{
    for (size_t line = 0; line < sheet->lines.count; line++) {
        fprintf(printer->out, "%s%*s", printer->warning, INDENT - 1, "");
        int used = INDENT - 1;
        ARRAY_FOR_EACH (column, &sheet->columns) {
            /* A warning about the whole run has no rank. */
            if (column->kind == CELL_ID && !column->cells.items[line])
                continue;
            if (column->kind == CELL_ID)
                used += fprintf(printer->out, " %s", column->heading);
            if (column->cells.items[line])
                used = write_words(printer, column->cells.items[line], used);
            if (column + 1 != column_end)
                used += fprintf(printer->out, column->is_key ? ":" : " -");
        }
        fprintf(printer->out, "%s\n", printer->plain);
    }
}

static bool is_prose(const SheetColumn *column)
{
    return cell_kind_is_text(column->kind) && !column->is_key;
}

static void write_paragraphs(const Printer *printer, Sheet *sheet)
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
            if (used > 0 && used + width > printer->options->width)
                used = fprintf(printer->out, "\n%*s", INDENT, "") - 1;
            used += width;
            if (is_title)
                fprintf(printer->out, "%*s%s%s%s", GAP, "", printer->warning, text, printer->plain);
            else
                fprintf(printer->out, "%*s%s%s:%s %s", GAP, "", printer->faint, column->heading,
                        printer->plain, text);
        }
        ARRAY_FOR_EACH (column, &sheet->columns)
            if (is_prose(column) && column->cells.items[line])
                write_words(printer, column->cells.items[line],
                            fprintf(printer->out, "\n%*s", 2 * INDENT - 1, "") - 1);
        fputc('\n', printer->out);
    }
}

static void write_rows_cut(const Printer *printer, const Table *table)
{
    char count[AMOUNT_BYTES];
    amount_text(count, CELL_COUNT, (Cell){.integer = table->row_count + table->rows_cut}, UNIT_AUTO);
    char *text = memory_format(" (%zu of %s%s%s)", table->row_count, count,
                               printer->options->names_views ? "; all with --view " : "",
                               printer->options->names_views ? table->name : "");
    bool fits = terminal_width_of(table->title) + terminal_width_of(text) <= printer->options->width;
    fprintf(printer->out, "%s%s%s%s", fits ? "" : "\n ", printer->faint, text, printer->plain);
    free(text);
}

static void write_table(const Printer *printer, const Table *table)
{
    fprintf(printer->out, "%s%s%s", printer->bold, table->title, printer->plain);
    if (table->rows_cut > 0)
        write_rows_cut(printer, table);
    fputs(table->row_count ? "\n" : "\n  none\n", printer->out);

    Sheet sheet = sheet_of(table, printer->options->unit);
    if (table->layout == LAYOUT_FIELDS && table->row_count > 0)
        write_fields(printer, &sheet);
    if (table->layout == LAYOUT_WARNINGS)
        write_warnings(printer, &sheet);
    else if (table->layout == LAYOUT_PARAGRAPHS)
        write_paragraphs(printer, &sheet);
    else if (table->layout == LAYOUT_SHARES && printer->options->brief && table->key_count == 1 &&
             sheet.columns.count > 1)
        write_shares(printer, &sheet);
    else
        write_grid(printer, &sheet);
    sheet_free(&sheet);
}

void render_text(FILE *out, Table *const tables[], size_t count, const RenderOptions *options)
{
    Printer printer = {out, options, "", "", "", ""};
    if (options->colour)
        printer = (Printer){out, options, "\033[1m", "\033[2m", "\033[33m", "\033[0m"};
    Sections sections = sections_of(tables, count, options);
    ARRAY_FOR_EACH (section, &sections.list) {
        fputs(section > sections.list.items ? "\n" : "", out);
        if (section->table)
            write_table(&printer, section->table);
        else
            write_sentences(&printer, section->text);
        /* A command is never wrapped, so that it can be copied. */
        if (section->command)
            fprintf(out, "%*s%s\n", INDENT, "", section->command);
    }
    sections_free(&sections);
}

RenderOptions render_options_for(FILE *out)
{
    return (RenderOptions){
        .unit = UNIT_AUTO, .width = terminal_columns(out), .colour = terminal_has_colour(out)};
}
