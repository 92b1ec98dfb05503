/* What a call of a GPU runtime or driver does. Every importer gives the call's name, and one table turns the
 * name into its kind, so the same call means the same in every trace format. */
#pragma once

#include <stdbool.h>

typedef enum {
    CALL_OTHER,

    /* These order work or wait for it, and the wait graph models each of them. */
    CALL_RECORD,      /* records an event */
    CALL_STREAM_WAIT, /* makes a stream wait for an event */
    CALL_DEVICE_SYNC,
    CALL_STREAM_SYNC,
    CALL_EVENT_SYNC,
    CALL_COPY, /* a copy without "Async" in its name */
    CALL_ASYNC_COPY,
    CALL_ALLOCATE, /* allocates from the driver, and not from a stream's memory pool */
    CALL_FREE,     /* returns memory to the driver, after waiting for the device */

    CALL_LAUNCH,
    CALL_GRAPH_LAUNCH,
    CALL_GRAPH_EDIT, /* builds, changes or inspects a graph, and does none of the work of its nodes */
    CALL_POLL,       /* asks whether work is done, so a program may repeat it any number of times */
    CALL_OTHER_SYNC, /* waits for the device, but we do not know for which of its work */
    CALL_MAY_BLOCK,  /* a copy or a free in a library other than CUDA and HIP */
} CallKind;

CallKind call_kind_of(const char *name);

static inline bool call_kind_launches(CallKind kind)
{
    return kind == CALL_LAUNCH || kind == CALL_GRAPH_LAUNCH;
}

/* Whether it waits for one known device, stream or event. */
static inline bool call_kind_is_sync(CallKind kind)
{
    return kind == CALL_DEVICE_SYNC || kind == CALL_STREAM_SYNC || kind == CALL_EVENT_SYNC;
}

static inline bool call_kind_synchronizes(CallKind kind)
{
    return call_kind_is_sync(kind) || kind == CALL_OTHER_SYNC;
}

/* Whether the call may spend its time waiting for the device. An asynchronous copy blocks too if the
 * host's memory is pageable, and the name does not show whether it is. */
static inline bool call_kind_may_block(CallKind kind)
{
    return call_kind_synchronizes(kind) || kind == CALL_POLL || kind == CALL_COPY ||
           kind == CALL_ASYNC_COPY || kind == CALL_FREE || kind == CALL_MAY_BLOCK;
}

/* Returns a copy of a text in which each of HIP's calls has the name of the same call in CUDA, or NULL if the
 * text names none of HIP's. The caller frees it. */
char *calls_spelled_as_cuda(const char *text);
