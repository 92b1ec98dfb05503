/* The recorder's life in one process: it is prepared on loading, starts at the first thing worth recording,
 * starts afresh in a forked child, and marks its file when the process ends. */
#pragma once

#include "trace/thread.h"

/* Reads the options. Any way in may be taken before the recorder's constructor has run. */
void process_prepare(void);

/* For this process's trace, whether it has begun or not, and for those of its forked children. */
void process_name_framework(const char *name_and_version);

/* Makes the trace file and the helper thread, the first time. */
void process_start(void);

/* Starts the recorder if need be. NULL if memory has run out. */
static inline Thread *thread_current(void)
{
    if (LIKELY(this_thread))
        return this_thread;
    process_start();
    return thread_start();
}

/* Prepares for calls, and runs `prepare` once in each process, before any call is written. */
void process_first_cuda_call(void (*prepare)(void));
extern bool process_called_cuda;

/* The process does more with CUDA than ask about it, and so is a rank and no helper. */
void process_note_device_use(void);
extern bool process_uses_device;

/* Writes what the device still holds, and marks the file. It is safe in a signal handler and after vfork. */
void process_end(KspanState state, int exit_status);

/* Takes back the mark, after an exec that failed. */
void process_go_on(void);
