#include "device/settings.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static Settings settings;

void sim_misuse(const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "simulated device: misuse: %s\n", message);
    _exit(SIM_MISUSE_STATUS);
}

int sim_not_simulated(const char *function, int error)
{
    dprintf(STDERR_FILENO, "simulated device: %s is not simulated\n", function);
    return error;
}

void *sim_new(uint64_t bytes)
{
    void *memory = calloc(1, bytes ? bytes : 1);
    if (!memory)
        abort();
    return memory;
}

int64_t sim_parse_ns(const char **text)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}};
    char *rest;
    double value = strtod(*text, &rest);
    for (size_t i = 0; rest != *text && i < sizeof units / sizeof *units; i++) {
        size_t length = strlen(units[i].name);
        if (strncmp(rest, units[i].name, length) == 0) {
            *text = rest + length;
            return (int64_t)(value * units[i].ns + (value < 0 ? -0.5 : 0.5));
        }
    }
    sim_misuse("'%s' is not a time; expected one such as 250us", *text);
}

static int64_t time_setting(const char *name, int64_t fallback)
{
    const char *text = getenv(name);
    return text && *text ? sim_parse_ns(&text) : fallback;
}

static double number_setting(const char *name, double fallback, double maximum)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return fallback;
    char *rest;
    double value = strtod(text, &rest);
    if (*rest || !(value >= 0 && value <= maximum))
        sim_misuse("%s must be a number from 0 to %g, not '%s'", name, maximum, text);
    return value;
}

static const char *text_setting(const char *name)
{
    const char *text = getenv(name);
    return text && *text ? strdup(text) : NULL;
}

static unsigned quirk_named(const char *name, size_t length)
{
    static const char *const names[] = {"late",    "unordered", "dropped",        "untimed",    "large",
                                        "wrap",    "busy",      "refused",        "silent",     "launch-id",
                                        "invalid", "fatal",     "fragile-switch", "slow-start", "no-unified"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strlen(names[i]) == length && strncmp(names[i], name, length) == 0)
            return 1U << i;
    sim_misuse("SIM_QUIRKS: unknown quirk '%.*s'", (int)length, name);
}

static void read_settings(void)
{
    settings = (Settings){
        .devices = (int)number_setting("SIM_DEVICES", 1, SIM_MAX_DEVICES),
        .driver_version = (int)number_setting("SIM_DRIVER_VERSION", 13000, 99999),
        .memory_bytes = (int64_t)number_setting("SIM_MEMORY_MIB", 80 << 10, 1 << 30) << 20,
        .latency_ns = time_setting("SIM_LATENCY", 4000),
        .launch_cost_ns = time_setting("SIM_LAUNCH_COST", 0),
        .skew_ns = time_setting("SIM_SKEW", 0),
        .kernels_fault = number_setting("SIM_FAULTS", 0, 1) > 0,
        .noise = number_setting("SIM_NOISE", 0, 1),
        .seed = (uint64_t)number_setting("SIM_SEED", 1, 1e15),
        .log_folder = text_setting("SIM_LOG"),
        .iterator_library = text_setting("SIM_ITERATOR"),
    };
    for (const char *name = getenv("SIM_QUIRKS"); name && *name;) {
        size_t length = strcspn(name, ",");
        settings.quirks |= quirk_named(name, length);
        name += length + (name[length] == ',');
    }
}

const Settings *sim_settings(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_settings);
    return &settings;
}

bool sim_quirk(Quirk quirk)
{
    return sim_settings()->quirks & quirk;
}

uint64_t sim_random(uint64_t index)
{
    uint64_t mixed = (sim_settings()->seed << 32) + index;
    for (int round = 0; round < 3; round++)
        mixed = (mixed ^ (mixed >> 29)) * 0x9e3779b97f4a7c15U + 1;
    return mixed ^ (mixed >> 32);
}
