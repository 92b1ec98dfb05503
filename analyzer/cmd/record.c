/* `record` runs a command with the recorder preloaded, and packs the traces.
 *
 * Every option is also an environment variable. The recorder reads its options from the environment, so each
 * parser here checks a value and then exports it. */
#include "base/text.h"
#include "cmd/arguments.h"
#include "cmd/record_finish.h"
#include "kernspan_run.h"
#include "recording/environment.h"
#include "recording/folder_faults.h"
#include "recording/live_pack.h"
#include "recording/nesting.h"
#include "recording/pack.h"

#include <errno.h>
#include <unistd.h>

static const char *const timing_names[] = {KSPAN_DEVICE_TIMING_NAMES};
static const char *const stacks_names[] = {KSPAN_STACKS_NAMES};

static bool export_value(const GivenOption *given, const char *value)
{
    setenv(given->option->variable, value, 1);
    return true;
}

/* Exports the value if it is valid. Otherwise, the error says what was expected. */
static bool export_if(bool valid, const GivenOption *given, const char *expected, Error *error)
{
    return valid ? export_value(given, given->text)
                 : error_set(error, "%s takes %s, not '%s'", given->name, expected, given->text);
}

static bool export_switch(const GivenOption *given, Error *error)
{
    static const char *const names[] = {KSPAN_SWITCH_NAMES};
    int index = text_index(given->text, names, COUNT_OF(names));
    return index >= 0 ? export_value(given, names[index % 2])
                      : error_set(error, "%s takes 1 or 0, not '%s'", given->name, given->text);
}

/* For a switch that `record` itself also acts on. */
static bool store_switch(const GivenOption *given, Error *error)
{
    if (!export_switch(given, error))
        return false;
    *(bool *)given->field = text_equal(getenv(given->option->variable), "1");
    return true;
}

static bool export_choice(const GivenOption *given, Error *error)
{
    int index;
    return option_find_choice(given, given->text, &index, error) &&
           export_value(given, given->option->choices[index]);
}

/* The path is made absolute, because the program may change its working directory. */
static bool export_path(const GivenOption *given, Error *error)
{
    char *absolute = realpath(given->text, NULL);
    if (!absolute)
        return error_set(error, "%s: %s: %s", given->name, given->text, strerror(errno));
    export_value(given, absolute);
    free(absolute);
    return true;
}

static bool export_delay(const GivenOption *given, Error *error)
{
    uint64_t ns = 0;
    return export_if(kspan_parse_duration(given->text, &ns), given, "a time such as 30s, 500ms or 5m", error);
}

static bool export_duration(const GivenOption *given, Error *error)
{
    uint64_t ns = 0;
    bool valid = kspan_parse_duration(given->text, &ns) && ns > 0;
    return export_if(valid, given, "a time above 0, such as 30s, 500ms or 5m", error);
}

static bool export_steps(const GivenOption *given, Error *error)
{
    int64_t first, last;
    return export_if(kspan_parse_steps(given->text, &first, &last), given, "FIRST:LAST, such as 10:20",
                     error);
}

static bool export_size(const GivenOption *given, Error *error)
{
    uint64_t bytes = 0;
    bool valid = kspan_parse_size(given->text, &bytes) && bytes >= KSPAN_LEAST_KEEP_LAST_BYTES;
    return export_if(valid, given, "a size from 1M up, such as 256M or 2G", error);
}

static bool export_factor(const GivenOption *given, Error *error)
{
    float factor;
    return export_if(kspan_parse_factor(given->text, &factor), given, "a number above 1, such as 2 or 1.5",
                     error);
}

static bool export_pack_size(const GivenOption *given, Error *error)
{
    uint64_t bytes = 0;
    bool valid =
        kspan_parse_size(given->text, &bytes) && bytes >= KSPAN_PAGE && bytes <= PACK_EVERY_MOST_BYTES;
    return export_if(valid, given, "a size from 4K to 64M", error);
}

