#include "device/events.h"

#include "device/settings.h"
#include "device/streams.h"

struct CUevent_st {
    Context *context; /* NULL once destroyed */
    uint32_t context_id, id;
    bool timed;
    Op *mark;
    Capture *capture; /* the capture in which it was last recorded, or NULL */
    NodeSet frontier;
    CUevent next_spare;
};

static CUevent spare_events;
static uint32_t last_event_id;

/* A device reset also destroys the device's events. */
static bool is_alive(CUevent event)
{
    return event && event->context && event->context->id == event->context_id;
}

CUresult sim_event_create(CUevent *event, unsigned flags)
{
    Context *context = sim_context_current();
    if (!context || !event)
        return context ? CUDA_ERROR_INVALID_VALUE : CUDA_ERROR_INVALID_CONTEXT;
    sim_lock();
    *event = spare_events ? spare_events : sim_new(sizeof **event);
    spare_events = (*event)->next_spare;
    **event = (struct CUevent_st){.context = context,
                                  .context_id = context->id,
                                  .id = ++last_event_id,
                                  .timed = !(flags & CU_EVENT_DISABLE_TIMING)};
    sim_unlock();
    return CUDA_SUCCESS;
}

static void forget_record(CUevent event)
{
    sim_op_release(event->mark);
    sim_node_set_clear(&event->frontier);
    event->mark = NULL;
    event->capture = NULL;
}

CUresult sim_event_destroy(CUevent event)
{
    if (!is_alive(event))
        return CUDA_ERROR_INVALID_HANDLE;
    sim_lock();
    forget_record(event);
    event->context = NULL;
    event->next_spare = spare_events;
    spare_events = event;
    sim_unlock();
    return CUDA_SUCCESS;
}

/* The caller holds the lock. */
static Op *queue_marker(Stream *stream, Op *also_after)
{
    Op *marker = sim_op_new(stream, &(Work){.kind = WORK_MARKER});
    sim_stream_order_before(stream, marker);
    sim_op_wait_for(marker, also_after);
    sim_op_commit(marker);
    sim_stream_set_last(stream, marker);
    return marker;
}

CUresult sim_event_record(CUevent event, CUstream handle)
{
    Stream *stream;
    CUresult status = sim_stream_find(handle, NULL, &stream);
    if (status || (!stream->capture && (status = sim_capture_forbid_on(stream))))
        return status;
    if (!is_alive(event) || event->context != stream->context)
        return CUDA_ERROR_INVALID_HANDLE;
    sim_lock();
    forget_record(event);
    event->capture = stream->capture;
    if (stream->capture)
        sim_node_set_add_all(&event->frontier, &stream->frontier);
    else
        event->mark = queue_marker(stream, NULL);
    sim_unlock();
    return CUDA_SUCCESS;
}

static CUresult retain_marker(CUevent event, Op **mark)
{
    if (!is_alive(event))
        return CUDA_ERROR_INVALID_HANDLE;
    if (event->capture) {
        event->capture->invalidated = true;
        return CUDA_ERROR_CAPTURED_EVENT;
    }
    CUresult status = sim_capture_forbid_unsafe();
    if (status)
        return status;
    sim_lock();
    *mark = sim_op_retain(event->mark);
    sim_unlock();
    return CUDA_SUCCESS;
}

CUresult sim_event_query(CUevent event)
{
    Op *mark = NULL;
    CUresult status = retain_marker(event, &mark);
    if (!status && !sim_op_complete(mark))
        status = CUDA_ERROR_NOT_READY;
    sim_op_release(mark);
    return status;
}

CUresult sim_event_synchronize(CUevent event)
{
    Op *mark;
    CUresult status = retain_marker(event, &mark);
    if (status)
        return status;
    sim_op_await(mark);
    sim_op_release(mark);
    sim_tool()->waited(CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE, NULL, event->id);
    return CUDA_SUCCESS;
}

static CUresult time_between(float *milliseconds, const Op *first, const Op *second)
{
    if (!first || !second)
        return CUDA_ERROR_INVALID_HANDLE;
    if (!sim_op_complete(first) || !sim_op_complete(second))
        return CUDA_ERROR_NOT_READY;
    return SIM_OUTPUT(milliseconds, (float)((double)(second->end_ns - first->end_ns) / 1e6));
}

CUresult sim_event_elapsed(float *milliseconds, CUevent start, CUevent end)
{
    Op *first = NULL, *second = NULL;
    CUresult status = retain_marker(start, &first);
    if (!status && !(status = retain_marker(end, &second))) {
        bool comparable = start->timed && end->timed && start->context == end->context;
        status = comparable ? time_between(milliseconds, first, second) : CUDA_ERROR_INVALID_HANDLE;
    }
    sim_op_release(first);
    sim_op_release(second);
    return status;
}

CUresult sim_stream_wait_event(CUstream handle, CUevent event)
{
    Stream *stream;
    CUresult status = sim_stream_find(handle, NULL, &stream);
    if (status || !is_alive(event))
        return status ? status : CUDA_ERROR_INVALID_HANDLE;
    if (event->capture)
        return sim_capture_join(stream, event->capture, &event->frontier);
    if (stream->capture) {
        stream->capture->invalidated |= event->mark != NULL;
        return event->mark ? CUDA_ERROR_STREAM_CAPTURE_ISOLATION : CUDA_SUCCESS;
    }
    sim_lock();
    sim_op_release(queue_marker(stream, event->mark));
    sim_unlock();
    sim_tool()->waited(CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT, stream, event->id);
    return CUDA_SUCCESS;
}
