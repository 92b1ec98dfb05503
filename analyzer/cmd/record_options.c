#include "cmd/record_options.h"

#include "cmd/command.h"
#include "kernspan_run.h"

#include <errno.h>
#include <limits.h>

#define ENV_FORCE "KERNSPAN_FORCE"
#define ENV_APPEND "KERNSPAN_APPEND"
#define ENV_RAW "KERNSPAN_RAW"

const char record_options_help[] =
    "usage: kernspan record [OPTION]... -- COMMAND...\n\n"
    "Runs the command and records its CUDA calls, device work and ranges, one file for each process.\n\n"
    "  -o, --output TRACE    the folder to write (default " KSPAN_DEFAULT_OUTPUT ")\n"
    "  -f, --force           replace the traces in it; other files are kept\n"
    "  --append              add to the traces in it\n"
    "  --raw                 do not pack the files at the end\n"
    "  -q, --quiet           say nothing unless something is wrong\n\n"
    "What to record:\n"
    "  --device-timing HOW   auto (default), cupti, events or none\n"
    "  --stacks WHEN         auto (default: where no operator encloses a call), on or off\n"
    "  --light               steps and CUDA work only: no modules, operators, tensors or stacks\n"
    "  --cupti PATH          the CUPTI library to use\n\n"
    "When to record:\n"
    "  --paused              not until `kernspan start` or cudaProfilerStart\n"
    "  --delay TIME          from this long after the start, such as 30s or 5m\n"
    "  --duration TIME       for this long, each time that recording starts\n"
    "  --steps FIRST:LAST    only these steps\n"
    "  --keep-last SIZE      always, but keep only the newest events, such as 256M a process\n\n"
    "Each option is also a variable: --device-timing is KERNSPAN_DEVICE_TIMING, and --light is "
    "KERNSPAN_LIGHT=1.\n"
    "The exit status is the command's; or 125 if record itself fails, 126 if the command cannot be run, and "
    "127\n"
    "if it is not found.\n";

/* Checks a value, and may give it in the spelling that the recorder reads. `name` is for the error. */
typedef bool Check(const char *name, const char **value, Error *error);

static bool check_choice(const char *name, const char **value, const char *const choices[], int count,
                         Error *error)
{
    int index;
    if (!command_parse_choice(name, *value, choices, count, &index, error))
        return false;
    *value = choices[index];
    return true;
}

static bool check_switch(const char *name, const char **value, Error *error)
{
    static const char *const choices[] = {"1", "0", "true", "false", "yes", "no", "on", "off"};
    int index;
    if (!command_parse_choice(name, *value, choices, COUNT_OF(choices), &index, error))
        return error_set(error, "%s takes 1 or 0, not '%s'", name, *value);
    *value = choices[index % 2];
    return true;
}

static bool check_timing(const char *name, const char **value, Error *error)
{
    static const char *const choices[] = {"auto", "cupti", "events", "none"};
    return check_choice(name, value, choices, COUNT_OF(choices), error);
}

static bool check_stacks(const char *name, const char **value, Error *error)
{
    static const char *const choices[] = {"auto", "on", "off"};
    return check_choice(name, value, choices, COUNT_OF(choices), error);
}

static bool check_folder(const char *name, const char **value, Error *error)
{
    return (**value && strcmp(*value, "-") != 0) || error_set(error, "%s takes a folder's name", name);
}

/* Absolute, since the program may change its folder. */
static bool check_library(const char *name, const char **value, Error *error)
{
    static char absolute[PATH_MAX];
    if (!realpath(*value, absolute))
        return error_set(error, "%s: %s: %s", name, *value, strerror(errno));
    *value = absolute;
    return true;
}

static bool check_delay(const char *name, const char **value, Error *error)
{
    uint64_t ns;
    return kspan_parse_duration(*value, &ns) ||
           error_set(error, "%s takes a time such as 30s, 500ms or 5m, not '%s'", name, *value);
}

static bool check_duration(const char *name, const char **value, Error *error)
{
    uint64_t ns;
    return (kspan_parse_duration(*value, &ns) && ns > 0) ||
           error_set(error, "%s takes a time above 0, such as 30s, 500ms or 5m, not '%s'", name, *value);
}

