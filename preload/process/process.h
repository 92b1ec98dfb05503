/* The recorder's life cycle in one process. It reads its options when it is loaded, starts when there is
 * first something to record, starts again in a forked child, and writes the exit status to its file when the
 * process ends. */
#pragma once

#include "trace/thread.h"

/* Reads the options, once. Every entry point must call it, because a wrapper or callback may run before the
 * recorder's constructor. */
void process_prepare(void);

/* Sets the framework's name for this process's trace, even if that has not started yet, and for the traces of
 * forked children. */
void process_name_framework(const char *name_and_version);

/* Names the process that this one works for, if that is not its parent: a fork server may stand between them.
 */
void process_name_parent(pid_t parent);

/* Creates the trace file and starts the recorder's threads. Later calls do nothing. */
void process_start(void);
bool process_has_started(void);

/* Returns this thread's state, and starts the recorder if necessary. Returns NULL if there is no memory
 * left. */
static inline Thread *thread_current(void)
{
    if (LIKELY(this_thread))
        return this_thread;
    process_start();
    return thread_start();
}

/* Gets ready to record CUDA calls. It runs `prepare` once per process, before any call is written. */
void process_first_cuda_call(void (*prepare)(void));
extern bool process_called_cuda;

/* Notes that the process uses a device, and does not only query it. It then counts as a rank, and not as a
 * helper of another process. */
void process_note_device_use(void);
extern bool process_uses_device;

/* Writes the remaining device events, and stores the final state in the file's header. It is safe to call in
 * a signal handler and after vfork. */
void process_end(KspanState state, int exit_status);

/* Sets the state back to running, after an exec has failed. */
void process_exec_failed(void);
