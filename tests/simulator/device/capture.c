#include "device/graphs.h"

#include "device/settings.h"
#include "device/streams.h"

static Capture *_Atomic captures;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUresult sim_capture_begin(CUstream handle, CUstreamCaptureMode mode)
{
    static uint64_t last_id;
    Stream *stream;
    CUresult status = sim_stream_find(handle, NULL, &stream);
    if (status)
        return status;
    if (stream == stream->context->legacy_stream || stream->capture)
        return stream->capture ? CUDA_ERROR_ILLEGAL_STATE : CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    Capture *capture = sim_new(sizeof *capture);
    *capture =
        (Capture){.graph = sim_graph_create(), .origin = stream, .thread = pthread_self(), .mode = mode};
    sim_lock();
    capture->id = ++last_id;
    capture->next = captures;
    captures = stream->capture = capture;
    sim_unlock();
    return CUDA_SUCCESS;
}

static bool has_node(const NodeSet *set, const Node *node)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->nodes[i] == node)
            return true;
    return false;
}

/* Returns whether a stream has rejoined the origin stream: each of its last nodes has a successor, or is also
 * a last node of the origin. */
static bool all_joined(const Capture *capture, const NodeSet *frontier)
{
    const NodeSet *all = &capture->graph->nodes;
    for (size_t i = 0; i < frontier->count; i++) {
        const Node *node = frontier->nodes[i];
        bool awaited = has_node(&capture->origin->frontier, node);
        for (size_t later = (uint32_t)node->id; !awaited && later < all->count; later++)
            awaited = has_node(&all->nodes[later]->waits_for, node);
        if (!awaited)
            return false;
    }
    return true;
}

/* Ends the capture on all its streams, and returns whether each had rejoined the origin. The caller holds the
 * lock. */
static bool release_streams(Capture *capture)
{
    bool joined = true;
    for (Stream *stream = capture->origin->context->streams; stream; stream = stream->next) {
        if (stream->capture != capture || stream == capture->origin)
            continue;
        joined &= all_joined(capture, &stream->frontier);
        stream->capture = NULL;
        sim_node_set_clear(&stream->frontier);
    }
    capture->origin->capture = NULL;
    sim_node_set_clear(&capture->origin->frontier);
    Capture *before = NULL;
    for (Capture *other = captures; other && other != capture; other = other->next)
        before = other;
    if (before)
        before->next = capture->next;
    else
        captures = capture->next;
    return joined;
}

CUresult sim_capture_end(CUstream handle, CUgraph *graph)
{
    Stream *stream;
    CUresult status = graph ? sim_stream_find(handle, NULL, &stream) : CUDA_ERROR_INVALID_VALUE;
    if (status)
        return status;
    Capture *capture = stream->capture;
    if (!capture || capture->origin != stream)
        return capture ? CUDA_ERROR_STREAM_CAPTURE_UNMATCHED : CUDA_ERROR_ILLEGAL_STATE;
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && !pthread_equal(capture->thread, pthread_self()))
        return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    sim_lock();
    bool joined = release_streams(capture);
    *graph = capture->graph;
    capture->graph = NULL;
    sim_unlock();
    if (joined && !capture->invalidated)
        return CUDA_SUCCESS;
    sim_graph_destroy(*graph);
    *graph = NULL;
    return capture->invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

static bool blocks_legacy_stream(const Capture *capture, const Stream *stream)
{
    return stream == stream->context->legacy_stream && capture->origin->context == stream->context &&
           capture->origin->blocking;
}

CUresult sim_capture_status(CUstream handle, CUstreamCaptureStatus *status, Stream **stream)
{
    CUresult result = status ? sim_stream_find(handle, NULL, stream) : CUDA_ERROR_INVALID_VALUE;
    if (result)
        return result;
    sim_lock();
    for (const Capture *capture = captures; capture; capture = capture->next)
        if (blocks_legacy_stream(capture, *stream))
            result = CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    const Capture *own = (*stream)->capture;
    *status = !own               ? CU_STREAM_CAPTURE_STATUS_NONE
              : own->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                 : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    sim_unlock();
    return result;
}

CUresult sim_capture_exchange_mode(CUstreamCaptureMode *mode)
{
    if (!mode || *mode > CU_STREAM_CAPTURE_MODE_RELAXED)
        return CUDA_ERROR_INVALID_VALUE;
    CUstreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

CUresult sim_capture_add(Stream *stream, const Work *work)
{
    if (stream->capture->invalidated)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    Node *node = sim_graph_add(stream->capture->graph, work, &stream->frontier);
    sim_node_set_clear(&stream->frontier);
    sim_node_set_add(&stream->frontier, node);
    return CUDA_SUCCESS;
}

CUresult sim_capture_join(Stream *stream, Capture *capture, const NodeSet *frontier)
{
    if (!capture->graph)
        return CUDA_ERROR_INVALID_VALUE;
    if (stream->capture && stream->capture != capture)
        return CUDA_ERROR_STREAM_CAPTURE_MERGE;
    if (stream->context != capture->origin->context)
        sim_misuse("a capture that spans devices is not simulated");
    sim_lock();
    stream->capture = capture;
    sim_node_set_add_all(&stream->frontier, frontier);
    sim_unlock();
    return CUDA_SUCCESS;
}

static bool invalidate_where(bool (*forbids)(const Capture *, const void *), const void *subject)
{
    if (!captures)
        return false;
    bool any = false;
    sim_lock();
    for (Capture *capture = captures; capture; capture = capture->next)
        if (forbids(capture, subject))
            capture->invalidated = any = true;
    sim_unlock();
    return any;
}

static bool forbids_stream(const Capture *capture, const void *subject)
{
    const Stream *stream = subject;
    return stream->capture == capture || blocks_legacy_stream(capture, stream);
}

static bool forbids_context(const Capture *capture, const void *context)
{
    return capture->origin->context == context;
}

static bool forbids_thread(const Capture *capture, const void *unused)
{
    (void)unused;
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED || capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    return pthread_equal(capture->thread, pthread_self()) ||
           (thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL && capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult sim_capture_forbid_on(const Stream *stream)
{
    if (!invalidate_where(forbids_stream, stream))
        return CUDA_SUCCESS;
    return stream->capture ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

CUresult sim_capture_forbid_in(const Context *context)
{
    return invalidate_where(forbids_context, context) ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
}

CUresult sim_capture_forbid_unsafe(void)
{
    return invalidate_where(forbids_thread, NULL) ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
}
