/* Writes the framework's records that are not ranges to the calling thread's chunk. */
#pragma once

#include "process/process.h"
#include "process/window.h"

#include <string.h>

/* Returns NULL outside a recording window, and if the trace has no room. */
static inline void *framework_reserve(size_t bytes)
{
    Thread *thread = thread_current();
    if (!thread || !window_is_open())
        return NULL;
    void *record = thread_reserve(thread, bytes);
    if (!record)
        writer_count_dropped(&thread->writer, 1);
    return record;
}

/* Writes the structure `fixed`, whose head is filled in here, and then `length` bytes. */
static inline void framework_write_bytes(uint8_t type, const void *fixed, size_t fixed_bytes,
                                         const char *text, size_t length)
{
    size_t bytes = fixed_bytes + round_up(length, 8);
    KspanHead *head = framework_reserve(bytes);
    if (!head)
        return;
    memcpy(head + 1, (const KspanHead *)fixed + 1, fixed_bytes - sizeof *head);
    memcpy((char *)head + fixed_bytes, text, length);
    record_commit(head, type, 0, bytes);
}

/* The same, with at most `longest` bytes of a string. */
static inline void framework_write(uint8_t type, const void *fixed, size_t fixed_bytes, const char *text,
                                   size_t longest)
{
    framework_write_bytes(type, fixed, fixed_bytes, text, strnlen(text, longest));
}
