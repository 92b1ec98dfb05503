/* The contract between the command and the recorder: the environment variables, and the files in a run's
 * folder.
 *
 * Each process that records anything creates HOST-PID.kspan in the folder, or HOST-PID-N.kspan if that name
 * is taken. It creates the folder if needed, and never replaces a file. It holds flock(LOCK_EX) on its file
 * until it exits or execs, so a file is still being written exactly when flock(LOCK_SH | LOCK_NB) fails with
 * EWOULDBLOCK. Until its header is complete, a file is empty or starts with zeros.
 *
 * The recorder needs only LD_PRELOAD and KERNSPAN_OUTPUT. It sets CUDA's and NVTX's injection variables
 * itself. */
#pragma once

#include "kernspan_units.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define KSPAN_SUFFIX ".kspan"
#define KSPAN_DEFAULT_OUTPUT "run.kspan"

/* A window is an interval of the run that is recorded. */
#define KSPAN_ENV_OUTPUT "KERNSPAN_OUTPUT"               /* the run's folder */
#define KSPAN_ENV_DEVICE_TIMING "KERNSPAN_DEVICE_TIMING" /* one of KSPAN_DEVICE_TIMING_NAMES */
#define KSPAN_ENV_STACKS "KERNSPAN_STACKS"               /* one of KSPAN_STACKS_NAMES */
#define KSPAN_ENV_LIGHT "KERNSPAN_LIGHT"                 /* 1: record only steps and CUDA work */
#define KSPAN_ENV_PAUSED "KERNSPAN_PAUSED"               /* 1: start with the window closed */
#define KSPAN_ENV_DELAY "KERNSPAN_DELAY"                 /* open the window this long after the run starts */
#define KSPAN_ENV_DURATION "KERNSPAN_DURATION"           /* close each window after this long */
#define KSPAN_ENV_STEPS "KERNSPAN_STEPS"                 /* FIRST:LAST: record only these steps */
#define KSPAN_ENV_HANG_AFTER "KERNSPAN_HANG_AFTER"       /* a GPU that finishes nothing for this long hangs */
#define KSPAN_ENV_KEEP_LAST "KERNSPAN_KEEP_LAST"         /* the largest size of each file */
#define KSPAN_ENV_KEEP_SLOW "KERNSPAN_KEEP_SLOW" /* save the steps that take this many times the median */
#define KSPAN_ENV_CUPTI "KERNSPAN_CUPTI"         /* the path of the CUPTI library to use */
#define KSPAN_ENV_QUIET "KERNSPAN_QUIET"         /* 1: write notes to the trace, but not to stderr */

/* When the run started, in nanoseconds since 1970. `record` sets it. Without `record`, the first process that
 * loads the recorder sets it. */
#define KSPAN_ENV_RUN_START "KERNSPAN_RUN_START"

#define KSPAN_DEVICE_TIMING_NAMES "auto", "cupti", "events", "none"
#define KSPAN_STACKS_NAMES "auto", "on", "off"

/* The values of a variable that turns something on or off. Those at odd indexes mean on. */
#define KSPAN_SWITCH_NAMES "0", "1", "false", "true", "no", "yes", "off", "on"

#define KSPAN_LEAST_KEEP_LAST_BYTES (UINT64_C(1) << 20)

/* `start` and `stop` send a request by replacing this file in the folder, atomically. Each process reads it
 * several times a second, and once before it records anything. To acknowledge a request, the process copies
 * `serial` to its KspanFile.request_done: after it has opened its window, or after it has closed the window
 * and written the window's device events. A request that is older than the run is ignored, and the file need
 * not exist. */
#define KSPAN_CONTROL_NAME ".control"
#define KSPAN_CONTROL_MAGIC "KSPNCTRL"

typedef struct {
    char magic[8];
    uint64_t serial; /* the time of the request in nanoseconds since 1970; always above the previous serial */
    uint32_t open;
    uint32_t reserved;
} KspanControl;

/* With --keep-slow, a process that has a slow step appends a KspanSaved to this file in the folder, with
 * times since 1970. The other processes read it several times a second, and save the same stretch. */
#define KSPAN_SLOW_STEPS_NAME ".slow-steps"

/* Parses the value of --keep-slow: a number above 1, such as "2", "1.5" or "3x". */
static inline bool kspan_parse_factor(const char *text, float *factor)
{
    static const KspanUnit units[] = {{"", 1000}, {"x", 1000}, {NULL, 0}};
    uint64_t thousandths = 0;
    if (!kspan_parse_scaled(text, units, &thousandths) || thousandths <= 1000)
        return false;
    *factor = (float)thousandths / 1000;
    return true;
}

typedef enum {
    KSPAN_STEPS_VALID,
    KSPAN_STEPS_CLAMPED, /* a number was too large, and became INT64_MAX */
    KSPAN_STEPS_REVERSED,
    KSPAN_STEPS_MALFORMED
} KspanStepsResult;

/* Parses the value of every verb's --steps: "FIRST:LAST" (both included), "FIRST:", ":LAST", or one number.
 */
static inline KspanStepsResult kspan_read_steps(const char *text, int64_t *first, int64_t *last)
{
    const char *rest = text;
    *first = 0;
    bool fits = kspan_read_digits(&rest, first);
    *last = *first;
    if (*rest == ':') {
        rest++;
        *last = INT64_MAX;
        fits = kspan_read_digits(&rest, last) && fits;
    }
    if (rest == text || *rest)
        return KSPAN_STEPS_MALFORMED;
    return *first > *last ? KSPAN_STEPS_REVERSED : fits ? KSPAN_STEPS_VALID : KSPAN_STEPS_CLAMPED;
}

/* Parses the steps to record. Unlike `report` and `export`, recording accepts a number that is too large. */
static inline bool kspan_parse_steps(const char *text, int64_t *first, int64_t *last)
{
    KspanStepsResult result = kspan_read_steps(text, first, last);
    return result == KSPAN_STEPS_VALID || result == KSPAN_STEPS_CLAMPED;
}
