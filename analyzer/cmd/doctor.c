/* `doctor` says whether this machine can record, and how a given program will be recorded. */
#include "base/text.h"
#include "cmd/arguments.h"
#include "kernspan_run.h"
#include "recording/doctor_checks.h"
#include "recording/probe.h"
#include "recording/program.h"

#include <stdio.h>

typedef struct {
    const char *output;
    bool strict;
} Doctor;

static const Option options[] = {
    {"--output", "TRACE", 'o', OPTION_TEXT(Doctor, output), .variable = KSPAN_ENV_OUTPUT,
     .completion = COMPLETE_FOLDER,
     .help = "the folder that you plan to record into (default " KSPAN_DEFAULT_OUTPUT ")"},
    {"--strict", OPTION_FLAG(Doctor, strict), .help = "exit with status 1 if a check fails"},
    {0},
};

/* Returns false if any check failed. */
static bool print_checks(const DoctorChecks *checks)
{
    static const char *const verdicts[] = {
        [DOCTOR_OK] = "ok", [DOCTOR_WARNING] = "warning", [DOCTOR_FAILED] = "FAILED"};
    bool passed = true;
    ARRAY_FOR_EACH (check, checks) {
        char *finding = text_visible(check->finding);
        printf("%-8s %-12s %s\n", verdicts[check->verdict], check->subject, finding);
        if (check->fix)
            printf("%-8s %-12s fix: %s\n", "", "", check->fix);
        free(finding);
        passed &= check->verdict != DOCTOR_FAILED;
    }
    return passed;
}

static int examine(const Doctor *doctor, const char *program_name)
{
    int unused;
    Error error;
    char *program = program_name ? program_find(program_name, &unused, &error) : NULL;
    if (program_name && !program)
        return command_fail("%s", error.text);
    DoctorChecks checks = doctor_checks_run(*doctor->output ? doctor->output : KSPAN_DEFAULT_OUTPUT, program);
    bool passed = print_checks(&checks);
    doctor_checks_free(&checks);
    free(program);
    return passed || !doctor->strict ? EXIT_DONE : EXIT_GATE_FAILED;
}

static int run(const Command *command, int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], PROBE_ARGUMENT) == 0)
        return probe_main();
    Doctor doctor = {.output = ""};
    Arguments arguments;
    Error error;
    if (!arguments_parse(command, argc, argv, &doctor, &arguments, &error))
        return command_fail("%s", error.text);
    return arguments.printed_help ? EXIT_DONE : examine(&doctor, arguments.operands[0]);
}

const Command doctor_command = {
    .name = "doctor",
    .summary = "check that this machine can record, and say how to fix it",
    .usage = "[-o TRACE] [--strict] [PROGRAM]",
    .description = "Checks the driver, the runtime, CUPTI, permissions and the disk, by recording a "
                   "little work on the first device. If you name a PROGRAM, doctor also says how it will be "
                   "recorded, without running it.",
    .options = options,
    .operand_is_program = true,
    .help_ends_parsing = true,
    .run = run,
};
