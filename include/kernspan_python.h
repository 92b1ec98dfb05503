/* The records about Python that the recorder adds to the format of kernspan_format.h: stacks, samples of
 * threads, and garbage collections. docs/python.md explains what they mean. */
#pragma once

#include "kernspan_format.h"

enum {
    /* A definition. */
    KSPAN_CALL_SITE = 24, /* KspanCallSite */

    /* Host records. */
    KSPAN_CALLER = 88,    /* KspanCaller */
    KSPAN_SAMPLE = 89,    /* KspanSample */
    KSPAN_COLLECTION = 90 /* KspanCollection */
};

/* A line of Python together with its callers, and so a whole stack. */
typedef struct {
    KspanHead head;
    uint32_t id;             /* ids start at 1 */
    uint32_t caller;         /* an earlier call site, or 0 for the outermost frame */
    uint32_t file, function; /* name ids */
    uint32_t line;
} KspanCallSite;

/* The Python stack of the call or range that is the next record of its chunk. */
typedef struct {
    KspanHead head;
    uint32_t call_site;
} KspanCaller;

/* What a thread was doing when it was seen. */
typedef enum {
    KSPAN_SEEN_UNKNOWN,
    KSPAN_SEEN_READY, /* It ran, or waited for a core. */
    KSPAN_SEEN_ASLEEP,
    KSPAN_SEEN_AT_GIL
} KspanSeen;

/* What one thread did from start_ns, when the sampler last looked at it, to end_ns. The sampler saw the stack
 * at seen_ns. While the thread does not run, its stack cannot change, so end_ns and the waits grow in place.
 * The samples of all threads share chunks, which have the id of the process as their thread. */
typedef struct {
    KspanHead head;
    int32_t thread;
    uint64_t start_ns, end_ns, seen_ns;
    uint32_t call_site; /* 0 if it ran no Python code */
    uint16_t holds_gil; /* 1 if it held the GIL at seen_ns */
    uint16_t seen;      /* a KspanSeen */
    /* For the rest of the time, the thread slept or waited for something else. */
    uint64_t running_ns, core_wait_ns, gil_wait_ns;
} KspanSample;

/* A run of Python's garbage collector. It is written when it has ended. */
typedef struct {
    KspanHead head;
    uint32_t call_site; /* where it began, or 0 */
    uint64_t start_ns, end_ns;
} KspanCollection;

_Static_assert(sizeof(KspanCallSite) == 24 && sizeof(KspanCaller) == 8, "the format is fixed");
_Static_assert(sizeof(KspanSample) == 64 && sizeof(KspanCollection) == 24, "the format is fixed");
