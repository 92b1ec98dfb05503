/* `doctor`: says whether this machine can record, and how a given program will be. */
#include "base/text.h"
#include "cmd/command.h"
#include "kernspan_run.h"
#include "recording/checks.h"
#include "recording/probe.h"
#include "recording/program.h"

#include <stdio.h>

extern const Command doctor_command;

/* Returns whether all passed. */
static bool print_checks(const Checks *checks)
{
    static const char *const verdicts[] = {
        [CHECK_OK] = "ok", [CHECK_WARNING] = "warning", [CHECK_FAILED] = "FAILED"};
    bool passed = true;
    ARRAY_FOR_EACH (check, checks) {
        char *finding = text_visible(check->finding);
        printf("%-8s %-12s %s\n", verdicts[check->verdict], check->subject, finding);
        if (check->remedy)
            printf("%-8s %-12s fix: %s\n", "", "", check->remedy);
        free(finding);
        passed &= check->verdict != CHECK_FAILED;
    }
    return passed;
}

static int run(int argc, char **argv)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"strict", no_argument, NULL, 's'}, {0}};
    if (argc == 2 && strcmp(argv[1], PROBE_ARGUMENT) == 0)
        return probe_main();
    const char *folder = getenv(KSPAN_ENV_OUTPUT);
    bool strict = false;
    Error error;
    for (int option; (option = command_next_option(argc, argv, "+o:", options, &error)) != -1;) {
        if (option == '?')
            return command_fail("%s", error.text);
        if (option == 'h') {
            fputs(doctor_command.help, stdout);
            return EXIT_DONE;
        }
        folder = option == 'o' ? optarg : folder;
        strict |= option == 's';
    }
    int unused;
    char *program = optind < argc ? program_find(argv[optind], &unused, &error) : NULL;
    if (optind < argc && !program)
        return command_fail("%s", error.text);
    Checks checks = checks_run(folder && *folder ? folder : KSPAN_DEFAULT_OUTPUT, program);
    bool passed = print_checks(&checks);
    checks_free(&checks);
    free(program);
    return passed || !strict ? EXIT_DONE : EXIT_GATE_FAILED;
}

const Command doctor_command = {
    "doctor", "check that this machine can record, and say how to mend it",
    "usage: kernspan doctor [-o TRACE] [--strict] [PROGRAM]\n\n"
    "Checks the driver, the runtime, CUPTI, permissions and the disk, with a trial recording of a little "
    "work on\n"
    "the first device. Given a program, it also says how that will be recorded; it does not run it.\n\n"
    "  -o, --output TRACE  the folder that you mean to record into (default " KSPAN_DEFAULT_OUTPUT ")\n"
    "  --strict            exit with status 1 if a check fails\n",
    run};
