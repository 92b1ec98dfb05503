/* `diff` prints what changed between two runs. */
#include "cmd/arguments.h"
#include "cmd/diff_and_gate.h"
#include "cmd/inputs.h"
#include "cmd/table_formats.h"

static const Option options[] = {
    {"--format", "FORMAT", OPTION_CHOICE(ComparisonJob, format),
     CHOICES(format_names, FORMAT_COUNT_WITHOUT_JUNIT), .help = "{choices}"},
    {.group = diff_and_gate_options},
    {0},
};

static bool compare(ComparisonJob *job, char *paths[], size_t count, Error *error)
{
    if (count != SIDE_COUNT)
        return error_set(error,
                         "diff takes two runs, a baseline and a candidate; see 'kernspan diff --help'");
    inputs_add(paths, count);
    return comparison_job_check_output(job, error) &&
           comparison_job_add_run(job, BASELINE, paths[BASELINE], paths[BASELINE], error) &&
           comparison_job_add_run(job, CANDIDATE, paths[CANDIDATE], paths[CANDIDATE], error) &&
           comparison_job_compare(job, error) && comparison_job_write(job, error);
}

static int run(const Command *command, int argc, char **argv)
{
    ComparisonJob job;
    comparison_job_begin(&job, false);
    Arguments arguments;
    Error error;
    bool ok = arguments_parse(command, argc, argv, &job, &arguments, &error) &&
              (arguments.printed_help || compare(&job, arguments.operands, arguments.operand_count, &error));
    return comparison_job_end(&job, ok ? NULL : &error);
}

const Command diff_command = {
    .name = "diff",
    .summary = "print what changed between two runs",
    .usage = "BASELINE CANDIDATE [OPTION]...",
    .description = "Explains the change in step time between two runs by a few causes that add up to it. "
                   "Then it prints the totals and the largest other changes. Each run "
                   "is a trace in any format, or a summary. With one run on each side, diff cannot tell a "
                   "change from noise; 'kernspan gate' can.",
    .options = options,
    .run = run,
};
