/* Reads a summary's file. Tables and columns are found by name, so a summary still opens after a table or a
 * column has been added to kernspan. */
#include "compare/breakdown.h"
#include "summary/fields.h"
#include "summary/summary.h"
#include "summary/version_1.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    CHUNK_BYTES = 256 << 10,
    MOST_PARTS = 1 << 24
};

typedef struct {
    FieldReader fields;
    SummaryWants wants;
    int64_t version;
    Summary *summary;
    int tables_to_read;
    bool has_metrics;
} Reader;

typedef ARRAY(char) Text;

static size_t before_magic(const char *head, size_t length)
{
    size_t at = 0;
    while (at < length && head[at] && strchr(" \t\r\n\xef\xbb\xbf", head[at]))
        at++;
    return at;
}

static bool read_text(Input *input, Text *text, Error *error)
{
    array_reserve(text, (size_t)value_min(input_plain_size(input), MOST_SUMMARY_BYTES) + CHUNK_BYTES + 1);
    for (int64_t length = CHUNK_BYTES; length == CHUNK_BYTES; text->count += length) {
        if (value_max(text->count, input_plain_size(input)) > MOST_SUMMARY_BYTES)
            return error_set(error, "a summary may have at most 1 GiB");
        array_reserve(text, text->count + CHUNK_BYTES + 1);
        length = input_read(input, text->items + text->count, CHUNK_BYTES, error);
        if (length < 0)
            return false;
    }
    while (text->count > 0 &&
           (isspace((unsigned char)text->items[text->count - 1]) || text->items[text->count - 1] == '\x1a'))
        text->count--;
    text->items[text->count] = '\0';
    if (strlen(text->items) < text->count)
        return error_set(error, "byte %zu: the summary is damaged: it contains a NUL byte",
                         strlen(text->items));
    const char *end = text->items + text->count - strlen("end");
    return (strcmp(end, "end") == 0 && isspace((unsigned char)end[-1])) ||
           error_set(error, "the summary is truncated: its last line is not 'end'");
}

static bool read_row(FieldReader *fields, Table *table, const int targets[], int count, const Cell defaults[])
{
    Cell row[MOST_COLUMNS];
    if (table)
        memcpy(row, defaults, table->column_count * sizeof *row);
    bool ok = true;
    for (int i = 0; ok && i < count; i++)
        ok = table && targets[i] >= 0
                 ? fields_read_cell(fields, table->columns[targets[i]].kind, &row[targets[i]])
                 : fields_skip_cell(fields);
    ok = ok && fields_expect_end(fields);
    if (ok && table)
        table_merge_row(table, row);
    for (int column = 0; table && column < table->column_count; column++)
        if (table->columns[column].kind == CELL_SAMPLES)
            free(row[column].samples);
    return ok;
}

/* Fills `defaults` with the values for the columns that the file lacks, which are unknown. The exception is
 * the column that `--by rank` adds: a summary of a single rank can fill it. */
static bool fill_defaults(const Reader *reader, const Table *table, const bool given[], Cell defaults[])
{
    const Table *run = reader->summary->tables[VIEW_run];
    for (int column = 0; column < table->column_count; column++) {
        defaults[column] = cell_unknown(table->columns[column].kind);
        if (given[column] || strcmp(table->columns[column].name, "rank") != 0)
            continue;
        if (!run || run->row_count != 1)
            return error_set(reader->fields.error,
                             "--by rank needs the trace: this summary has merged its ranks");
        defaults[column] = table_cell(run, 0, "rank");
    }
    return true;
}

