/* `watch` shows a running job's newest steps, and can keep a file of metrics for Prometheus. */
#include "base/clock.h"
#include "base/text.h"
#include "cmd/arguments.h"
#include "cmd/inputs.h"
#include "cmd/output.h"
#include "cmd/read_options.h"
#include "cmd/screen.h"
#include "kernspan_run.h"
#include "live/display.h"
#include "live/prometheus.h"
#include "recording/folder.h"

#include <errno.h>
#include <sys/stat.h>

#define LEAST_INTERVAL_NS UINT64_C(100000000)
#define MOST_INTERVAL_NS (UINT64_C(86400) * 1000000000)
#define USUAL_INTERVAL_NS INT64_C(2000000000)
#define FOLDER_WAIT_NS                                                                                       \
    INT64_C(2000000000) /* A `record` that was started just before may not have made it yet. */

enum {
    USUAL_TOP = 5,
    MOST_FAILURES = 3 /* in a row; files may vanish or be replaced while they are read */
};

typedef struct {
    ReadOptions reading;
    int64_t interval_ns, top;
    const char *prometheus, *name;
    bool force, once, quiet;

    char *path;
    FollowedRanks ranks;
    JobStatus status;
    Metrics metrics;
    Screen screen;
    bool has_warned;
} Watch;

static bool parse_interval(const GivenOption *given, Error *error)
{
    uint64_t ns;
    if (!kspan_parse_duration(given->text, &ns) || ns < LEAST_INTERVAL_NS || ns > MOST_INTERVAL_NS)
        return error_set(error, "%s takes a time from 100ms to 24h, not '%s'", given->name, given->text);
    *(int64_t *)given->field = (int64_t)ns;
    return true;
}

static const Option options[] = {
    {"--interval", "TIME", OPTION_PARSED(Watch, interval_ns, parse_interval),
     .help = "the time between updates (default 2s)"},
    {"--once", OPTION_FLAG(Watch, once), .help = "stop after the first update that has figures"},
    {"--top", "N", OPTION_INTEGER(Watch, top, 1), .help = "list this many kernels and ranks (default 5)"},
    {"--prometheus", "FILE", OPTION_TEXT(Watch, prometheus), .completion = COMPLETE_FILE,
     .help = "keep metrics in FILE, such as job.prom, for node_exporter's textfile collector"},
    {"--name", "NAME", OPTION_TEXT(Watch, name),
     .help = "the value of the metrics' label 'trace' (default: the absolute path of TRACE)"},
    {"--force", .letter = 'f', OPTION_FLAG(Watch, force),
     .help = "replace FILE even if 'watch' did not write it"},
    {"--quiet", .letter = 'q', OPTION_FLAG(Watch, quiet), .help = "print nothing but errors"},
    {OPTION_GROUP(Watch, reading, read_options)},
    {0},
};

static bool holds_our_metrics(const char *path)
{
    char start[sizeof PROMETHEUS_FIRST_WORDS] = "";
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    bool is_ours = file && fgets(start, sizeof start, file) && text_equal(start, PROMETHEUS_FIRST_WORDS);
    if (file)
        fclose(file);
    return is_ours;
}

static bool write_metrics(Watch *watch, Error *error)
{
    Output output;
    if (!output_open(&output, watch->prometheus, watch->force || holds_our_metrics(watch->prometheus), error))
        return false;
    metrics_write(&watch->metrics, output.stream, &watch->status);
    return output_finish(&output, error);
}

static void draw(const Watch *watch)
{
    char *page = NULL;
    size_t bytes;
    FILE *out = open_memstream(&page, &bytes);
    if (!out)
        memory_exhausted();
    RenderOptions render = render_options_for(stdout);
    render.skip_empty = render.brief = true;
    display_page(out, &watch->status, watch->path, watch->top, &render);
    fclose(out);
    if (watch->once)
        fputs(page, stdout);
    else
        screen_draw(page);
    free(page);
}

static bool show(Watch *watch, Error *error)
{
    const JobStatus *status = &watch->status;
    if (watch->prometheus && !write_metrics(watch, error))
        return false;
    if (!watch->quiet && watch->screen.draws && (!watch->once || status->has_news))
        draw(watch);
    else if (!watch->quiet && status->has_news)
        display_line(stdout, status);
    return fflush(stdout) == 0 || error_set(error, "standard output: %s", strerror(errno));
}

typedef struct {
    bool is_recorded; /* A `record` is running, so more processes may come. */
    bool has_traces;
} FolderState;

static bool read_folder_state(const char *path, FolderState *state, Error *error)
{
    struct stat status;
    Folder folder;
    *state = (FolderState){.has_traces = true};
    if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
        return true;
    if (!folder_list(path, &folder, error))
        return false;
    ARRAY_FOR_EACH (claim, &folder.claims)
        state->is_recorded |= claim->held;
    state->has_traces = folder.traces.count > 0;
    folder_free(&folder);
    return state->has_traces || state->is_recorded ||
           error_set(error, "%s holds no kernspan trace, and nothing is recording into it", path);
}