static bool check_steps(const char *name, const char **value, Error *error)
{
    int64_t first, last;
    return kspan_parse_steps(*value, &first, &last) ||
           error_set(error, "%s takes FIRST:LAST, such as 10:20, not '%s'", name, *value);
}

static bool check_size(const char *name, const char **value, Error *error)
{
    uint64_t bytes;
    return (kspan_parse_size(*value, &bytes) && bytes >= KSPAN_LEAST_KEEP_LAST_BYTES) ||
           error_set(error, "%s takes a size from 1M up, such as 256M or 2G, not '%s'", name, *value);
}

static const struct {
    const char *flag, *variable;
    Check *check;
    char letter;
} settings[] = {
    {"--output", KSPAN_ENV_OUTPUT, check_folder, 'o'},
    {"--force", ENV_FORCE, check_switch, 'f'},
    {"--append", ENV_APPEND, check_switch, 0},
    {"--raw", ENV_RAW, check_switch, 0},
    {"--quiet", KSPAN_ENV_QUIET, check_switch, 'q'},
    {"--device-timing", KSPAN_ENV_DEVICE_TIMING, check_timing, 0},
    {"--stacks", KSPAN_ENV_STACKS, check_stacks, 0},
    {"--light", KSPAN_ENV_LIGHT, check_switch, 0},
    {"--cupti", KSPAN_ENV_CUPTI, check_library, 0},
    {"--paused", KSPAN_ENV_PAUSED, check_switch, 0},
    {"--delay", KSPAN_ENV_DELAY, check_delay, 0},
    {"--duration", KSPAN_ENV_DURATION, check_duration, 0},
    {"--steps", KSPAN_ENV_STEPS, check_steps, 0},
    {"--keep-last", KSPAN_ENV_KEEP_LAST, check_size, 0},
};

enum {
    SETTINGS = COUNT_OF(settings),
    FIRST_WITHOUT_LETTER = 256
};

static bool read_flags(int argc, char **argv, const char *values[], bool *help, Error *error)
{
    struct option known[SETTINGS + 1] = {0};
    for (int i = 0; i < SETTINGS; i++)
        known[i] = (struct option){settings[i].flag + strlen("--"),
                                   settings[i].check == check_switch ? no_argument : required_argument, NULL,
                                   settings[i].letter ? settings[i].letter : FIRST_WITHOUT_LETTER + i};
    for (int option; (option = command_next_option(argc, argv, "+o:fq", known, error)) != -1;) {
        *help = option == 'h';
        if (option == '?' || *help)
            return *help;
        for (int i = 0; i < SETTINGS; i++)
            if (known[i].val == option)
                values[i] = known[i].has_arg ? optarg : "1";
    }
    return optind < argc || error_set(error, "record needs a command, as in 'kernspan record -- ./app'");
}

static bool is_on(const char *variable)
{
    const char *value = getenv(variable);
    return value && strcmp(value, "1") == 0;
}

bool record_options_parse(int argc, char **argv, RecordOptions *options, Error *error)
{
    const char *values[SETTINGS] = {0};
    *options = (RecordOptions){.output = KSPAN_DEFAULT_OUTPUT};
    if (!read_flags(argc, argv, values, &options->help, error) || options->help)
        return options->help;
    for (int i = 0; i < SETTINGS; i++) {
        const char *value = values[i] ? values[i] : getenv(settings[i].variable);
        if (!values[i] && (!value || !*value)) {
            unsetenv(settings[i].variable);
            continue;
        }
        if (!settings[i].check(values[i] ? settings[i].flag : settings[i].variable, &value, error))
            return false;
        if (settings[i].check == check_folder)
            options->output = value;
        else
            setenv(settings[i].variable, value, 1);
    }
    if (is_on(ENV_FORCE) && is_on(ENV_APPEND))
        return error_set(error, "--force replaces a trace and --append adds to it; pass one of them");
    options->mode = is_on(ENV_FORCE) ? CLAIM_REPLACE : is_on(ENV_APPEND) ? CLAIM_APPEND : CLAIM_NEW;
    options->raw = is_on(ENV_RAW);
    options->quiet = is_on(KSPAN_ENV_QUIET);
    options->starts_closed = is_on(KSPAN_ENV_PAUSED) || getenv(KSPAN_ENV_DELAY) || getenv(KSPAN_ENV_STEPS);
    return true;
}
