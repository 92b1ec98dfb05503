#include "device/events.h"

#include "base/libraries.h"
#include "device/output.h"
#include "device/timing.h"
#include "trace/definitions.h"

#define ANCHOR_TIMEOUT_NS (2 * MILLISECOND_NS)
#define GOOD_ANCHOR_ERROR_NS UINT64_C(50000)
#define ANCHOR_LIFETIME_NS (10 * SECOND_NS)

enum {
    MAX_EVENT_PAIRS = 1 << 16, /* the limit on event pairs in use; further work is recorded without times */
    ANCHOR_ATTEMPTS = 4,
    FIRST_OWN_STREAM_ID = 1 << 20
};

/* A CUDA context, with its pool of events and its anchor. events.h explains anchors. */
typedef struct Context {
    struct Context *next;
    CUcontext handle;
    int32_t device;
    bool destroyed;
    struct TimedWork *spare; /* unused event pairs; guarded by pool_lock */
    CUstream idle_stream;
    CUevent anchor, next_anchor;
    uint64_t anchor_ns, anchor_round;
} Context;

typedef struct {
    uint32_t id;
    uint64_t busy_round; /* the last round in which the stream was found to have unfinished work */
    uint64_t last_end_ns;
} Stream;

/* One launch, copy or memset, with the pair of events around it. */
typedef struct TimedWork {
    struct TimedWork *next;
    Context *context;
    Stream *stream;
    CUevent start, end;
    uint64_t call_ns;
    DeviceRecord record;
} TimedWork;

static pthread_mutex_t pool_lock = PTHREAD_MUTEX_INITIALIZER;
static Table contexts, streams;
static Context *all_contexts;
static TimedWork *pending, **pending_end = &pending;
static uint32_t pair_count, last_correlation, last_stream_id = FIRST_OWN_STREAM_ID;
static uint64_t round_number;

/* Makes the runtime bind a context to this thread. It would otherwise do so only inside the thread's first
 * call, but the start event must be recorded before that call. */
static void bind_context(void)
{
    static RealFunction get = {"cudaGetDevice", "", NULL}, set = {"cudaSetDevice", "", NULL};
    int (*get_device)(int *) = real_function(&get, NULL);
    int (*set_device)(int) = real_function(&set, NULL);
    int device;
    if (get_device && set_device && get_device(&device) == 0)
        set_device(device);
}

static Context *current_context(void)
{
    CUcontext handle = NULL;
    if (driver.CtxGetCurrent(&handle) != CUDA_SUCCESS || !handle)
        return NULL;
    Context *context = table_get_pointer(&contexts, (uintptr_t)handle);
    if (context)
        return context;
    int32_t device = driver_current_device();
    /* The runtime's exit handler destroys contexts. This registers ours again, because the handler that is
     * registered last runs first. */
    timing_context_created();
    LOCKED(&pool_lock);
    context = table_get_pointer(&contexts, (uintptr_t)handle);
    if (!context && device >= 0 && (context = permanent_memory(sizeof *context))) {
        *context = (Context){.next = all_contexts, .handle = handle, .device = device};
        STORE(all_contexts, context);
        table_put(&contexts, (uintptr_t)handle, (uintptr_t)context);
    }
    return context;
}

static CUstream handle_of(const OpenCall *call)
{
    return (CUstream)(uintptr_t)call->stream;
}

/* Streams are identified by the driver's id if possible. It is the same id that CUPTI uses, and it
 * distinguishes a new stream from a destroyed one with the same handle. */
static Stream *stream_of(const Context *context, const OpenCall *call)
{
    unsigned long long id = 0;
    if (!driver.StreamGetId || driver.StreamGetId(handle_of(call), &id) != CUDA_SUCCESS)
        id = 0;
    uint64_t own =
        call->stream == KSPAN_PER_THREAD_STREAM ? (uint64_t)this_thread->writer.thread : call->stream;
    uint64_t key = hash_mix((uintptr_t)context, id ? id : own) | 1;
    LOCKED(&pool_lock);
    Stream *stream = table_get_pointer(&streams, key);
    if (!stream && (stream = permanent_memory(sizeof *stream))) {
        stream->id = id ? (uint32_t)id : ++last_stream_id;
        table_put(&streams, key, (uintptr_t)stream);
    }
    return stream;
}

static void return_to_pool(TimedWork *work)
{
    LOCKED(&pool_lock);
    work->next = work->context->spare;
    work->context->spare = work;
}

static TimedWork *take_spare(Context *context)
{
    LOCKED(&pool_lock);
    TimedWork *work = context->spare;
    if (work)
        context->spare = work->next;
    else if (pair_count < MAX_EVENT_PAIRS && (work = permanent_memory(sizeof *work)))
        pair_count++;
    return work;
}

static bool ensure_event(CUevent *event)
{
    return *event || driver.EventCreate(event, CU_EVENT_DEFAULT) == CUDA_SUCCESS;
}

