/* The steps that relate a process's host events to its device events, once both have their names. */
#pragma once

#include "import/rocm/process.h"

/* A call of roctxProfilerPause() or roctxProfilerResume(). */
typedef struct {
    int64_t time_ns;
    bool pauses;
} RocmSwitch;

typedef ARRAY(RocmSwitch) RocmSwitches;

/* Device work has the correlation id of the innermost traced call, which with --hsa-trace may be a call that
 * HIP made to HSA. This gives such work the id of the HIP call around that call. */
void rocm_link_past_hsa(RocmProcess *process);

/* Sets the trace's pauses. Work that was launched before a pause is still recorded, so the pause begins when
 * that work ends. */
void rocm_add_pauses(Trace *trace, RocmSwitches *switches);
