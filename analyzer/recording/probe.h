/* A trial recording: a process of its own does a little CUDA work under the recorder, so that what `doctor`
 * says was seen and not guessed, and a driver that crashes or hangs takes only that process with it. */
#pragma once

#include "model/trace.h"

#include <limits.h>

/* `kernspan doctor` with this as its only argument is the probe's process. */
#define PROBE_ARGUMENT "--run-probe"

/* How far the process got. */
typedef enum {
    PROBE_NOT_STARTED,
    PROBE_STARTED,
    PROBE_DRIVER_LOADED,
    PROBE_DRIVER_STARTED,
    PROBE_WORK_DONE
} ProbeStage;

/* Versions are CUDA's: 13000 for 13.0; 0 where there is none. */
typedef struct {
    ProbeStage stage;
    char failure[256]; /* why it got no further, if it knows */
    int driver_version, runtime_version, devices;
    char device_name[256], runtime_path[PATH_MAX], cupti_path[PATH_MAX];
    bool has_unwinder;
} ProbeFacts;

typedef struct {
    ProbeFacts facts;
    int signal;   /* that ended the process, or 0 */
    Trace *trace; /* what was recorded of it, or NULL; the caller frees it */
} Probe;

/* `recorder` may be NULL, and then nothing is recorded. */
Probe probe_run(const char *recorder);

/* The body of the probe's process. Returns its exit status. */
int probe_main(void);