static bool may_record_on(CUstream stream)
{
    CUstreamCaptureStatus status;
    return driver.StreamIsCapturing(stream, &status) == CUDA_SUCCESS &&
           status == CU_STREAM_CAPTURE_STATUS_NONE;
}

void events_before(OpenCall *call)
{
    if (!call_puts_work_on_device(call->type))
        return;
    PRESERVE_THREAD_STATE;
    if (LOAD(timing_state) != TIMING_BY_EVENTS || !current_context())
        bind_context();
    Context *context = LOAD(timing_state) == TIMING_BY_EVENTS ? current_context() : NULL;
    TimedWork *work = context && may_record_on(handle_of(call)) ? take_spare(context) : NULL;
    if (!work)
        return;
    work->context = context;
    work->stream = stream_of(context, call);
    work->call_ns = now_ns();
    if (work->stream && ensure_event(&work->start) && ensure_event(&work->end) &&
        driver.EventRecord(work->start, handle_of(call)) == CUDA_SUCCESS)
        call->timed = work;
    else
        return_to_pool(work);
}

static DeviceRecord describe_work(const OpenCall *call, int32_t device, const Stream *stream)
{
    const CallRecord *record = call->record;
    KspanWork work = {.head = {.type = KSPAN_KERNEL, .flags = KSPAN_BY_EVENTS},
                      .correlation = record->call.correlation,
                      .stream_id = stream ? stream->id : 0,
                      .device = (uint16_t)(device < 0 ? 0 : device)};
    if (call->type == KSPAN_LAUNCH)
        return (DeviceRecord){.kernel = {work, record->launch.kernel, record->launch.shape, 0}};
    if (call->type == KSPAN_GRAPH_LAUNCH)
        return (DeviceRecord){.kernel = {.work = work, .name = definitions_name("CUDA graph")}};
    work.head.type = call->type == KSPAN_COPY ? KSPAN_MEMCPY : KSPAN_MEMSET;
    return (DeviceRecord){.transfer = {work, record->copy.bytes, record->copy.direction, -1, 0}};
}

static void write_record(const DeviceRecord *record)
{
    LOCKED(&output_lock);
    output_write(record);
}

static void enqueue(TimedWork *work)
{
    LOCKED(&pool_lock);
    work->next = NULL;
    *pending_end = work;
    pending_end = &work->next;
}

static bool did_work(const OpenCall *call)
{
    bool moves_bytes = call->type == KSPAN_COPY || call->type == KSPAN_FILL;
    return call_puts_work_on_device(call->type) && (!moves_bytes || call->record->copy.bytes);
}

void events_after(OpenCall *call, int result)
{
    PRESERVE_THREAD_STATE;
    TimedWork *work = call->timed;
    bool happened = result == 0 && call->stream && !call->captured && call->type != KSPAN_CALL &&
                    call->type != KSPAN_COLLECTIVE;
    bool timed = work && happened && did_work(call) && LOAD(timing_state) == TIMING_BY_EVENTS &&
                 driver.EventRecord(work->end, handle_of(call)) == CUDA_SUCCESS;
    if (work && !timed)
        return_to_pool(work);
    if (!happened || (!timed && (LOAD(timing_state) != TIMING_BY_EVENTS || !may_record_on(handle_of(call)))))
        return;
    const Context *context = timed ? work->context : current_context();
    const Stream *stream = timed ? work->stream : context ? stream_of(context, call) : NULL;
    while (!call->record->call.correlation)
        call->record->call.correlation = ADD(last_correlation, 1);
    if (call_has_sync_record(call->type) && stream) {
        call->record->sync.device = context->device;
        call->record->sync.stream_id = stream->id;
    }
    if (!did_work(call))
        return;
    DeviceRecord record = describe_work(call, context ? context->device : -1, stream);
    if (timed) {
        work->record = record;
        work->call_ns = call->record->call.start_ns;
        enqueue(work);
    } else {
        write_record(&record);
    }
}

void events_count_dropped(const OpenCall *call)
{
    if (!call_puts_work_on_device(call->type) || call->captured)
        return;
    LOCKED(&output_lock);
    output_count_dropped(1);
}

/* Records an anchor event, and polls until it has completed. Returns how long that took, which bounds the
 * error of `time_ns`, or UINT64_MAX on failure. */
static uint64_t try_anchor(Context *context, uint64_t *time_ns)
{
    uint64_t before_ns = now_ns();
    CUresult result = driver.EventRecord(context->next_anchor, context->idle_stream);
    if (result != CUDA_SUCCESS)
        return UINT64_MAX;
    do {
        result = driver.EventQuery(context->next_anchor);
        *time_ns = now_ns();
    } while (result == CUDA_ERROR_NOT_READY && *time_ns - before_ns < ANCHOR_TIMEOUT_NS);
    return result == CUDA_SUCCESS ? *time_ns - before_ns : UINT64_MAX;
}

