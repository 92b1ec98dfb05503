#include "device/streams.h"

#include <pthread.h>

#include "device/clock.h"
#include "device/memory.h"
#include "device/settings.h"

#define MAX_PUSHED_CONTEXTS 16

static Context *_Atomic primary[SIM_MAX_DEVICES];
static _Atomic int primary_references[SIM_MAX_DEVICES];
static Stream *spare_streams;
static uint32_t last_context_id, last_stream_id = 6;

static _Thread_local Context *context_stack[MAX_PUSHED_CONTEXTS];
static _Thread_local int context_depth;
static _Thread_local struct {
    uint32_t context_id;
    Stream *stream;
} own_streams[SIM_MAX_DEVICES];

bool sim_device_exists(int device)
{
    return device >= 0 && device < sim_settings()->devices;
}

static void announce(CUpti_CallbackIdResource id, Context *context, Stream *stream)
{
    sim_tool()->resource(
        id, &(CUpti_ResourceData){.context = context, .resourceHandle.stream = (CUstream)stream});
}

static Stream *add_stream(Context *context, bool blocking)
{
    sim_lock();
    Stream *stream = spare_streams ? spare_streams : sim_new(sizeof *stream);
    spare_streams = stream->next;
    stream->context = context;
    stream->id = ++last_stream_id;
    stream->blocking = blocking;
    stream->next = context->streams;
    context->streams = stream;
    sim_unlock();
    return stream;
}

static void start_context(Context *context)
{
    sim_lock();
    context->id = ++last_context_id;
    context->streams = NULL;
    context->peer_devices = 0;
    sim_unlock();
    context->legacy_stream = add_stream(context, true);
}

Context *sim_context_create(int device)
{
    Context *context = sim_new(sizeof *context);
    context->device = device;
    start_context(context);
    announce(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, context, NULL);
    return context;
}

CUresult sim_context_destroy(Context *context)
{
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    sim_device_await(context->device);
    announce(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, context, NULL);
    sim_memory_release_context(context);
    for (Stream *stream = context->streams; stream; stream = stream->next)
        stream->context = NULL;
    return CUDA_SUCCESS;
}

Context *sim_primary_context(int device)
{
    static pthread_mutex_t creation = PTHREAD_MUTEX_INITIALIZER;
    if (!primary[device]) {
        pthread_mutex_lock(&creation);
        if (!primary[device])
            primary[device] = sim_context_create(device);
        pthread_mutex_unlock(&creation);
    }
    return primary[device];
}

/* The context's handle stays valid, but the context gets a new id. */
CUresult sim_primary_context_reset(int device)
{
    Context *context = primary[device];
    if (context) {
        sim_context_destroy(context);
        start_context(context);
        announce(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, context, NULL);
    }
    return CUDA_SUCCESS;
}

Context *sim_primary_context_retain(int device)
{
    primary_references[device]++;
    return sim_primary_context(device);
}

CUresult sim_primary_context_release(int device)
{
    if (!primary_references[device])
        return CUDA_ERROR_INVALID_CONTEXT;
    return --primary_references[device] ? CUDA_SUCCESS : sim_primary_context_reset(device);
}

bool sim_primary_context_is_active(int device)
{
    return primary_references[device] > 0;
}

bool sim_peer_access(int device, int peer)
{
    return primary[device] && primary[device]->peer_devices >> peer & 1;
}

Context *sim_context_current(void)
{
    return context_stack[context_depth];
}

void sim_context_set(Context *context)
{
    context_stack[context_depth] = context;
}

CUresult sim_context_push(Context *context)
{
    if (!context || context_depth + 1 == MAX_PUSHED_CONTEXTS)
        return CUDA_ERROR_INVALID_VALUE;
    context_stack[++context_depth] = context;
    return CUDA_SUCCESS;
}

CUresult sim_context_pop(Context **context)
{
    if (!sim_context_current())
        return CUDA_ERROR_INVALID_CONTEXT;
    if (context)
        *context = sim_context_current();
    sim_context_set(NULL);
    context_depth -= context_depth > 0;
    return CUDA_SUCCESS;
}

CUresult sim_context_synchronize(Context *context)
{
    if (!context)
        return CUDA_ERROR_INVALID_CONTEXT;
    CUresult status = sim_capture_forbid_in(context);
    if (status)
        return status;
    sim_device_await(context->device);
    sim_tool()->waited(CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE, NULL, 0);
    return CUDA_SUCCESS;
}

CUresult sim_stream_create(CUstream *handle, bool blocking)
{
    Context *context = sim_context_current();
    if (!context || !handle)
        return context ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_CONTEXT;
    Stream *stream = add_stream(context, blocking);
    *handle = (CUstream)stream;
    announce(CUPTI_CBID_RESOURCE_STREAM_CREATED, context, stream);
    return CUDA_SUCCESS;
}

