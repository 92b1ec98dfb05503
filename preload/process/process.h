/* The recorder's life in one process: it is prepared on loading, starts at the first thing worth recording,
 * starts afresh in a forked child, and marks its file when the process ends. */
#pragma once

#include "base/system.h"
#include "kernspan_format.h"

/* Reads the options. Any way in may be taken before the recorder's constructor has run. */
void process_prepare(void);

/* Makes the trace file and the helper thread, the first time. */
void process_start(void);

extern bool process_called_cuda;
void process_first_cuda_call(void);

/* Writes what the device still holds, and marks the file. It is safe in a signal handler and after vfork. */
void process_end(KspanState state, int exit_status);

/* Takes back the mark, after an exec that failed. */
void process_go_on(void);
