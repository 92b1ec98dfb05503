/* The trial recording of `doctor`. A separate process, the probe, does a little CUDA work under the recorder.
 * So `doctor` reports what really happened, and a driver that crashes or hangs takes down only the probe. */
#pragma once

#include "model/trace.h"

#include <limits.h>

/* The probe is `kernspan doctor` with this as its only argument. */
#define PROBE_ARGUMENT "--run-probe"

/* How far the process got. */
typedef enum {
    PROBE_NOT_STARTED,
    PROBE_STARTED,
    PROBE_DRIVER_LOADED,
    PROBE_DRIVER_STARTED,
    PROBE_WORK_DONE
} ProbeStage;

/* Versions are in CUDA's encoding, such as 13000 for 13.0. They are 0 if unknown. */
typedef struct {
    ProbeStage stage;
    char failure[256]; /* why the probe stopped, or empty */
    int driver_version, runtime_version, devices;
    char device_name[256], runtime_path[PATH_MAX], cupti_path[PATH_MAX];
    bool has_unwinder;
} ProbeFacts;

typedef struct {
    ProbeFacts facts;
    int signal;   /* the signal that killed the probe, or 0 */
    Trace *trace; /* the probe's trace, or NULL; the caller frees it */
} Probe;

/* `recorder` may be NULL, and then nothing is recorded. */
Probe probe_run(const char *recorder);

/* The body of the probe's process. Returns its exit status. */
int probe_main(void);