static void renew_anchor(Context *context)
{
    if (!context->idle_stream &&
        driver.StreamCreate(&context->idle_stream, CU_STREAM_NON_BLOCKING) != CUDA_SUCCESS)
        return;
    bool fresh = context->anchor_ns && now_ns() - context->anchor_ns < ANCHOR_LIFETIME_NS;
    uint64_t best_ns = fresh ? GOOD_ANCHOR_ERROR_NS : UINT64_MAX;
    for (int i = 0;
         i < ANCHOR_ATTEMPTS && best_ns >= GOOD_ANCHOR_ERROR_NS && ensure_event(&context->next_anchor); i++) {
        uint64_t time_ns = 0, error_ns = try_anchor(context, &time_ns);
        if (error_ns < best_ns) {
            CUevent old = context->anchor;
            context->anchor = context->next_anchor;
            context->next_anchor = old;
            context->anchor_ns = time_ns;
            best_ns = error_ns;
        }
    }
}

static int64_t rounded_ns(float milliseconds)
{
    return (int64_t)((double)milliseconds * 1e6 + (milliseconds < 0 ? -0.5 : 0.5));
}

/* Computes the work's start and end on the host's clock. The anchor's time has some error, so the start is
 * clamped: work cannot start before its call, or before the previous work in its stream has ended. */
static void read_times(TimedWork *work)
{
    Context *context = work->context;
    if (context->anchor_round != round_number)
        renew_anchor(context);
    context->anchor_round = round_number;
    float duration_ms, before_anchor_ms;
    if (driver.EventElapsedTime(&duration_ms, work->start, work->end) != CUDA_SUCCESS || duration_ms < 0)
        return;
    uint64_t start_ns = 0;
    if (context->anchor_ns &&
        driver.EventElapsedTime(&before_anchor_ms, work->start, context->anchor) == CUDA_SUCCESS)
        start_ns = context->anchor_ns - (uint64_t)rounded_ns(before_anchor_ms);
    start_ns = start_ns > work->call_ns ? start_ns : work->call_ns;
    start_ns = start_ns > work->stream->last_end_ns ? start_ns : work->stream->last_end_ns;
    work->record.work.start_ns = start_ns;
    work->record.work.end_ns = work->stream->last_end_ns = start_ns + (uint64_t)rounded_ns(duration_ms);
}

/* Writes the work's record and returns true if the work has finished. Also does so, without times, if its
 * context is destroyed or this is the `last` round. A stream runs in order, so after one unfinished item the
 * stream is not queried again in this round. */
static bool write_if_finished(TimedWork *work, bool last, CUcontext *current)
{
    CUresult state = CUDA_ERROR_NOT_READY;
    bool destroyed = LOAD(work->context->destroyed);
    if (!destroyed && work->stream->busy_round != round_number) {
        if (*current != work->context->handle)
            driver.CtxSetCurrent(*current = work->context->handle);
        state = driver.EventQuery(work->end);
    }
    if (state == CUDA_ERROR_NOT_READY && !destroyed) {
        work->stream->busy_round = round_number;
        if (!last)
            return false;
    }
    if (state == CUDA_SUCCESS)
        read_times(work);
    write_record(&work->record);
    return_to_pool(work);
    return true;
}

static TimedWork *take_pending(void)
{
    LOCKED(&pool_lock);
    TimedWork *first = pending;
    pending = NULL;
    pending_end = &pending;
    return first;
}

static void requeue_at_front(TimedWork *first, TimedWork **end)
{
    LOCKED(&pool_lock);
    *end = pending;
    if (!pending)
        pending_end = end;
    pending = first;
}

void events_drain(bool last)
{
    TimedWork *first = take_pending(), **link = &first;
    if (!first)
        return;
    /* In the default capture mode, querying an event from this thread would invalidate a graph capture on any
     * other thread. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    driver.ThreadExchangeStreamCaptureMode(&mode);
    CUcontext before = NULL;
    driver.CtxGetCurrent(&before);
    CUcontext current = before;
    round_number++;
    while (*link) {
        TimedWork *next = (*link)->next;
        if (write_if_finished(*link, last, &current))
            *link = next;
        else
            link = &(*link)->next;
    }
    if (first)
        requeue_at_front(first, link);
    if (current != before)
        driver.CtxSetCurrent(before);
    driver.ThreadExchangeStreamCaptureMode(&mode);
}

bool events_are_drained(void)
{
    LOCKED(&pool_lock);
    return !pending;
}

void events_forget(CUcontext handle, int device)
{
    for (Context *context = LOAD(all_contexts); context; context = context->next) {
        if (context->destroyed || (handle ? context->handle != handle : context->device != device))
            continue;
        STORE(context->destroyed, true);
        table_put(&contexts, (uintptr_t)context->handle, 0);
        LOCKED(&pool_lock);
        for (const TimedWork *work = context->spare; work; work = work->next)
            pair_count--;
    }
}
