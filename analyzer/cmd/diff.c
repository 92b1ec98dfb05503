/* kernspan diff: what changed between two runs. */
#include "cmd/command.h"
#include "cmd/comparing.h"

static const char help[] =
    "usage: kernspan diff BASELINE CANDIDATE [OPTION]...\n"
    "\n"
    "Prints what changed between two runs, per step and largest first. Each is a trace, in any\n"
    "format, or a summary. One run a side cannot tell a change from noise; 'kernspan gate' can.\n"
    "\n"
    "  --format FORMAT       text, markdown, json, csv or html\n" COMPARING_HELP;

static const struct option flags[] = {COMPARING_OPTIONS, {0}};

static bool compare(Comparing *comparing, char *paths[], int count, Error *error)
{
    if (count != SIDE_COUNT)
        return error_set(error,
                         "diff takes two runs, a baseline and a candidate; see 'kernspan diff --help'");
    return comparing_check_output(comparing, error) &&
           comparing_add_run(comparing, BASELINE, paths[BASELINE], paths[BASELINE], error) &&
           comparing_add_run(comparing, CANDIDATE, paths[CANDIDATE], paths[CANDIDATE], error) &&
           comparing_conclude(comparing, error);
}

static int run(int argc, char **argv)
{
    Comparing comparing;
    comparing_begin(&comparing, false);
    Error error;
    bool ok = true;
    for (int flag; ok && (flag = command_next_option(argc, argv, "o:", flags, &error)) != -1;)
        ok = comparing_parse(&comparing, flag, optarg, &error);
    if (ok && comparing.wants_help)
        fputs(help, stdout);
    else if (ok)
        ok = compare(&comparing, argv + optind, argc - optind, &error);
    return comparing_end(&comparing, ok ? NULL : &error);
}

const Command diff_command = {"diff", "print what changed between two runs", help, run};