/* If `table` is NULL, the rows are skipped. */
static bool read_rows(Reader *reader, Table *table, int64_t row_count)
{
    FieldReader *fields = &reader->fields;
    const char *field = fields_next_line(fields) ? fields_next(fields) : "";
    if (strcmp(field, "columns") != 0)
        return error_set(fields->error, "expected 'columns'");
    int targets[2 * MOST_COLUMNS];
    bool given[MOST_COLUMNS] = {false};
    int count = 0;
    for (; (field = fields_next(fields)); count++) {
        int column = table ? table_find_column(table, field) : -1;
        if (count == COUNT_OF(targets) || (column >= 0 && given[column]))
            return error_set(fields->error, "column '%.40s' is repeated, or the table has too many columns",
                             field);
        targets[count] = column;
        if (column >= 0)
            given[column] = true;
    }
    Cell defaults[MOST_COLUMNS];
    if (table && row_count > 0 && !fill_defaults(reader, table, given, defaults))
        return false;
    for (int64_t row = 0; row < row_count; row++) {
        if (!fields_next_line(fields))
            return error_set(fields->error, "the table is missing %" PRId64 " of its rows", row_count - row);
        if (!table && fields_skip_plain_line(fields))
            continue;
        if (!read_row(fields, table, targets, count, defaults))
            return false;
    }
    return true;
}

static bool read_table(Reader *reader)
{
    FieldReader *fields = &reader->fields;
    const char *name = fields_next(fields);
    int64_t row_count;
    if (!fields_read_count(fields, &row_count) || !fields_expect_end(fields))
        return false;
    name = reader->version == 1 ? version_1_table_name(name) : name;
    ViewId view = view_named(name);
    Table **table = NULL;
    if (view != VIEW_COUNT && (reader->wants.views[view] || view == VIEW_run))
        table = &reader->summary->tables[view];
    else if (reader->wants.measures && strcmp(name, "measures") == 0)
        table = &reader->summary->measures;
    else if (reader->wants.measures && strcmp(name, "breakdown") == 0)
        table = &reader->summary->breakdown;
    if (!table)
        return read_rows(reader, NULL, row_count);
    if (*table)
        return error_set(fields->error, "table %s appears twice", name);
    *table = view != VIEW_COUNT                     ? view_new_table(view, reader->wants.splits)
             : table == &reader->summary->breakdown ? breakdown_new_table()
             : reader->version == 1                 ? version_1_new_measures()
                                                    : measures_new_table();
    reader->tables_to_read--;
    return read_rows(reader, *table, row_count);
}

/* Each field is "TABLE.COLUMN". A metric that this release does not know is skipped. */
static void read_metrics(FieldReader *fields, Summary *summary)
{
    for (char *table; (table = fields_next(fields));) {
        char *column = strchrnul(table, '.');
        if (*column)
            *column++ = '\0';
        const Metric *metric = metric_find(table, column);
        if (metric)
            summary->lacks_metric[metric_id(metric)] = false;
    }
}

static bool read_part(FieldReader *fields, SummaryPart *part)
{
    int64_t run_id;
    int64_t source_id;
    if (!fields_read_count(fields, &part->number) || !fields_read_count(fields, &part->count) ||
        !fields_read_count(fields, &run_id) || !fields_read_count(fields, &source_id))
        return false;
    part->run_id = run_id;
    part->source_id = source_id;
    return (part->number < part->count && part->count <= MOST_PARTS) ||
           error_set(fields->error, "the part's number or the number of parts is out of range");
}

static bool read_statement(Reader *reader, const char *keyword)
{
    FieldReader *fields = &reader->fields;
    Summary *summary = reader->summary;
    if (strcmp(keyword, "table") == 0)
        return read_table(reader);
    if (strcmp(keyword, "traces") == 0)
        return fields_read_count(fields, &summary->traces) &&
               fields_read_count(fields, &summary->unranked_traces);
    if (strcmp(keyword, "long_warmup") == 0)
        return fields_read_count(fields, &summary->long_warmup_steps);
    if (strcmp(keyword, "peaks") == 0)
        return fields_read_count(fields, &summary->peaks.flops_per_second) &&
               fields_read_count(fields, &summary->peaks.bytes_per_second);
    if (strcmp(keyword, "part") == 0)
        return read_part(fields, &summary->part);
    if (strcmp(keyword, "metrics") == 0) {
        read_metrics(fields, summary);
        return reader->has_metrics = true;
    }
    Cell options;
    if (strcmp(keyword, "options") != 0 || summary->options)
        return error_set(fields->error, "expected 'table' or 'end', not '%.40s'", keyword);
    if (!fields_read_cell(fields, CELL_TEXT, &options))
        return false;
    summary->options = options.text ? memory_format("%s", options.text) : NULL;
    return true;
}

