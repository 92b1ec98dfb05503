/* What a runtime or driver call does about waiting, told by its name in CUDA's or HIP's spelling. */
#pragma once

typedef enum {
    CALL_OTHER,
    CALL_RECORD,      /* records an event */
    CALL_STREAM_WAIT, /* makes a stream wait for an event */
    CALL_DEVICE_SYNC,
    CALL_STREAM_SYNC,
    CALL_EVENT_SYNC,
    CALL_COPY, /* a copy without "Async" in its name */
    CALL_ASYNC_COPY,
    CALL_ALLOCATE, /* from the driver, and not from a stream's pool */
    CALL_FREE,     /* likewise; it waits for the device first */
} CallKind;

CallKind call_kind_of(const char *name);