static bool is_special(CUstream handle)
{
    return !handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
}

CUresult sim_stream_destroy(CUstream handle)
{
    Stream *stream = (Stream *)handle;
    if (is_special(handle) || !stream->context)
        return CUDA_ERROR_INVALID_HANDLE;
    announce(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, stream->context, stream);
    sim_lock();
    Stream **link = &stream->context->streams;
    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    sim_stream_set_last(stream, NULL);
    stream->context = NULL;
    stream->next = spare_streams;
    spare_streams = stream;
    sim_unlock();
    return CUDA_SUCCESS;
}

CUresult sim_stream_find(CUstream handle, Context *context, Stream **stream)
{
    if (!is_special(handle)) {
        *stream = (Stream *)handle;
        return (*stream)->context ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
    }
    if (!context && !(context = sim_context_current()))
        return CUDA_ERROR_INVALID_CONTEXT;
    if (handle == CU_STREAM_PER_THREAD && own_streams[context->device].context_id != context->id) {
        own_streams[context->device].context_id = context->id;
        own_streams[context->device].stream = add_stream(context, true);
    }
    *stream = handle == CU_STREAM_PER_THREAD ? own_streams[context->device].stream : context->legacy_stream;
    return CUDA_SUCCESS;
}

/* The legacy stream and the blocking streams of its context wait for each other. */
void sim_stream_order_before(const Stream *stream, Op *op)
{
    const Context *context = stream->context;
    sim_op_wait_for(op, stream->last);
    if (stream == context->legacy_stream) {
        for (const Stream *other = context->streams; other; other = other->next)
            if (other->blocking && other != stream)
                sim_op_wait_for(op, other->last);
    } else if (stream->blocking) {
        sim_op_wait_for(op, context->legacy_stream->last);
    }
}

void sim_stream_set_last(Stream *stream, Op *op)
{
    sim_op_release(stream->last);
    stream->last = sim_op_retain(op);
}

/* Creates an op that ends when all work queued on the stream has ended. */
static CUresult find_tail(CUstream handle, Stream **stream, Op **tail)
{
    CUresult status = sim_stream_find(handle, NULL, stream);
    if (status || (status = sim_capture_forbid_on(*stream)) || (status = sim_capture_forbid_unsafe()))
        return status;
    sim_lock();
    *tail = sim_op_new(*stream, &(Work){.kind = WORK_MARKER});
    (*tail)->earliest_ns = 1;
    sim_stream_order_before(*stream, *tail);
    sim_op_commit(*tail);
    sim_unlock();
    return CUDA_SUCCESS;
}

CUresult sim_stream_query(CUstream handle)
{
    Stream *stream;
    Op *tail = NULL;
    CUresult status = find_tail(handle, &stream, &tail);
    if (!status && !sim_op_complete(tail))
        status = CUDA_ERROR_NOT_READY;
    sim_op_release(tail);
    return status;
}

CUresult sim_stream_synchronize(CUstream handle)
{
    Stream *stream;
    Op *tail;
    CUresult status = find_tail(handle, &stream, &tail);
    if (status)
        return status;
    sim_op_await(tail);
    sim_op_release(tail);
    sim_tool()->waited(CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE, stream, 0);
    return CUDA_SUCCESS;
}

void sim_stream_admit(Stream *stream)
{
    sim_lock();
    int64_t room_ns = stream->recent_ends_ns[stream->scheduled % SIM_QUEUE_DEPTH];
    sim_unlock();
    int64_t paid_ns = sim_settings()->launch_cost_ns ? sim_now_ns() + sim_settings()->launch_cost_ns : 0;
    sim_wait_until(room_ns > paid_ns ? room_ns : paid_ns);
}

CUresult sim_submit(CUstream handle, Work work, bool await)
{
    Stream *stream;
    CUresult status = sim_stream_find(handle, NULL, &stream);
    if (status)
        return status;
    sim_apply_script(&work);
    if (stream->capture && work.asynchronous)
        return sim_capture_add(stream, &work);
    if ((status = sim_capture_forbid_on(stream)))
        return status;
    sim_stream_admit(stream);
    if (work.kind == WORK_KERNEL)
        work.bytes = sim_take_faulted_bytes();
    sim_lock();
    Op *op = sim_op_new(stream, &work);
    sim_stream_order_before(stream, op);
    sim_op_commit(op);
    sim_stream_set_last(stream, op);
    sim_unlock();
    sim_tool()->work_queued(op);
    if (await)
        sim_op_await(op);
    sim_op_release(op);
    return CUDA_SUCCESS;
}
