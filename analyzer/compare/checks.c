#include "compare/checks.h"

#include "base/text.h"
#include "compare/measures.h"
#include "import/import.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void add_note(Comparison *comparison, const char *format, ...)
{
    char note[sizeof(Error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    table_find_or_add(comparison->notes, (Cell[]){{.text = note}});
}

bool raise_doubt(Comparison *comparison, Doubt doubt, Error *error, const char *format, ...)
{
    char sentence[sizeof(Error) - 64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    if (comparison->gating && !(comparison->rules->allowed & 1U << doubt))
        return error_set(error, "%s; to go on all the same, pass --allow %s", sentence, doubt_names[doubt]);
    add_note(comparison, "%s.", sentence);
    return true;
}

int64_t run_steps(const ComparedRun *run)
{
    int64_t fewest = 0;
    for (size_t rank = 0; rank < run->run->row_count; rank++) {
        int64_t steps = table_cell(run->run, rank, "steps").integer;
        if (steps > 0 && (fewest == 0 || steps < fewest))
            fewest = steps;
    }
    return fewest;
}

static bool is_empty(const ComparedRun *run)
{
    for (size_t rank = 0; rank < run->run->row_count; rank++)
        if (table_cell(run->run, rank, "events").integer > 0)
            return false;
    return true;
}

static bool computes(const ComparedRun *run, bool in_ranks_with_steps)
{
    const Cell keys[] = {{.text = "communication"},
                         {.text = "step"},
                         {.text = "computation_ns"},
                         {.integer = in_ranks_with_steps}};
    uint32_t row = table_find(run->measures, keys);
    return row != NONE && table_row(run->measures, row)[MEASURE_VALUES].real > 0;
}

bool has_device_work(const ComparedRun *run)
{
    return computes(run, run_steps(run) > 0);
}

static bool check_whole(Comparison *comparison, const ComparedRun *run, Error *error)
{
    for (size_t row = 0; row < run->health->row_count; row++) {
        const char *problem = table_cell(run->health, row, "problem").text;
        int64_t count = table_cell(run->health, row, "count").integer;
        for (int doubt = DOUBT_TRUNCATED_FILES; problem && doubt <= DOUBT_MISSING_PARTS; doubt++)
            if (strcmp(problem, doubt_names[doubt]) == 0 &&
                !raise_doubt(comparison, doubt, error, "%s is not whole: %s is %" PRId64, run->name, problem,
                             count))
                return false;
        if (problem && strcmp(problem, "untimed_events") == 0 && has_device_work(run))
            add_note(comparison, "%s: %" PRId64 " of its device events have no time, and count as 0.",
                     run->name, count);
    }
    for (size_t row = 0; run->notes && row < run->notes->row_count; row++) {
        const char *note = table_cell(run->notes, row, "note").text;
        if (note && strstr(note, NOTE_OF_EMPTINESS) &&
            !raise_doubt(comparison, DOUBT_TRUNCATED_FILES, error, "%s is not whole: %.*s", run->name,
                         (int)strlen(note) - 1, note))
            return false;
    }
    return true;
}

/* A server is ordinarily ended by SIGTERM or SIGINT; if that cost it events, its file is truncated. */
static bool is_failure(const char *status)
{
    if (strcmp(status, "exit 0") == 0 || strcmp(status, "SIGTERM") == 0 || strcmp(status, "SIGINT") == 0)
        return false;
    return text_starts_with(status, "exit ") || strncasecmp(status, "sig", strlen("sig")) == 0;
}

/* People often profile one rank of a job on purpose, but seldom some. */
static bool check_ranks(Comparison *comparison, const ComparedRun *run, Error *error)
{
    int64_t ranks = run->run->row_count, world_size = 0;
    for (int64_t rank = 0; rank < ranks; rank++) {
        const char *status = table_cell(run->run, rank, "status").text;
        if (status && is_failure(status) &&
            !raise_doubt(comparison, DOUBT_FAILED_RUN, error, "%s: the program ended with %s", run->name,
                         status))
            return false;
        world_size = value_max(world_size, table_cell(run->run, rank, "world_size").integer);
    }
    if (run->unranked_traces > 1)
        add_note(comparison,
                 "%s is taken as one run of %" PRId64 " ranks. If it holds several runs, name each.",
                 run->name, ranks);
    if (ranks > 1 && ranks < world_size &&
        !raise_doubt(comparison, DOUBT_RANKS, error, "%s holds %" PRId64 " of its job's %" PRId64 " ranks",
                     run->name, ranks, world_size))
        return false;
    return run_steps(run) == 0 || !computes(run, false) ||
           raise_doubt(comparison, DOUBT_STEPS, error,
                       "%s: a rank with kernels has no steps, and is not judged", run->name);
}

bool check_run(Comparison *comparison, const ComparedRun *run, Error *error)
{
    return check_whole(comparison, run, error) && check_ranks(comparison, run, error) &&
           (!is_empty(run) ||
            raise_doubt(comparison, DOUBT_EMPTY_RUN, error, "%s is empty: it holds no event", run->name));
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* The distinct values that a run's ranks have in a column; to be freed. */
static char *values_of(const ComparedRun *run, const char *column)
{
    const char **values = memory_new(run->run->row_count, sizeof *values);
    size_t count = 0;
    for (size_t rank = 0; rank < run->run->row_count; rank++)
        if ((values[count] = table_cell(run->run, rank, column).text))
            count++;
    qsort(values, count, sizeof *values, compare_texts);
    char *list = memory_format("%s", count ? values[0] : "not known");
    for (size_t i = 1; i < count; i++)
        if (strcmp(values[i], values[i - 1]) != 0)
            text_append(&list, ", ", values[i]);
    free(values);
    return list;
}

/* To be freed. */
static char *trait_of(const ComparedRun *run, Doubt doubt)
{
    switch (doubt) {
    case DOUBT_GPU_MODEL:
        return values_of(run, "devices");
    case DOUBT_TIMING_SOURCE:
        return values_of(run, "device_timing");
    case DOUBT_RECORDING_OPTIONS:
        return values_of(run, "recording_options");
    case DOUBT_RANKS:
        return memory_format("%zu", run->run->row_count);
    case DOUBT_STEPS:
        return memory_format("%s", run_steps(run) == 0 ? "none" : run->options ? run->options : "as marked");
    default:
        return memory_format("%s", has_device_work(run) ? "yes" : "no");
    }
}

static bool check_pair(Comparison *comparison, const ComparedRun *first, const ComparedRun *other,
                       Error *error)
{
    static const char *const subjects[DOUBT_COUNT] = {
        [DOUBT_GPU_MODEL] = "GPU model",
        [DOUBT_TIMING_SOURCE] = "timing source",
        [DOUBT_RECORDING_OPTIONS] = "recording options",
        [DOUBT_RANKS] = "number of ranks",
        [DOUBT_STEPS] = "their steps",
        [DOUBT_DEVICE_WORK] = "having timed kernels",
    };
    bool ok = true;
    for (int doubt = DOUBT_GPU_MODEL; ok && doubt <= DOUBT_DEVICE_WORK; doubt++) {
        char *ours = trait_of(first, doubt);
        char *theirs = trait_of(other, doubt);
        if (strcmp(ours, theirs) != 0)
            ok = raise_doubt(comparison, doubt, error, "the runs differ in %s: '%s' in %s, '%s' in %s",
                             subjects[doubt], ours, first->name, theirs, other->name);
        free(ours);
        free(theirs);
    }
    return ok;
}

bool check_runs_alike(Comparison *comparison, Error *error)
{
    const ComparedRun *first = NULL;
    for (int side = 0; side < SIDE_COUNT; side++) {
        ARRAY_FOR_EACH (run, &comparison->runs[side]) {
            if (is_empty(run))
                continue;
            if (first && !check_pair(comparison, first, run, error))
                return false;
            first = first ? first : run;
        }
    }
    if (comparison->gating && first && !has_device_work(first))
        add_note(comparison, "No kernel was timed, so only the host's times, and counts, are judged.");
    return true;
}
