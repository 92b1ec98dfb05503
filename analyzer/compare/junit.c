#include "compare/junit.h"

#include "base/escape.h"
#include "compare/explain/explanation.h"
#include "compare/explain/wording.h"

static bool is_skipped(const Cell row[])
{
    return row[CHANGE_INCONCLUSIVE].integer && !row[CHANGE_FAILS].integer;
}

static void write_outcome(FILE *out, const char *element, const Cell row[], TimeUnit unit)
{
    char before[AMOUNT_BYTES];
    char after[AMOUNT_BYTES];
    fprintf(out, ">\n      <%s type=\"%s\" message=\"%s -&gt; %s\">", element, row[CHANGE_VERDICT].text,
            amount_of_kind(before, row[CHANGE_UNIT].integer, row[CHANGE_BASELINE].real, unit),
            amount_of_kind(after, row[CHANGE_UNIT].integer, row[CHANGE_CANDIDATE].real, unit));
    escape_xml(out, row[CHANGE_NAME].text);
    fprintf(out, ": %s -&gt; %s\n", before, after);
    escape_xml(out, row[CHANGE_NOTE].text);
    fprintf(out, "</%s>\n    </testcase>\n", element);
}

static void write_case(FILE *out, const Cell row[], TimeUnit unit)
{
    fprintf(out, "    <testcase classname=\"kernspan.%s\" name=\"", row[CHANGE_TABLE].text);
    escape_xml(out, row[CHANGE_NAME].text);
    fprintf(out, ": %s\"", row[CHANGE_METRIC].text);
    if (row[CHANGE_FAILS].integer)
        write_outcome(out, "failure", row, unit);
    else if (is_skipped(row))
        write_outcome(out, "skipped", row, unit);
    else
        fputs("/>\n", out);
}

static void open_suite(FILE *out, const Table *changes)
{
    size_t cases = 0, failures = 0, skipped = 0;
    for (size_t i = 0; i < changes->row_count; i++) {
        const Cell *row = table_row(changes, i);
        cases += row[CHANGE_CHECKED].integer;
        failures += row[CHANGE_FAILS].integer;
        skipped += is_skipped(row);
    }
    fprintf(out,
            "  <testsuite name=\"kernspan\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\">\n",
            cases, failures, skipped);
}

static void write_explanation(FILE *out, const Comparison *comparison, TimeUnit unit)
{
    const Table *causes = comparison->explanation;
    if (!comparison->step_needs_explaining)
        return;
    escape_xml(out, causes->title);
    fputc('\n', out);
    for (size_t i = 0; i < causes->row_count; i++) {
        const Cell *row = table_row(causes, i);
        char change[AMOUNT_BYTES + 1];
        fprintf(out, "  %s ", signed_time_text(change, (double)row[CAUSE_CHANGE].integer, unit));
        escape_xml(out, row[CAUSE_TEXT].text);
        fputs(row[CAUSE_REASON].text ? ": " : "", out);
        escape_xml(out, row[CAUSE_REASON].text);
        fputc('\n', out);
    }
}

void junit_write(FILE *out, const Comparison *comparison, TimeUnit unit)
{
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n", out);
    open_suite(out, comparison->changes);
    for (size_t row = 0; row < comparison->changes->row_count; row++)
        if (table_row(comparison->changes, row)[CHANGE_CHECKED].integer)
            write_case(out, table_row(comparison->changes, row), unit);
    fputs("    <system-out>", out);
    write_explanation(out, comparison, unit);
    for (size_t row = 0; row < comparison->notes->row_count; row++) {
        escape_xml(out, table_cell(comparison->notes, row, "note").text);
        fputc('\n', out);
    }
    fputs("</system-out>\n  </testsuite>\n</testsuites>\n", out);
}