/* The claims are read first. If no `record` was running then, the files that are read next are all there is.
 */
static bool update(Watch *watch, Error *error)
{
    FolderState state;
    News news = {0};
    bool good = read_folder_state(watch->path, &state, error) &&
                (!state.has_traces ||
                 followed_ranks_update(&watch->ranks, watch->path, &watch->reading.import, error)) &&
                news_read(&watch->ranks, &watch->reading, watch->interval_ns, &news, error);
    followed_ranks_unlock(&watch->ranks);
    if (good) {
        job_status_update(&watch->status, &watch->ranks, &news);
        watch->status.has_ended = !state.is_recorded && watch->status.running_count == 0;
    }
    if (good && news.lacks_time && !watch->has_warned)
        command_say("--keep-last overwrites steps before they can be shown, so some are left out; it must "
                    "hold a few seconds");
    watch->has_warned |= news.lacks_time;
    news_free(&news);
    return good;
}

/* Returns false if the user has quit. */
static bool wait_until(Watch *watch, int64_t time_ns)
{
    ScreenEvent event;
    while ((event = screen_wait(&watch->screen, time_ns)) == SCREEN_RESIZED)
        if (watch->screen.draws && !watch->quiet && !watch->once && watch->status.updated_ns)
            draw(watch);
    return event != SCREEN_QUIT;
}

static bool follow(Watch *watch, Error *error)
{
    for (int failures = 0;;) {
        int64_t start_ns = (int64_t)clock_now_ns(CLOCK_MONOTONIC);
        failures = update(watch, error) ? 0 : failures + 1;
        if (failures == MOST_FAILURES || (failures == 0 && !show(watch, error)))
            return false;
        if (failures == 0 && (watch->status.has_ended || (watch->once && watch->status.has_news)))
            return true;
        if (!wait_until(watch, start_ns + (failures ? FOLDER_WAIT_NS / MOST_FAILURES : watch->interval_ns)))
            return true;
    }
}

/* The folder may not exist yet. The caller frees the result. */
static char *absolute_path(const char *path)
{
    char *found = realpath(path, NULL), *here = found || path[0] == '/' ? NULL : realpath(".", NULL);
    found = found ?: memory_format("%s%s%s", here ?: "", here ? "/" : "", path);
    free(here);
    return found;
}

static bool watch_trace(Watch *watch, const Arguments *arguments, Error *error)
{
    if (arguments->operand_count > 1)
        return error_set(error, "watch takes one trace folder");
    watch->path = (char *)folder_or_default(arguments->operands[0]);
    if (text_equal(watch->path, "-") || text_equal(watch->prometheus ?: "", "-"))
        return error_set(error, "watch reads and writes its files again and again, so '-' cannot be one");
    inputs_add(&watch->path, 1);
    if (watch->prometheus &&
        !output_check(watch->prometheus, watch->force || holds_our_metrics(watch->prometheus), error))
        return false;
    char *absolute = absolute_path(watch->path);
    watch->metrics.trace = watch->name ?: absolute;
    watch->screen = screen_open();
    bool good = follow(watch, error);
    screen_close(&watch->screen);
    free(absolute);
    if (good && watch->status.has_ended && !watch->quiet) {
        char *word = text_shell_word(watch->path);
        command_say("the job has ended; next: kernspan report %s%s", word[0] == '-' ? "./" : "", word);
        free(word);
    }
    return good;
}

static int run(const Command *command, int argc, char **argv)
{
    Watch watch = {read_options_new(), USUAL_INTERVAL_NS, USUAL_TOP, .status = job_status_new()};
    Arguments arguments;
    Error error;
    bool ok = arguments_parse(command, argc, argv, &watch, &arguments, &error) &&
              (arguments.printed_help || watch_trace(&watch, &arguments, &error));
    followed_ranks_free(&watch.ranks);
    job_status_free(&watch.status);
    metrics_free(&watch.metrics);
    read_options_free(&watch.reading);
    return ok ? EXIT_DONE : command_fail("%s", error.text);
}

const Command watch_command = {
    .name = "watch",
    .summary = "show a running job's step time, kernels and findings",
    .usage = "[TRACE] [OPTION]...",
    .description = "Shows the newest steps of a job that is being recorded: their time, the GPUs' busy "
                   "share, MFU, memory, the top kernels and findings, and the slowest rank. Without a "
                   "terminal, it prints a line for each update. It ends when the job does.",
    .options = options,
    .notes = "TRACE is the folder that is being recorded into (default " KSPAN_DEFAULT_OUTPUT ").",
    .run = run,
};
