/* kernspan summarize: boils a run down to a file that stands in for its trace. */
#include "cmd/command.h"
#include "cmd/reading.h"
#include "cmd/summarizing.h"
#include "compare/measures.h"

#include <sys/stat.h>

static const char help[] =
    "usage: kernspan summarize TRACE... -o SUMMARY [OPTION]...\n"
    "\n"
    "Writes a run's tables to a small text file that report, diff and gate take in place of\n"
    "its trace. Summaries of a run's parts may be given too, and are merged.\n"
    "\n"
    "Under mpirun or srun the tasks share the files out, and SUMMARY is a folder with a part\n"
    "for each; so it is if SUMMARY ends in / or is a folder. Running again does only what is\n"
    "missing.\n"
    "\n"
    "  -o, --output SUMMARY  where to write\n"
    "  --force               replace what is there\n"
    "  --warmup N            serve a warm-up of N steps, besides those of 0 to 4 (10)\n" READING_HELP;

enum {
    FORCE = 256,
    WARMUP
};

static const struct option flags[] = {
    {"output", required_argument, NULL, 'o'},
    {"force", no_argument, NULL, FORCE},
    {"warmup", required_argument, NULL, WARMUP},
    READING_OPTIONS,
    {0},
};

static bool summarize(Summarizing *job, char *const paths[], size_t path_count, Error *error)
{
    if (path_count == 0 || !job->output || !*job->output)
        return error_set(error, "summarize needs a trace and -o; see 'kernspan summarize --help'");
    Task task;
    struct stat status;
    if (task_of_launcher(&task) || job->output[strlen(job->output) - 1] == '/' ||
        (stat(job->output, &status) == 0 && S_ISDIR(status.st_mode)))
        return summarize_share(job, task, paths, path_count, error);
    return summarize_whole(job, paths, path_count, error);
}

static int run(int argc, char **argv)
{
    Summarizing job = {.reading = reading_defaults()};
    int64_t warmup = 0;
    Error error;
    bool ok = true;
    bool wants_help = false;
    for (int flag; ok && (flag = command_next_option(argc, argv, "o:", flags, &error)) != -1;) {
        if (flag == 'o')
            job.output = optarg;
        else if (flag == FORCE)
            job.force = true;
        else if (flag == WARMUP)
            ok = command_parse_integer("--warmup", optarg, 0, &warmup, &error);
        else if (flag == 'h')
            wants_help = true;
        else
            ok = reading_parse(&job.reading, flag, optarg, &error);
    }
    job.request = run_request_for_summary(warmup >= LONG_WARMUP ? warmup : DEFAULT_LONG_WARMUP_STEPS);
    if (ok && wants_help)
        fputs(help, stdout);
    else if (ok)
        ok = summarize(&job, argv + optind, argc - optind, &error);
    reading_free(&job.reading);
    return ok ? EXIT_DONE : command_fail("%s", error.text);
}

const Command summarize_command = {"summarize", "keep a run's tables in a small file", help, run};
