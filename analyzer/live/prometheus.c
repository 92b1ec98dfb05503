#include "live/prometheus.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    MOST_RANKS = 64,
    TOP_KERNELS = 10,
    MOST_KERNELS = 30,
    MOST_LABEL_CHARACTERS = 200
};

typedef struct {
    Metrics *metrics;
    FILE *out;
    const char *name, *type, *help; /* of the metric being written; its head goes out with its first sample */
} Writer;

static void begin(Writer *writer, const char *name, const char *type, const char *help)
{
    *writer = (Writer){writer->metrics, writer->out, name, type, help};
}

/* The result is valid UTF-8, and has no control characters. The caller frees it. */
static char *label_value(const char *text)
{
    char *visible = text_visible(text);
    const char *end = visible;
    for (int i = 0; *end && i < MOST_LABEL_CHARACTERS; i++)
        text_next(&end);
    visible[end - visible] = '\0';
    return visible;
}

static void put_label(FILE *out, const char *label, const char *text)
{
    char *value = label_value(text);
    fprintf(out, "%s=\"", label);
    for (const char *at = value; *at; at++)
        fprintf(out, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    fputc('"', out);
    free(value);
}

/* A value that is not known gives no sample. `label` may be NULL. */
static void put_sample(Writer *writer, const char *suffix, const char *label, const char *text, double value)
{
    if (!isfinite(value))
        return;
    if (writer->help)
        fprintf(writer->out, PROMETHEUS_FIRST_WORDS "%s %s\n# TYPE kernspan_%s %s\n", writer->name,
                writer->help, writer->name, writer->type);
    writer->help = NULL;
    fprintf(writer->out, "kernspan_%s%s{", writer->name, suffix);
    put_label(writer->out, "trace", writer->metrics->trace);
    if (label) {
        fputc(',', writer->out);
        put_label(writer->out, label, text);
    }
    fprintf(writer->out, "} %.15g\n", value);
}

static void put_gauge(Writer *writer, const char *name, const char *help, double value)
{
    begin(writer, name, "gauge", help);
    put_sample(writer, "", NULL, NULL, value);
}

static double number_of(int64_t value)
{
    return value == UNKNOWN ? NAN : (double)value;
}

static double seconds_of(int64_t time_ns)
{
    return number_of(time_ns) / 1e9;
}

static void put_job(Writer *writer, const JobStatus *status)
{
    const RankStatus *job = &status->job;
    put_gauge(writer, "running_ranks", "Ranks of the job that are running.", (double)status->running_count);
    put_gauge(writer, "last_update_timestamp_seconds", "When this file was written.",
              seconds_of(status->updated_ns));
    put_gauge(writer, "last_step_timestamp_seconds",
              "When the rank that is furthest behind last finished a step.",
              seconds_of(status->last_step_end_ns));
    begin(writer, "dropped_events_total", "counter", "Events that the recorder has lost.");
    put_sample(writer, "", NULL, NULL, (double)status->dropped_events);
    begin(writer, "step_duration_seconds", "summary",
          "Time of a step. The quantiles are of the newest steps.");
    put_sample(writer, "", "quantile", "0.5", seconds_of(job->median_step_ns));
    put_sample(writer, "", "quantile", "1", seconds_of(job->slowest_step_ns));
    put_sample(writer, "_sum", NULL, NULL, seconds_of(status->total_step_ns));
    put_sample(writer, "_count", NULL, NULL, (double)status->total_steps);
    put_gauge(writer, "gpu_busy_ratio", "Share of the time in which a GPU works, as the mean of the ranks.",
              job->busy_share);
    put_gauge(writer, "mfu_ratio", "Model FLOPs utilization of the median step.", status->mfu);
    put_gauge(writer, "gpu_memory_peak_bytes", "Most memory allocated on one GPU.",
              number_of(job->memory_bytes));
    put_gauge(writer, "slowest_rank", "Number of the rank that is behind the others.", number_of(job->rank));
    put_gauge(writer, "slowest_rank_lag_seconds", "How far that rank is behind in each step.",
              seconds_of(job->late_ns));
}

static void put_ranks(Writer *writer, const JobStatus *status)
{
    static const struct {
        const char *name, *help;
    } metrics[] = {{"rank_step_duration_seconds", "Median time of a rank's newest steps."},
                   {"rank_gpu_busy_ratio", "Share of the time in which a rank's GPUs work."},
                   {"rank_gpu_memory_peak_bytes", "Most memory that a rank has allocated on one GPU."}};
    for (size_t i = 0; status->rank_count > 1 && i < COUNT_OF(metrics); i++) {
        begin(writer, metrics[i].name, "gauge", metrics[i].help);
        ARRAY_FOR_EACH (rank, &status->ranks) {
            char number[24];
            snprintf(number, sizeof number, "%" PRId64, rank->rank);
            double values[] = {seconds_of(rank->median_step_ns), rank->busy_share,
                               number_of(rank->memory_bytes)};
            put_sample(writer, "", "rank", number, rank->rank < MOST_RANKS ? values[i] : NAN);
        }
    }
}

static NameId find_name(const Names *names, const char *text)
{
    NameId name = names_limit(names) - 1;
    while (name != NO_NAME && !text_equal(names_text(names, name), text))
        name--;
    return name;
}

/* Names that differ only after the part that a label keeps share a series. */
static void put_kernels(Writer *writer, const Table *kernels)
{
    Names *chosen = &writer->metrics->kernels;
    double shares[MOST_KERNELS + 1] = {0};
    for (size_t row = 0; row < kernels->row_count; row++) {
        char *label = label_value(table_cell(kernels, row, "name").text);
        bool may_add = row < TOP_KERNELS && names_limit(chosen) <= MOST_KERNELS;
        double share = table_cell(kernels, row, "share").real;
        shares[may_add ? names_add(chosen, label) : find_name(chosen, label)] += isnan(share) ? 0 : share;
        free(label);
    }
    begin(writer, "kernel_time_ratio", "gauge", "A kernel's time, as a share of the time of the steps.");
    for (NameId name = NO_NAME + 1; name < names_limit(chosen); name++)
        put_sample(writer, "", "kernel", names_text(chosen, name), shares[name]);
}

/* A finding that saves no time, such as a hang, has the share 0. */
static void put_findings(Writer *writer, const Table *findings)
{
    Names kinds = {0};
    begin(writer, "finding_saving_ratio", "gauge",
          "Share of the time that the largest finding of a kind would save.");
    for (size_t row = 0; row < findings->row_count; row++) {
        const char *kind = table_cell(findings, row, "kind").text;
        double share = table_cell(findings, row, "share").real;
        if (find_name(&kinds, kind) == NO_NAME)
            put_sample(writer, "", "kind", kind, isnan(share) ? 0 : share);
        names_add(&kinds, kind);
    }
    names_free(&kinds);
}

void metrics_write(Metrics *metrics, FILE *out, const JobStatus *status)
{
    Writer writer = {metrics, .out = out};
    put_job(&writer, status);
    put_ranks(&writer, status);
    if (status->kernels) {
        put_kernels(&writer, status->kernels);
        put_findings(&writer, status->findings);
    }
}

void metrics_free(Metrics *metrics)
{
    names_free(&metrics->kernels);
}
