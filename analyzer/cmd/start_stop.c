/* `start` and `stop` open and close the recording window of a running program. */
#include "base/text.h"
#include "cmd/arguments.h"
#include "kernspan_run.h"
#include "recording/folder.h"
#include "recording/window_request.h"

#define DEFAULT_TIMEOUT_NS (UINT64_C(30) * 1000000000)

typedef struct {
    uint64_t timeout_ns;
} WindowSettings;

static bool parse_duration(const GivenOption *given, Error *error)
{
    return kspan_parse_duration(given->text, given->field) ||
           error_set(error, "%s takes a time such as 30s or 500ms, not '%s'", given->name, given->text);
}

static const Option options[] = {
    {"--timeout", "TIME", OPTION_PARSED(WindowSettings, timeout_ns, parse_duration),
     .help = "how long to wait for the processes to answer (default 30s; 0 does not wait)"},
    {0},
};

static void print_result(const char *folder, bool open, size_t processes)
{
    char *word = text_shell_word(folder);
    const char *plural = processes == 1 ? "" : "es";
    if (processes == 0)
        command_say("no process has answered yet; each will %s when it sees the request",
                    open ? "start" : "stop");
    else if (open)
        command_say("recording %zu process%s; next: kernspan stop %s", processes, plural, word);
    else
        command_say("stopped recording %zu process%s; next: kernspan report %s", processes, plural, word);
    free(word);
}

static int request(const Command *command, int argc, char **argv, bool open)
{
    WindowSettings settings = {DEFAULT_TIMEOUT_NS};
    Arguments arguments;
    Error error;
    if (!arguments_parse(command, argc, argv, &settings, &arguments, &error))
        return command_fail("%s", error.text);
    if (arguments.printed_help)
        return EXIT_DONE;
    if (arguments.operand_count > 1)
        return command_fail("%s takes one trace folder", command->name);
    const char *folder = folder_or_default(arguments.operands[0]);
    size_t processes;
    if (!window_request(folder, open, settings.timeout_ns, &processes, &error))
        return command_fail("%s", error.text);
    print_result(folder, open, processes);
    return EXIT_DONE;
}

static int run_start(const Command *command, int argc, char **argv)
{
    return request(command, argc, argv, true);
}

static int run_stop(const Command *command, int argc, char **argv)
{
    return request(command, argc, argv, false);
}

static const char usage[] = "[--timeout TIME] [TRACE]";
static const char notes[] =
    "TRACE is the folder that 'kernspan record' is writing (default " KSPAN_DEFAULT_OUTPUT ").";

const Command start_command = {
    .name = "start",
    .summary = "start recording a program that is running under 'record'",
    .usage = usage,
    .description = "Starts recording in every process of a run, such as one that 'record --paused' started.",
    .options = options,
    .notes = notes,
    .help_ends_parsing = true,
    .run = run_start,
};

const Command stop_command = {
    .name = "stop",
    .summary = "stop recording a program, and leave it running",
    .usage = usage,
    .description = "Stops recording in every process of a run. The trace is then complete, and the program "
                   "keeps running.",
    .options = options,
    .notes = notes,
    .help_ends_parsing = true,
    .run = run_stop,
};
