/* The recorder's state for each thread of the program: its writer, and its open calls and ranges.
 *
 * Each thread appends records to its own chunk of the trace file, so it needs no lock. A record is written
 * when a call or range begins, and the end time is stored into it later. When the chunk is full, the open
 * records are copied to the start of the next chunk with the flag KSPAN_CARRIED, and the old chunk is
 * unmapped. So a thread has only one chunk mapped, and each chunk can be read without the earlier ones, which
 * --keep-last may have overwritten.
 *
 * For example, the chunk fills up while the ranges "step 7" and "forward" are open:
 *
 *     chunk 1:  "step 7" (no end), "forward" (no end), launch, launch, ..., launch
 *     chunk 2:  "step 7" (carried), "forward" (carried), launch, ...
 *
 * The two end times are written to chunk 2. A reader replaces the open records of chunk 1 with these
 * copies. */
#pragma once

#include "kernspan_python.h"
#include "trace/writer.h"

enum {
    MAX_OPEN_CALLS = 8,
    MAX_OPEN_RANGES = 512
};

/* The record of any kind of call. */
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
    CallRecord *record;      /* points into the chunk or into unrecorded_calls; else NULL */
    const void *frame;       /* the wrapper's stack frame; NULL if the call was seen through CUPTI or NVTX */
    const void *caller;      /* the return address in that frame when the call began */
    uint64_t stream, object; /* the same values as in the record */
    const uint64_t *address; /* where an allocation call stores its result */
    const size_t *pitch;     /* where a pitched allocation, such as cudaMallocPitch, stores the pitch */
    struct TimedWork *timed; /* the CUDA events that time its work, or NULL */
    uint16_t name;
    uint16_t nested; /* how many NVTX ranges NCCL has open inside the call */
    uint8_t type;    /* KspanType */
    uint8_t effect;  /* CallEffect */
    bool in_window;  /* the call began in a window, so it is either recorded or counted as dropped */
    bool captured;   /* the call is being captured into a graph, and does not run */
    bool allocates_managed;
} OpenCall;

static inline bool call_puts_work_on_device(KspanType type)
{
    return type == KSPAN_LAUNCH || type == KSPAN_COPY || type == KSPAN_FILL || type == KSPAN_GRAPH_LAUNCH;
}

static inline bool call_changes_memory(KspanType type)
{
    return type == KSPAN_ALLOCATE || type == KSPAN_FREE || (type >= KSPAN_MAP && type <= KSPAN_RETAIN);
}

/* Returns whether the record of this type of call is a KspanSync. */
static inline bool call_has_sync_record(KspanType type)
{
    return type >= KSPAN_GRAPH_LAUNCH && type <= KSPAN_DEVICE_SYNC;
}

typedef struct {
    KspanRange *record; /* points into the chunk; NULL if the range is not recorded */
    const void *domain; /* ranges nest within their domain */
    uint32_t window;    /* the value of window_serial when the range began */
    bool is_operator, is_step, ends_window;
} OpenRange;

typedef struct Thread {
    Writer writer;
    uint32_t call_count, range_count;
    uint32_t open_operators, open_steps;
    uint32_t pushed_stack;    /* taken at a <<<>>> whose arguments are being worked out, or 0 */
    uint32_t launch_stack;    /* the same once its launch follows at once */
    uint32_t ranges_too_deep; /* how many ranges are open beyond MAX_OPEN_RANGES */
    bool launching; /* the thread is in a recorded call that may queue device work; the helper reads this */
    bool has_launched;          /* it has launched a kernel or a graph */
    bool runs_autograd;         /* the thread is one of PyTorch's backward threads */
    uint64_t autograd_pass;     /* the id of the last backward pass that it took part in */
    uint64_t usual_signal_mask; /* thread_blocked_signals() at its first launch */
    struct Thread *next, *next_unused;
    OpenCall calls[MAX_OPEN_CALLS];
    OpenRange ranges[MAX_OPEN_RANGES];
    CallRecord unrecorded_calls[MAX_OPEN_CALLS]; /* for memory calls outside a window */
} Thread;

extern THREAD_LOCAL Thread *this_thread;

/* Creates this thread's state and sets this_thread. The trace file must already exist. Returns NULL if there
 * is no memory left. */
Thread *thread_start(void);

/* Returns the calling thread's signal mask, with bit 0 for signal 1. */
uint64_t thread_blocked_signals(void);

void *thread_reserve_in_new_chunk(Thread *thread, size_t bytes);

/* Returns space for a record, or NULL if the trace has no room. This may start a new chunk, which moves the
 * records of open calls and ranges. */
static inline void *thread_reserve(Thread *thread, size_t bytes)
{
    void *room = writer_reserve(&thread->writer, bytes);
    return LIKELY(room) ? room : thread_reserve_in_new_chunk(thread, bytes);
}

/* The same for a call or a range with a Python stack. The call site may be 0. */
static inline void *thread_reserve_with_caller(Thread *thread, size_t bytes, uint32_t call_site)
{
    if (!call_site)
        return thread_reserve(thread, bytes);
    KspanCaller *caller = thread_reserve(thread, sizeof *caller + bytes);
    if (!caller)
        return NULL;
    caller->call_site = call_site;
    record_commit(&caller->head, KSPAN_CALLER, 0, sizeof *caller);
    return caller + 1;
}

/* Ends the innermost call, which never returned because of an exception, a longjmp or thread cancellation. */
void thread_abandon_call(Thread *thread);

bool threads_are_launching(void);
void thread_after_fork(void);
