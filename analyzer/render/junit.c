/* JUnit XML, as GitLab, Jenkins and GitHub's reporters read it. */
#include "base/text.h"
#include "render/amounts.h"

#include <stdlib.h>

static void write_escaped(FILE *out, const char *text)
{
    char *visible = text_visible(text ? text : "");
    for (const char *next = visible; *next;) {
        const char *start = next;
        uint32_t character = text_next(&next);
        if (character == 0xfffe || character == 0xffff) /* XML cannot hold these in any form */
            fprintf(out, "\\u%04x", character);
        else if (character < 0x80 && strchr("<>&\"", (int)character))
            fprintf(out, "&#%u;", character);
        else
            fwrite(start, 1, next - start, out);
    }
    free(visible);
}

static bool is_unproven(const Table *table, size_t row)
{
    return table_cell(table, row, "checked").integer && !table_cell(table, row, "fails").integer &&
           strcmp(table_cell(table, row, "verdict").text, "inconclusive") == 0;
}

static void write_outcome(FILE *out, const char *element, const Table *table, size_t row, TimeUnit unit)
{
    const char *metric = table_cell(table, row, "metric").text;
    char before[AMOUNT_BYTES];
    char after[AMOUNT_BYTES];
    fprintf(out, ">\n      <%s type=\"%s\" message=\"%s -&gt; %s\">", element,
            table_cell(table, row, "verdict").text,
            amount_of_metric(before, metric, table_cell(table, row, "baseline").real, unit),
            amount_of_metric(after, metric, table_cell(table, row, "candidate").real, unit));
    write_escaped(out, table_cell(table, row, "name").text);
    fprintf(out, ": %s -&gt; %s\n", before, after);
    write_escaped(out, table_cell(table, row, "note").text);
    fprintf(out, "</%s>\n    </testcase>\n", element);
}

static void write_cases(FILE *out, const Table *table, TimeUnit unit)
{
    for (size_t row = 0; row < table->row_count; row++) {
        if (!table_cell(table, row, "checked").integer)
            continue;
        fputs("    <testcase classname=\"kernspan.", out);
        write_escaped(out, table_cell(table, row, "table").text);
        fputs("\" name=\"", out);
        write_escaped(out, table_cell(table, row, "name").text);
        fputs(": ", out);
        write_escaped(out, table_cell(table, row, "metric").text);
        fputc('"', out);
        if (table_cell(table, row, "fails").integer)
            write_outcome(out, "failure", table, row, unit);
        else if (is_unproven(table, row))
            write_outcome(out, "skipped", table, row, unit);
        else
            fputs("/>\n", out);
    }
}

void render_junit(FILE *out, Table *const tables[], size_t count, const RenderOptions *options)
{
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n", out);
    for (size_t i = 0; i < count; i++) {
        const Table *table = tables[i];
        if (table_find_column(table, "checked") < 0)
            continue;
        size_t cases = 0;
        size_t failures = 0;
        size_t skipped = 0;
        for (size_t row = 0; row < table->row_count; row++) {
            cases += table_cell(table, row, "checked").integer;
            failures += table_cell(table, row, "fails").integer;
            skipped += is_unproven(table, row);
        }
        fprintf(
            out,
            "  <testsuite name=\"kernspan\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\">\n",
            cases, failures, skipped);
        write_cases(out, table, options->unit);
        fputs("    <system-out>", out);
        for (size_t j = 0; j < count; j++) {
            for (size_t row = 0; tables[j]->layout == LAYOUT_WARNINGS && row < tables[j]->row_count; row++) {
                write_escaped(out, table_row(tables[j], row)[0].text);
                fputc('\n', out);
            }
        }
        fputs("</system-out>\n  </testsuite>\n", out);
    }
    fputs("</testsuites>\n", out);
}
