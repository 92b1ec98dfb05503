#include "live/display.h"

#include "base/text.h"
#include "render/amounts.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

enum {
    MOST_FINDINGS = 3,
    MOST_NAME_BYTES = 60
};

static void put_amount(FILE *out, const char *label, CellKind kind, Cell cell)
{
    char text[AMOUNT_BYTES];
    if (cell_is_known(kind, cell))
        fprintf(out, "%s%s", label, amount_text(text, kind, cell, UNIT_AUTO));
}

static void put_time(FILE *out, const char *label, int64_t time_ns)
{
    put_amount(out, label, CELL_TIME, (Cell){.integer = time_ns});
}

static void put_clock(FILE *out, const JobStatus *status)
{
    char text[32];
    struct tm local;
    time_t seconds = status->updated_ns / 1000000000;
    strftime(text, sizeof text, "%H:%M:%S", localtime_r(&seconds, &local));
    fputs(text, out);
}

static void put_steps(FILE *out, const JobStatus *status)
{
    const RankStatus *job = &status->job;
    if (job->steps > 0 && status->last_step != UNKNOWN)
        fprintf(out, "  step: %" PRId64, status->last_step);
    if (job->steps > 0)
        fprintf(out, "  new steps: %" PRId64, job->steps);
    put_time(out, "  median step: ", job->median_step_ns);
    put_time(out, "  slowest step: ", job->steps > 1 ? job->slowest_step_ns : UNKNOWN);
    if (status->is_stalled)
        put_time(out, "  no step for: ", value_max(status->updated_ns - status->last_step_end_ns, 0));
    else if (job->steps == 0)
        fputs("  no steps", out);
}

static void put_device(FILE *out, const JobStatus *status)
{
    put_amount(out, "  gpu busy: ", CELL_SHARE, (Cell){.real = status->job.busy_share});
    put_amount(out, "  mfu: ", CELL_SHARE, (Cell){.real = status->mfu});
    put_amount(out, "  peak memory: ", CELL_BYTES, (Cell){.integer = status->job.memory_bytes});
    if (status->job.rank != UNKNOWN)
        fprintf(out, "  slowest rank: %" PRId64, status->job.rank);
    put_time(out, ", by ", status->job.late_ns);
    if (status->dropped_events)
        put_amount(out, "  dropped events: ", CELL_COUNT, (Cell){.integer = status->dropped_events});
}

/* A C++ name is cut before its arguments. */
static void put_short_name(FILE *out, const char *label, const char *name)
{
    text_skip(&name, "void ");
    char *visible = text_visible(name);
    size_t length = strcspn(visible + (*visible != '\0'), "<(") + (*visible != '\0');
    for (length = length < MOST_NAME_BYTES ? length : MOST_NAME_BYTES; (visible[length] & 0xc0) == 0x80;)
        length--;
    fprintf(out, "%s%.*s", label, (int)length, visible);
    free(visible);
}

void display_line(FILE *out, const JobStatus *status)
{
    put_clock(out, status);
    put_steps(out, status);
    put_device(out, status);
    if (status->kernels->row_count > 0)
        put_short_name(out, "  top kernel: ", table_cell(status->kernels, 0, "name").text);
    for (size_t row = 0; row < status->findings->row_count && row < MOST_FINDINGS; row++)
        fprintf(out, "%s%s", row ? ", " : "  findings: ", table_cell(status->findings, row, "kind").text);
    fputc('\n', out);
}

static Table *first_rows(const Table *table, size_t most, const char *const names[], int count)
{
    Column columns[MOST_COLUMNS];
    for (int i = 0; i < count; i++) {
        columns[i] = table->columns[table_column(table, names[i])];
        columns[i].merge = i == 0 ? MERGE_KEY : MERGE_DERIVED;
    }
    Table *shown = table_new(table->name, columns, count);
    shown->title = table->title;
    shown->layout = table->layout;
    shown->row_count = value_min((int64_t)most, (int64_t)table->row_count);
    for (size_t row = 0; row < shown->row_count; row++)
        for (int i = 0; i < count; i++)
            *array_push(&shown->cells) = table_cell(table, row, names[i]);
    return shown;
}

static Table *table_of_ranks(const JobStatus *status, size_t most)
{
    static const Column columns[] = {{"rank", CELL_ID, MERGE_KEY, SHOW_EVEN_RANK_0},
                                     {"median_step_ns", CELL_TIME, MERGE_DERIVED, SHOW_ALWAYS},
                                     {"late_per_step_ns", CELL_TIME, MERGE_DERIVED, SHOW_IF_NONZERO},
                                     {"gpu_busy", CELL_SHARE, MERGE_DERIVED, SHOW_ALWAYS},
                                     {"peak_memory_bytes", CELL_BYTES, MERGE_DERIVED, SHOW_ALWAYS}};
    Table *table = table_new("ranks", columns, COUNT_OF(columns));
    table->title = "Ranks, the slowest first";
    for (size_t i = 0; status->ranks.count > 1 && i < status->ranks.count && i < most; i++) {
        const RankStatus *rank = &status->ranks.items[i];
        table_merge_row(table, (Cell[COUNT_OF(columns)]){{.integer = rank->rank}});
        Cell *row = table_row(table, i);
        row[1].integer = rank->median_step_ns;
        row[2].integer = rank->late_ns;
        row[3].real = rank->busy_share;
        row[4].integer = rank->memory_bytes;
    }
    return table;
}

static void put_heading(FILE *out, const JobStatus *status, const char *trace)
{
    char *visible = text_visible(trace);
    put_clock(out, status);
    fprintf(out, "  %s  ", visible);
    free(visible);
    if (status->has_ended)
        fputs("ended", out);
    else if (status->rank_count > 1)
        fprintf(out, "%zu of %zu ranks running", status->running_count, status->rank_count);
    else
        fputs(status->kernels ? "running" : "waiting for its first events", out);
    put_time(out, "  showing the last ", status->kernels ? status->length_ns : UNKNOWN);
    fputs(status->has_ended ? "\n" : "  (q quits)\n", out);
}

void display_page(FILE *out, const JobStatus *status, const char *trace, size_t top,
                  const RenderOptions *options)
{
    static const char *const finding_columns[] = {"kind", "share", "saving_per_step_ns", "evidence",
                                                  "advice"};
    static const char *const kernel_columns[] = {"name", "calls", "total_ns", "share", "avg_ns"};
    put_heading(out, status, trace);
    if (!status->kernels)
        return;
    put_steps(out, status);
    fputc('\n', out);
    put_device(out, status);
    fputs("\n\n", out);
    Table *tables[] = {
        table_of_ranks(status, top),
        first_rows(status->kernels, top, kernel_columns, COUNT_OF(kernel_columns)),
        first_rows(status->findings, MOST_FINDINGS, finding_columns, COUNT_OF(finding_columns))};
    render_text(out, tables, COUNT_OF(tables), options);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        table_free(tables[i]);
}