/* The folder is exported later, as an absolute path, once it exists. */
static bool store_folder(const GivenOption *given, Error *error)
{
    if (!*given->text || text_equal(given->text, "-"))
        return error_set(error, "%s takes a folder's name", given->name);
    return option_parse_text(given, error);
}

static const Option options[] = {
    {"--output", "TRACE", 'o', OPTION_PARSED(Recording, output, store_folder), .variable = KSPAN_ENV_OUTPUT,
     .completion = COMPLETE_FOLDER, .help = "the folder to write (default " KSPAN_DEFAULT_OUTPUT ")"},
    {"--force", .letter = 'f', OPTION_PARSED(Recording, force, store_switch), .variable = "KERNSPAN_FORCE",
     .help = "replace the traces in the folder, and keep its other files"},
    {"--append", OPTION_PARSED(Recording, append, store_switch), .variable = "KERNSPAN_APPEND",
     .help = "add to the traces in the folder"},
    {"--raw", OPTION_PARSED(Recording, raw, store_switch), .variable = "KERNSPAN_RAW",
     .help = "do not compress the traces"},
    {"--pack-every", "SIZE", .parse = export_pack_size, .variable = PACK_EVERY_VARIABLE,
     .help = "compress a running process's events once they take this much (default 8M)"},
    {"--quiet", .letter = 'q', OPTION_PARSED(Recording, quiet, store_switch), .variable = KSPAN_ENV_QUIET,
     .help = "print nothing unless something is wrong"},

    {.heading = "What to record"},
    {"--device-timing", "HOW", .parse = export_choice, .variable = KSPAN_ENV_DEVICE_TIMING,
     CHOICES(timing_names, COUNT_OF(timing_names)), .completion = COMPLETE_CHOICE,
     .help = "where device times come from: {choices}; the default, auto, uses CUPTI if it can, and "
             "otherwise CUDA events"},
    {"--stacks", "WHEN", .parse = export_choice, .variable = KSPAN_ENV_STACKS,
     CHOICES(stacks_names, COUNT_OF(stacks_names)), .completion = COMPLETE_CHOICE,
     .help = "when to capture call stacks: {choices}; the default, auto, captures them for calls outside any "
             "operator"},
    {"--light", .parse = export_switch, .variable = KSPAN_ENV_LIGHT,
     .help = "only steps and CUDA work: no modules, operators, tensors or stacks"},
    {"--cupti", "PATH", .parse = export_path, .variable = KSPAN_ENV_CUPTI, .completion = COMPLETE_FILE,
     .help = "the CUPTI library to use"},
    {"--hang-after", "TIME", .parse = export_duration, .variable = KSPAN_ENV_HANG_AFTER,
     .help = "record where the GPU is stuck once it has finished nothing for this long (default 2m)"},

    {.heading = "When to record"},
    {"--paused", OPTION_PARSED(Recording, starts_paused, store_switch), .variable = KSPAN_ENV_PAUSED,
     .help = "wait for 'kernspan start' or cudaProfilerStart"},
    {"--delay", "TIME", .parse = export_delay, .variable = KSPAN_ENV_DELAY,
     .help = "start this long after the command does, such as 30s or 5m"},
    {"--duration", "TIME", .parse = export_duration, .variable = KSPAN_ENV_DURATION,
     .help = "stop this long after each start"},
    {"--steps", "FIRST:LAST", .parse = export_steps, .variable = KSPAN_ENV_STEPS,
     .help = "record only these steps, both included"},
    {"--keep-last", "SIZE", .parse = export_size, .variable = KSPAN_ENV_KEEP_LAST,
     .help = "keep only the newest events, up to SIZE for each process, such as 256M"},
    {"--keep-slow", "FACTOR", .parse = export_factor, .variable = KSPAN_ENV_KEEP_SLOW,
     .help = "with --keep-last, also keep the time around each step that takes FACTOR times the recent "
             "median, in up to SIZE more"},
    {0},
};

