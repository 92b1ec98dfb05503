#include "base/options.h"

#include "base/libraries.h"
#include "internal_launchers.h"
#include "kernspan_run.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* This is below the timeouts after which PyTorch and Megatron end a job that hangs. */
#define DEFAULT_HANG_AFTER_NS UINT64_C(120000000000)

Options options;

static const char *const timing_names[] = {KSPAN_DEVICE_TIMING_NAMES, NULL};
static const char *const stacks_names[] = {KSPAN_STACKS_NAMES, NULL};
static const char *const switch_names[] = {KSPAN_SWITCH_NAMES, NULL};

/* Returns NULL for an empty variable too. It calls the C library's getenv(), because a shell defines its own
 * getenv() and setenv(), which do not work before its main(). */
static const char *variable(const char *name)
{
    const char *value = NEXT(getenv)(name);
    return value && value[0] ? value : NULL;
}

static void set_variable(const char *name, const char *value)
{
    NEXT(setenv)(name, value, 1);
}

static void warn_of_bad_value(const char *name, const char *expected)
{
    if (!options.warning[0])
        snprintf(options.warning, sizeof options.warning, "%s=%.60s was ignored: expected %s.", name,
                 variable(name), expected);
}

static int read_choice(const char *name, const char *const *choices, int fallback, const char *expected)
{
    const char *value = variable(name);
    for (int i = 0; value && choices[i]; i++)
        if (strcasecmp(value, choices[i]) == 0)
            return i;
    if (value)
        warn_of_bad_value(name, expected);
    return fallback;
}

static bool read_switch(const char *name)
{
    return read_choice(name, switch_names, 0, "0 or 1") % 2;
}

static uint64_t read_duration(const char *name)
{
    uint64_t ns = 0;
    if (variable(name) && !kspan_parse_duration(variable(name), &ns))
        warn_of_bad_value(name, "a duration such as 30s or 250ms");
    return ns;
}

static void read_window(void)
{
    options.paused = read_switch(KSPAN_ENV_PAUSED);
    options.delay_ns = read_duration(KSPAN_ENV_DELAY);
    options.duration_ns = read_duration(KSPAN_ENV_DURATION);

    const char *steps = variable(KSPAN_ENV_STEPS);
    options.by_steps = steps && kspan_parse_steps(steps, &options.first_step, &options.last_step);
    if (steps && !options.by_steps)
        warn_of_bad_value(KSPAN_ENV_STEPS, "FIRST:LAST, such as 10:20");

    const char *size = variable(KSPAN_ENV_KEEP_LAST);
    if (size && !kspan_parse_size(size, &options.keep_last_bytes))
        warn_of_bad_value(KSPAN_ENV_KEEP_LAST, "a size such as 64M");
    else if (size && options.keep_last_bytes < KSPAN_LEAST_KEEP_LAST_BYTES)
        options.keep_last_bytes = KSPAN_LEAST_KEEP_LAST_BYTES;

    const char *factor = variable(KSPAN_ENV_KEEP_SLOW);
    if (factor && !(options.keep_last_bytes && kspan_parse_factor(factor, &options.keep_slow_factor)))
        warn_of_bad_value(KSPAN_ENV_KEEP_SLOW, "a factor above 1, together with " KSPAN_ENV_KEEP_LAST);
}

/* Exports the folder as an absolute path, and the run's start time. Every child process then joins the same
 * run, even if it changes its working directory or starts much later. */
static void read_run(void)
{
    const char *output = variable(KSPAN_ENV_OUTPUT) ? variable(KSPAN_ENV_OUTPUT) : KSPAN_DEFAULT_OUTPUT;
    if (output[0] == '/' || !getcwd(options.output, sizeof options.output))
        options.output[0] = '\0';
    size_t length = strlen(options.output);
    snprintf(options.output + length, sizeof options.output - length, "%s%s", length > 1 ? "/" : "", output);
    if (length)
        set_variable(KSPAN_ENV_OUTPUT, options.output);

    const char *start = variable(KSPAN_ENV_RUN_START);
    options.run_start_unix_ns = start ? strtoull(start, NULL, 10) : 0;
    if (!options.run_start_unix_ns) {
        char text[24];
        options.first_process = getpid();
        options.run_start_unix_ns = clock_ns(CLOCK_REALTIME);
        snprintf(text, sizeof text, "%" PRIu64, options.run_start_unix_ns);
        set_variable(KSPAN_ENV_RUN_START, text);
    }
}

/* Points an injection variable at this library. If it names another tool, it is left alone and the result is
 * false. If it names another copy of the recorder, it is replaced, because that copy would have its own
 * state. */
static bool inject(const char *name, const char *own_path)
{
    const char *value = variable(name);
    if (value && !strstr(value, "libkernspan"))
        return false;
    if (own_path && (!value || strcmp(value, own_path) != 0))
        set_variable(name, own_path);
    return true;
}

void options_read(void)
{
    options.timing =
        read_choice(KSPAN_ENV_DEVICE_TIMING, timing_names, TIMING_AUTO, "auto, cupti, events or none");
    options.light = read_switch(KSPAN_ENV_LIGHT);
    options.stacks = read_choice(KSPAN_ENV_STACKS, stacks_names, options.light ? STACKS_OFF : STACKS_AUTO,
                                 "auto, on or off");
    options.quiet = read_switch(KSPAN_ENV_QUIET);
    const char *cupti = variable(KSPAN_ENV_CUPTI);
    options.cupti = cupti ? permanent_text(cupti, strlen(cupti)) : NULL;
    options.hang_after_ns = read_duration(KSPAN_ENV_HANG_AFTER) ?: DEFAULT_HANG_AFTER_NS;
    read_window();
    read_run();

    const char *own_path = own_library_path();
    inject("CUDA_INJECTION64_PATH", own_path);
    options.foreign_nvtx_tool = !inject("NVTX_INJECTION64_PATH", own_path);
}

void options_describe(char *text, size_t size)
{
    snprintf(text, size, "device-timing=%s stacks=%s%s", timing_names[options.timing],
             stacks_names[options.stacks], options.light ? " light" : "");
}

void options_read_rank(int32_t *rank, int32_t *world_size)
{
    KspanRank found = kspan_launcher_rank(NEXT(getenv), false);
    *rank = found.rank;
    *world_size = found.ranks;
}
