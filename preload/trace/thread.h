/* What the recorder keeps for each of the program's threads: its writer, and the calls and ranges that it has
 * open. Open records move along to each new chunk, so that only one chunk is ever mapped and none needs
 * another. */
#pragma once

#include "trace/writer.h"

enum {
    MOST_OPEN_CALLS = 8,
    MOST_OPEN_RANGES = 512
};

/* Any call's record. */
typedef union {
    KspanCall call;
    KspanLaunch launch;
    KspanCopy copy;
    KspanMemory memory;
    KspanMapping mapping;
    KspanSync sync;
    KspanCollective collective;
} CallRecord;

typedef struct {
    CallRecord *record;      /* in the chunk; NULL if the call is not recorded */
    const void *frame;       /* of its wrapper; NULL if CUPTI or NVTX announced it */
    const void *caller;      /* the return address that this frame held */
    uint64_t stream, object; /* as in the record */
    const uint64_t *address; /* where an allocation leaves its address, */
    const size_t *pitch;     /* and the length of each of its rows, if it chooses that */
    struct TimedWork *timed; /* if CUDA events time it */
    uint16_t name;
    uint16_t nested; /* NVTX ranges that NCCL has open inside it */
    uint8_t type;    /* KspanType */
    uint8_t effect;  /* CallEffect */
    bool in_window;  /* it is recorded, or else counted as dropped */
    bool captured;   /* it only adds to a graph */
} OpenCall;

static inline bool call_puts_work_on_device(KspanType type)
{
    return type == KSPAN_LAUNCH || type == KSPAN_COPY || type == KSPAN_FILL || type == KSPAN_GRAPH_LAUNCH;
}

/* Whether its record is a KspanSync. */
static inline bool call_has_sync_record(KspanType type)
{
    return type >= KSPAN_GRAPH_LAUNCH && type <= KSPAN_DEVICE_SYNC;
}

typedef struct {
    KspanRange *record; /* in the chunk, or NULL */
    const void *domain; /* ranges nest within their domain */
    uint32_t window;    /* the window_serial at its start */
    bool is_operator, is_step, ends_window;
} OpenRange;

typedef struct Thread {
    Writer writer;
    uint32_t call_count, range_count;
    uint32_t open_operators, open_steps;
    uint32_t ranges_too_deep;
    bool launching;         /* in a recorded call that may put work on the device; the helper reads it */
    bool runs_autograd;     /* it is one of PyTorch's backward threads */
    uint64_t autograd_pass; /* the last that it took part in */
    struct Thread *next, *next_unused;
    OpenCall calls[MOST_OPEN_CALLS];
    OpenRange ranges[MOST_OPEN_RANGES];
} Thread;

extern THREAD_LOCAL Thread *this_thread;

/* Sets this_thread, once the file is there. NULL if memory has run out. */
Thread *thread_start(void);

void *thread_reserve_in_new_chunk(Thread *thread, size_t bytes);

/* Room for a record, or NULL. The records of open calls and ranges may move. */
static inline void *thread_reserve(Thread *thread, size_t bytes)
{
    void *room = writer_reserve(&thread->writer, bytes);
    return LIKELY(room) ? room : thread_reserve_in_new_chunk(thread, bytes);
}

/* Ends the innermost call, which was left by an exception, a long jump or the thread's cancellation. */
void thread_abandon_call(Thread *thread);

bool threads_are_launching(void);
void thread_after_fork(void);