static bool check_usage(const Recording *recording, Error *error)
{
    if (!recording->command[0])
        return error_set(error, "record needs a command, as in 'kernspan record -- ./app'");
    if (getenv(KSPAN_ENV_KEEP_SLOW) && !getenv(KSPAN_ENV_KEEP_LAST))
        return error_set(error, "--keep-slow needs --keep-last, as in '--keep-last 256M --keep-slow 2'; "
                                "without that, every step is kept");
    return !(recording->force && recording->append) ||
           error_set(error, "--force replaces a trace and --append adds to it; pass one of them");
}

/* Returns 0 if the command ran, and otherwise the status to exit with. */
static int run_command(Recording *recording, const char *recorder, Error *error)
{
    uint64_t run_start_unix_ns = recording->claim.file.run_start_unix_ns;
    if (!environment_prepare(recorder, recording->output, run_start_unix_ns, error))
        return EXIT_RECORD_FAILED;
    for (const Option *option = options; option->name || option->heading; option++)
        if (option->variable)
            nesting_claim_variable(option->variable);
    nesting_tell_outer(recording->outer_claim, getenv(KSPAN_ENV_OUTPUT));
    int status = child_start(&recording->child, recording->command, error);
    if (status != 0)
        return status;
    LivePack *pack = recording->raw || getenv(KSPAN_ENV_KEEP_LAST)
                         ? NULL
                         : live_pack_start(recording->output, run_start_unix_ns);
    child_wait(&recording->child);
    live_pack_stop(pack);
    return 0;
}

static int record_with(Recording *recording, const char *recorder, Error *error)
{
    const char *output = recording->output;
    ClaimMode mode = recording->force ? CLAIM_REPLACE : recording->append ? CLAIM_APPEND : CLAIM_NEW;
    if (!folder_claim(output, mode, &recording->claim, error))
        return EXIT_RECORD_FAILED;
    int watch = folder_watch_removals(output);
    int status = run_command(recording, recorder, error);
    recording->removed_traces = folder_count_removals(watch);
    folder_release(output, &recording->claim, status == 0 && record_finish(recording));
    if (watch >= 0)
        close(watch);
    return status;
}

/* The program is looked up first, so that --force with a mistyped command does not delete the old trace. */
static int record(Recording *recording, Error *error)
{
    int status = EXIT_RECORD_FAILED;
    char *path = program_find(recording->command[0], &status, error);
    char *recorder = path ? environment_find_recorder(error) : NULL;
    if (recorder) {
        recording->program = program_inspect(path);
        recording->starts_paused |= getenv(KSPAN_ENV_DELAY) || getenv(KSPAN_ENV_STEPS);
        status = record_with(recording, recorder, error);
    }
    free(path);
    free(recorder);
    return status;
}

static int run(const Command *command, int argc, char **argv)
{
    Recording recording = {.output = KSPAN_DEFAULT_OUTPUT, .outer_claim = nesting_leave_outer()};
    Arguments arguments;
    Error error;
    bool parsed = arguments_parse(command, argc, argv, &recording, &arguments, &error);
    recording.command = arguments.operands;
    int status = parsed && !arguments.printed_help && check_usage(&recording, &error)
                     ? record(&recording, &error)
                     : EXIT_RECORD_FAILED;
    free(recording.outer_claim);
    if (arguments.printed_help)
        return EXIT_DONE;
    if (status == 0)
        return child_copy_exit(&recording.child);
    command_say("%s", error.text);
    return status;
}

const Command record_command = {
    .name = "record",
    .summary = "run a program and record its CUDA work",
    .usage = "[OPTION]... -- COMMAND...",
    .description =
        "Runs the command and records its CUDA calls, device work and ranges, in one file for each process.",
    .options = options,
    .notes = "Each option is also an environment variable: --device-timing is KERNSPAN_DEVICE_TIMING, and "
             "--light is KERNSPAN_LIGHT=1.\n"
             "The exit status is that of the command. It is 125 if record itself fails, 126 if the command "
             "cannot be run, and 127 if the command is not found.",
    .operand_is_program = true,
    .help_ends_parsing = true,
    .run = run,
};
