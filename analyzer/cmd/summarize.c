/* `summarize` writes a run's tables to a small file that can be used instead of its trace. */
#include "cmd/arguments.h"
#include "cmd/inputs.h"
#include "cmd/read_options.h"
#include "cmd/summary_files.h"
#include "compare/measures.h"

#include <sys/stat.h>

typedef struct {
    SummaryJob job;
    int64_t warmup;
} SummarizeSettings;

static const Option options[] = {
    {"--output", "SUMMARY", 'o', OPTION_TEXT(SummarizeSettings, job.output), .completion = COMPLETE_FILE,
     .help = "the file or folder to write"},
    {"--force", OPTION_FLAG(SummarizeSettings, job.force), .help = "replace an existing summary"},
    {"--warmup", "N", OPTION_INTEGER(SummarizeSettings, warmup, 0),
     .help = "let diff and gate use --warmup N with this summary (default 10); 0 to 4 always work"},
    {OPTION_GROUP(SummarizeSettings, job.reading, read_options)},
    {OPTION_GROUP(SummarizeSettings, job.reading, capture_options)},
    {0},
};

static bool summarize(SummarizeSettings *settings, char *const paths[], size_t path_count, Error *error)
{
    SummaryJob *job = &settings->job;
    if (!read_options_check_captures(&settings->job.reading, path_count, error))
        return false;
    if (path_count == 0 || !job->output || !*job->output)
        return error_set(error, "summarize needs a trace and -o; see 'kernspan summarize --help'");
    inputs_add(paths, path_count);
    job->request = run_request_for_summary(settings->warmup >= LONG_WARMUP ? settings->warmup
                                                                           : DEFAULT_LONG_WARMUP_STEPS);
    LauncherTask task;
    struct stat status;
    if (launcher_task(&task) || job->output[strlen(job->output) - 1] == '/' ||
        (stat(job->output, &status) == 0 && S_ISDIR(status.st_mode)))
        return summary_files_write_parts(job, task, paths, path_count, error);
    return summary_files_write_one(job, paths, path_count, error);
}

static int run(const Command *command, int argc, char **argv)
{
    SummarizeSettings settings = {.job.reading = read_options_new()};
    Arguments arguments;
    Error error;
    bool ok =
        arguments_parse(command, argc, argv, &settings, &arguments, &error) &&
        (arguments.printed_help || summarize(&settings, arguments.operands, arguments.operand_count, &error));
    read_options_free(&settings.job.reading);
    return ok ? EXIT_DONE : command_fail("%s", error.text);
}

const Command summarize_command = {
    .name = "summarize",
    .summary = "save a run's tables in a small file",
    .usage = "TRACE... -o SUMMARY [OPTION]...",
    .description =
        "Writes a run's tables to a small text file that report, diff and gate accept instead of the trace. "
        "A TRACE may also be the summary of a part of the run; such summaries are merged.\n"
        "If SUMMARY is a folder or ends in /, it gets one part for each trace, and running the command again "
        "writes only the missing parts. Under mpirun or srun, SUMMARY is always a folder, and the tasks "
        "divide the traces among themselves.",
    .options = options,
    .run = run,
};
