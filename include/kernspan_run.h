/* The contract between the command and the recorder: the environment, and the files of a run's folder.
 *
 * Each process that records anything makes HOST-PID.kspan in the folder, or HOST-PID-N.kspan if that is
 * taken. It makes the folder too if need be, and replaces nothing. It holds flock(LOCK_EX) on its file until
 * it ends or execs, so a file is still being written exactly when flock(LOCK_SH | LOCK_NB) fails with
 * EWOULDBLOCK. Until its header is whole, a file is empty or starts with zeros.
 *
 * LD_PRELOAD and KERNSPAN_OUTPUT are all that the recorder needs: it sets CUDA's and NVTX's injection
 * variables itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define KSPAN_SUFFIX ".kspan"
#define KSPAN_DEFAULT_OUTPUT "run.kspan"

#define KSPAN_ENV_OUTPUT "KERNSPAN_OUTPUT"               /* the folder */
#define KSPAN_ENV_DEVICE_TIMING "KERNSPAN_DEVICE_TIMING" /* auto, cupti, events or none */
#define KSPAN_ENV_STACKS "KERNSPAN_STACKS"               /* auto, on or off */
#define KSPAN_ENV_LIGHT "KERNSPAN_LIGHT"                 /* 1: stacks are off unless asked for */
#define KSPAN_ENV_PAUSED "KERNSPAN_PAUSED"               /* 1: start with the window closed */
#define KSPAN_ENV_DELAY "KERNSPAN_DELAY"                 /* a duration from the run's start to the window's */
#define KSPAN_ENV_DURATION "KERNSPAN_DURATION"           /* a duration after which each window closes */
#define KSPAN_ENV_STEPS "KERNSPAN_STEPS"                 /* FIRST:LAST: the window is these steps */
#define KSPAN_ENV_KEEP_LAST "KERNSPAN_KEEP_LAST"         /* a size: each file's limit */
#define KSPAN_ENV_CUPTI "KERNSPAN_CUPTI"                 /* the path of the CUPTI library to use */
#define KSPAN_ENV_QUIET "KERNSPAN_QUIET" /* 1: notes go to the trace alone, not to stderr too */

/* The run's start, in nanoseconds since 1970. `record` sets it; else the first process to load the recorder.
 */
#define KSPAN_ENV_RUN_START "KERNSPAN_RUN_START"

/* The variables in which launchers give a rank and the number of ranks. The innermost launcher comes first:
 * torchrun often runs under srun. */
#define KSPAN_LAUNCHERS                                                                                      \
    {"RANK", "WORLD_SIZE"}, {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},                                \
        {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"}, {"PMI_RANK", "PMI_SIZE"},                            \
        {"SLURM_PROCID", "SLURM_NTASKS"},                                                                    \
    {                                                                                                        \
        "PMIX_RANK", "PMIX_SIZE"                                                                             \
    }

/* `start` and `stop` write this file in the folder, whole and by rename. Each process looks at it several
 * times a second, and once before it records anything. When it has opened its window, or closed it and
 * written the window's device events, it copies `serial` to its KspanFile.request_done. A request made before
 * the run's start is ignored, and the file need not exist. */
#define KSPAN_CONTROL_NAME ".control"
#define KSPAN_CONTROL_MAGIC "KSPNCTRL"

typedef struct {
    char magic[8];
    uint64_t serial; /* the time of the request in nanoseconds since 1970, and above the last one */
    uint32_t open;
    uint32_t reserved;
} KspanControl;

#define KSPAN_LEAST_KEEP_LAST_BYTES (UINT64_C(1) << 20)

typedef struct {
    const char *suffix;
    uint64_t scale;
} KspanUnit;

/* A decimal number and one of `units`, which end with a NULL suffix. It does not depend on the locale. */
static inline bool kspan_parse_scaled(const char *text, const KspanUnit *units, uint64_t *value)
{
    double digits = 0, divisor = 1;
    bool fraction = false, any = false;
    for (; (*text >= '0' && *text <= '9') || (*text == '.' && !fraction); text++) {
        if (*text == '.') {
            fraction = true;
            continue;
        }
        digits = digits * 10 + (*text - '0');
        divisor *= fraction ? 10 : 1;
        any = true;
    }
    for (; any && units->suffix; units++) {
        double scaled = digits * (double)units->scale / divisor;
        if (strcasecmp(text, units->suffix) == 0 && scaled < 0x1p62) {
            *value = (uint64_t)scaled;
            return true;
        }
    }
    return false;
}

/* "30" and "30s" are seconds; also "250ms", "1.5m", "2h". */
static inline bool kspan_parse_duration(const char *text, uint64_t *ns)
{
    static const KspanUnit units[] = {{"", 1000000000},   {"s", 1000000000},    {"ms", 1000000},
                                      {"m", 60000000000}, {"h", 3600000000000}, {NULL, 0}};
    return kspan_parse_scaled(text, units, ns);
}

/* Bytes, or "64M", "64MB", "64MiB", "1.5G": all are powers of 1024. */
static inline bool kspan_parse_size(const char *text, uint64_t *bytes)
{
    static const KspanUnit units[] = {{"", 1},         {"K", 1 << 10},   {"KB", 1 << 10},  {"KiB", 1 << 10},
                                      {"M", 1 << 20},  {"MB", 1 << 20},  {"MiB", 1 << 20}, {"G", 1 << 30},
                                      {"GB", 1 << 30}, {"GiB", 1 << 30}, {NULL, 0}};
    return kspan_parse_scaled(text, units, bytes);
}

/* "FIRST:LAST", both included; "FIRST:", ":LAST", or one step's number. */
static inline bool kspan_parse_steps(const char *text, int64_t *first, int64_t *last)
{
    size_t length = strspn(text, "0123456789");
    *first = length ? strtoll(text, NULL, 10) : 0;
    *last = *first;
    if (text[length] != ':')
        return length && !text[length];
    text += length + 1;
    length = strspn(text, "0123456789");
    *last = length ? strtoll(text, NULL, 10) : INT64_MAX;
    return !text[length] && *first <= *last;
}
