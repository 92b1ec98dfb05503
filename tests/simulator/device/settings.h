/* The settings of the simulated device, read once from the SIM_ variables that docs/testing.md describes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SIM_MAX_DEVICES 16
#define SIM_DEVICE_NAME "Simulated device"
#define SIM_MISUSE_STATUS 70

/* Inconvenient behaviours that the documentation allows the real CUPTI to have. */
typedef enum {
    QUIRK_LATE = 1 << 0,
    QUIRK_UNORDERED = 1 << 1,
    QUIRK_DROPPED = 1 << 2,
    QUIRK_UNTIMED = 1 << 3,
    QUIRK_LARGE = 1 << 4,
    QUIRK_WRAP = 1 << 5,
    QUIRK_BUSY = 1 << 6,
    QUIRK_REFUSED = 1 << 7,
    QUIRK_SILENT = 1 << 8,
    QUIRK_LAUNCH_ID = 1 << 9,
    QUIRK_INVALID = 1 << 10,
    QUIRK_FATAL = 1 << 11,
    QUIRK_FRAGILE_SWITCH = 1 << 12,
    QUIRK_SLOW_START = 1 << 13,
    QUIRK_NO_UNIFIED = 1 << 14,
} Quirk;

typedef struct {
    int devices;
    int driver_version;
    int64_t memory_bytes;
    int64_t latency_ns;     /* from a call to the start of its work on an idle stream */
    int64_t launch_cost_ns; /* host time that a call spends to queue work */
    int64_t skew_ns;        /* an offset added to the device times that CUPTI reports */
    bool kernels_fault;     /* on all managed memory that was not prefetched since the previous kernel */
    double noise;
    uint64_t seed;
    unsigned quirks;
    const char *log_folder;
    const char *iterator_library; /* NVIDIA's CUPTI, if its record iterator is to read the buffers */
} Settings;

const Settings *sim_settings(void);
bool sim_quirk(Quirk quirk);

/* Parses a time such as 250us or -1.5ms, and advances `text` past it. */
int64_t sim_parse_ns(const char **text);

/* Returns a pseudo-random number that depends only on the seed and `index`. */
uint64_t sim_random(uint64_t index);

/* Ends the process, because it did something that the real libraries forbid, or a setting is invalid. */
_Noreturn void sim_misuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints to standard error that this function is not simulated, and returns `error`. */
int sim_not_simulated(const char *function, int error);

/* Returns zeroed memory, and aborts if there is none. */
void *sim_new(uint64_t bytes) __attribute__((returns_nonnull));
