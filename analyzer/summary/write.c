#include "summary/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    SHORTEST_SHARED_TEXT = 24,
    MOST_DISTINCT_SAMPLES = 1024
};

typedef struct {
    FILE *out;
    Names shared; /* the long texts written so far */
} Writer;

static void write_quoted(FILE *out, const char *text)
{
    putc_unlocked('"', out);
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        /* The file stays plain ASCII, so that an editor or git cannot damage it by changing its encoding. */
        if (*byte < ' ' || *byte > '~' || *byte == '"' || *byte == '%')
            fprintf(out, "%%%02X", *byte);
        else
            putc_unlocked(*byte, out);
    }
    putc_unlocked('"', out);
}

static void write_text(Writer *writer, const char *text)
{
    size_t known = names_limit(&writer->shared);
    NameId id = strlen(text) < SHORTEST_SHARED_TEXT ? NO_NAME : names_add(&writer->shared, text);
    if (id != NO_NAME && id < known) {
        fprintf(writer->out, "@%" PRIu32, id);
        return;
    }
    if (id != NO_NAME)
        fputc('@', writer->out);
    write_quoted(writer->out, text);
}

static void write_real(FILE *out, double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.15g", value);
    if (strtod(text, NULL) != value)
        snprintf(text, sizeof text, "%.17g", value);
    fputs(text, out);
}

static void write_samples(FILE *out, const Samples *samples)
{
    size_t count;
    SampleCount *list = samples_list_rounded(samples, MOST_DISTINCT_SAMPLES, &count);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "%s%" PRId64, i ? "+" : "", list[i].value - (i ? list[i - 1].value : 0));
        if (list[i].count != 1)
            fprintf(out, "*%" PRId64, list[i].count);
    }
    free(list);
}

static void write_cell(Writer *writer, CellKind kind, Cell cell)
{
    if (!cell_is_known(kind, cell) || (cell_kind_is_real(kind) && isinf(cell.real)))
        fputc('-', writer->out);
    else if (cell_kind_is_text(kind))
        write_text(writer, cell.text);
    else if (cell_kind_is_real(kind))
        write_real(writer->out, cell.real);
    else if (kind == CELL_SAMPLES)
        write_samples(writer->out, cell.samples);
    else
        fprintf(writer->out, "%" PRId64, cell.integer);
}

static void write_table(Writer *writer, const Table *table)
{
    fprintf(writer->out, "\ntable %s %zu\ncolumns", table->name, table->row_count);
    for (int column = 0; column < table->column_count; column++)
        if (column_is_stored(&table->columns[column]))
            fprintf(writer->out, " %s", table->columns[column].name);
    for (size_t row = 0; row < table->row_count; row++) {
        char separator = '\n';
        for (int column = 0; column < table->column_count; column++) {
            if (!column_is_stored(&table->columns[column]))
                continue;
            fputc(separator, writer->out);
            write_cell(writer, table->columns[column].kind, table_row(table, row)[column]);
            separator = ' ';
        }
    }
    fputc('\n', writer->out);
}

static void write_metrics(FILE *out, const Summary *summary)
{
    fputs("metrics", out);
    for (const Metric *metric = all_metrics; metric < all_metrics + METRIC_COUNT; metric++)
        if (!summary->lacks_metric[metric_id(metric)])
            fprintf(out, " %s.%s", metric->table, metric->column);
    fputc('\n', out);
}

void summary_write(FILE *out, const Summary *summary)
{
    Writer writer = {.out = out};
    fprintf(out, SUMMARY_MAGIC " %d\ntraces %" PRId64 " %" PRId64 "\nlong_warmup %" PRId64 "\n",
            SUMMARY_VERSION, summary->traces, summary->unranked_traces, summary->long_warmup_steps);
    if (summary->peaks.flops_per_second || summary->peaks.bytes_per_second)
        fprintf(out, "peaks %" PRId64 " %" PRId64 "\n", summary->peaks.flops_per_second,
                summary->peaks.bytes_per_second);
    if (summary->options) {
        fputs("options ", out);
        write_quoted(out, summary->options);
        fputc('\n', out);
    }
    write_metrics(out, summary);
    const SummaryPart *part = &summary->part;
    if (part->count > 0)
        fprintf(out, "part %" PRId64 " %" PRId64 " %" PRIu64 " %" PRIu64 "\n", part->number, part->count,
                part->run_id, part->source_id);

    /* The run table comes first, because reading the other tables may need its rank. */
    write_table(&writer, summary->tables[VIEW_run]);
    write_table(&writer, summary->tables[VIEW_health]);
    write_table(&writer, summary->measures);
    if (summary->breakdown)
        write_table(&writer, summary->breakdown);
    for (int view = 0; view < VIEW_COUNT; view++)
        if (view != VIEW_run && view != VIEW_health && summary->tables[view] &&
            !view_get(view)->only_measured)
            write_table(&writer, summary->tables[view]);
    fputs("\nend\n", out);
    names_free(&writer.shared);
}

static ssize_t count_bytes(void *total, const char *bytes, size_t count)
{
    (void)bytes;
    *(int64_t *)total += (int64_t)count;
    return (ssize_t)count;
}

int64_t summary_size(const Summary *summary)
{
    int64_t total = 0;
    FILE *counter = fopencookie(&total, "w", (cookie_io_functions_t){.write = count_bytes});
    if (!counter)
        memory_exhausted();
    summary_write(counter, summary);
    fclose(counter);
    return total;
}