static bool read_version(Reader *reader)
{
    FieldReader *fields = &reader->fields;
    fields_next_line(fields);
    fields->next_field += strlen(SUMMARY_MAGIC);
    fields->next_field += strspn(fields->next_field, " \t");
    if (!fields_read_count(fields, &reader->version))
        return false;
    reader->version = value_max(reader->version, 1);
    return reader->version <= SUMMARY_VERSION ||
           error_set(fields->error, "the summary has version %" PRId64 ", which needs a newer kernspan",
                     reader->version);
}

/* Stops as soon as it has every table that is wanted. */
static bool read_lines(Reader *reader)
{
    FieldReader *fields = &reader->fields;
    if (reader->version == 1)
        reader->wants = version_1_wants(&reader->wants);
    reader->tables_to_read = reader->wants.measures ? 2 : 0; /* the measures and the breakdown */
    for (int view = 0; view < VIEW_COUNT; view++)
        reader->tables_to_read += reader->wants.views[view] || view == VIEW_run;
    while (reader->tables_to_read > 0 && fields_next_line(fields)) {
        const char *keyword = fields_next(fields);
        if (strcmp(keyword, "end") == 0)
            break;
        if (!read_statement(reader, keyword) || !fields_expect_end(fields))
            return false;
    }
    const Summary *summary = reader->summary;
    if (!summary->tables[VIEW_run] || (reader->wants.measures && !summary->measures) ||
        (reader->wants.views[VIEW_health] && !summary->tables[VIEW_health]))
        return error_set(fields->error, "the summary lacks one of the tables run, health and measures");
    if (reader->version > 1 && reader->wants.measures && !reader->has_metrics)
        return error_set(fields->error, "the summary has no 'metrics' line");
    return true;
}

/* Reading may stop before the end of the file. So a file that holds two summaries must be caught first, or
 * the first one would be taken for the whole. */
static bool check_single_summary(const char *text, Error *error)
{
    if (strstr(text, "\n<<<<<<< "))
        return error_set(error, "the summary has a merge conflict; keep one side's whole file, or run "
                                "'kernspan summarize' again");
    return !strstr(text + 1, "\n" SUMMARY_MAGIC) ||
           error_set(error, "the file contains several summaries; keep each in a file of its own");
}

bool summary_recognize(Input *input)
{
    const uint8_t *head;
    size_t length = input_peek(input, &head);
    size_t start = before_magic((const char *)head, length);
    return length - start >= strlen(SUMMARY_MAGIC) &&
           memcmp(head + start, SUMMARY_MAGIC, strlen(SUMMARY_MAGIC)) == 0;
}

ImportResult summary_read(Input *input, const SummaryWants *wants, Summary *summary, Error *error)
{
    *summary = (Summary){0};
    if (!summary_recognize(input))
        return NOT_A_TRACE;

    Text text = {0};
    Reader reader = {.fields.error = error, .wants = *wants, .summary = summary};
    memset(summary->lacks_metric, true, sizeof summary->lacks_metric);
    bool ok = read_text(input, &text, error);
    assert(text.items);
    size_t start = ok ? before_magic(text.items, text.count) : 0;
    ok = ok && check_single_summary(text.items + start, error);
    if (ok) {
        reader.fields.next_line = text.items + start;
        ok = (read_version(&reader) && read_lines(&reader)) ||
             error_prefix(error, "line %" PRId64, reader.fields.line);
    }
    for (int view = 0; ok && view < VIEW_COUNT; view++)
        if (reader.wants.views[view] && !summary->tables[view])
            summary->tables[view] = view_new_table(view, wants->splits);
    if (ok && reader.version == 1)
        version_1_migrate(summary, wants);
    array_free(&reader.fields.shared_texts);
    array_free(&text);
    return ok ? IMPORTED : IMPORT_FAILED;
}
