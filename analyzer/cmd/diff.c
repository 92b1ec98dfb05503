/* `diff` prints what changed between two runs. */
#include "cmd/arguments.h"
#include "cmd/comparing.h"
#include "cmd/formats.h"

static const Option options[] = {
    {"--format", "FORMAT", OPTION_CHOICE(Comparing, format),
     CHOICES(format_names, FORMAT_COUNT_WITHOUT_JUNIT), .help = "{choices}"},
    {.group = comparing_options},
    {0},
};

static bool compare(Comparing *comparing, char *paths[], size_t count, Error *error)
{
    if (count != SIDE_COUNT)
        return error_set(error,
                         "diff takes two runs, a baseline and a candidate; see 'kernspan diff --help'");
    return comparing_check_output(comparing, error) &&
           comparing_add_run(comparing, BASELINE, paths[BASELINE], paths[BASELINE], error) &&
           comparing_add_run(comparing, CANDIDATE, paths[CANDIDATE], paths[CANDIDATE], error) &&
           comparing_conclude(comparing, error);
}

static int run(const Command *command, int argc, char **argv)
{
    Comparing comparing;
    comparing_begin(&comparing, false);
    Arguments arguments;
    Error error;
    bool ok =
        arguments_parse(command, argc, argv, &comparing, &arguments, &error) &&
        (arguments.printed_help || compare(&comparing, arguments.operands, arguments.operand_count, &error));
    return comparing_end(&comparing, ok ? NULL : &error);
}

const Command diff_command = {
    .name = "diff",
    .summary = "print what changed between two runs",
    .usage = "BASELINE CANDIDATE [OPTION]...",
    .description = "Prints what changed between two runs, per step, with the largest change first. Each run "
                   "is a trace in any format, or a summary. With one run on each side, diff cannot tell a "
                   "change from noise; 'kernspan gate' can.",
    .options = options,
    .run = run,
};
