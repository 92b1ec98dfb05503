/* Streams, their capture, and events. */
#include "driver/driver.h"

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    return DRIVER(cuStreamCreate, (phStream, Flags),
                  sim_stream_create(phStream, !(Flags & CU_STREAM_NON_BLOCKING)));
}

CUresult cuStreamCreateWithPriority(CUstream *phStream, unsigned flags, int priority)
{
    return DRIVER(cuStreamCreateWithPriority, (phStream, flags, priority),
                  sim_stream_create(phStream, !(flags & CU_STREAM_NON_BLOCKING)));
}

CUresult cuStreamDestroy(CUstream hStream)
{
    return DRIVER(cuStreamDestroy, (hStream), sim_stream_destroy(hStream));
}

CUresult cuStreamQuery(CUstream hStream)
{
    return DRIVER(cuStreamQuery, (hStream), sim_stream_query(resolve_stream(hStream)));
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    return DRIVER(cuStreamSynchronize, (hStream), sim_stream_synchronize(resolve_stream(hStream)));
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    return DRIVER(cuStreamWaitEvent, (hStream, hEvent, Flags),
                  sim_stream_wait_event(resolve_stream(hStream), hEvent));
}

/* Stores `value` in `*result`. In `value`, `stream` is the Stream for `handle`. */
#define OUTPUT_OF_STREAM(handle, result, value)                                                              \
    ({                                                                                                       \
        Stream *stream;                                                                                      \
        CUresult found = sim_stream_find(resolve_stream(handle), NULL, &stream);                             \
        found ? found : SIM_OUTPUT(result, value);                                                           \
    })

CUresult cuStreamGetId(CUstream hStream, unsigned long long *streamId)
{
    return DRIVER(cuStreamGetId, (hStream, streamId), OUTPUT_OF_STREAM(hStream, streamId, stream->id));
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx)
{
    return DRIVER(cuStreamGetCtx, (hStream, pctx), OUTPUT_OF_STREAM(hStream, pctx, stream->context));
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    return DRIVER(cuStreamBeginCapture, (hStream, mode), sim_capture_begin(resolve_stream(hStream), mode));
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    return DRIVER(cuStreamEndCapture, (hStream, phGraph), sim_capture_end(resolve_stream(hStream), phGraph));
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    Stream *stream;
    return DRIVER(cuStreamIsCapturing, (hStream, captureStatus),
                  sim_capture_status(resolve_stream(hStream), captureStatus, &stream));
}

static CUresult describe_capture(CUstream handle, CUstreamCaptureStatus *status, cuuint64_t *id,
                                 CUgraph *graph, const CUgraphNode **waits_for, size_t *count)
{
    Stream *stream;
    CUresult result = sim_capture_status(resolve_stream(handle), status, &stream);
    if (result || !stream->capture)
        return result;
    (void)SIM_OUTPUT(id, stream->capture->id);
    (void)SIM_OUTPUT(graph, stream->capture->graph);
    (void)SIM_OUTPUT(waits_for, stream->frontier.nodes);
    (void)SIM_OUTPUT(count, stream->frontier.count);
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCaptureInfo(CUstream hStream, CUstreamCaptureStatus *captureStatus_out,
                                cuuint64_t *id_out, CUgraph *graph_out, const CUgraphNode **dependencies_out,
                                const CUgraphEdgeData **edgeData_out, size_t *numDependencies_out)
{
    (void)SIM_OUTPUT(edgeData_out, NULL);
    return DRIVER(
        cuStreamGetCaptureInfo,
        (hStream, captureStatus_out, id_out, graph_out, dependencies_out, edgeData_out, numDependencies_out),
        describe_capture(hStream, captureStatus_out, id_out, graph_out, dependencies_out,
                         numDependencies_out));
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    return DRIVER(cuThreadExchangeStreamCaptureMode, (mode), sim_capture_exchange_mode(mode));
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    return DRIVER(cuEventCreate, (phEvent, Flags), sim_event_create(phEvent, Flags));
}

CUresult cuEventDestroy(CUevent hEvent)
{
    return DRIVER(cuEventDestroy, (hEvent), sim_event_destroy(hEvent));
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    return DRIVER(cuEventRecord, (hEvent, hStream), sim_event_record(hEvent, resolve_stream(hStream)));
}

/* An external event becomes a node of the graph, and not a part of its capture. That node is not simulated,
 * so a wait for the event ends at once. */
CUresult cuEventRecordWithFlags(CUevent hEvent, CUstream hStream, unsigned flags)
{
    return DRIVER(cuEventRecordWithFlags, (hEvent, hStream, flags),
                  flags & CU_EVENT_RECORD_EXTERNAL ? CUDA_SUCCESS
                                                   : sim_event_record(hEvent, resolve_stream(hStream)));
}

CUresult cuEventQuery(CUevent hEvent)
{
    return DRIVER(cuEventQuery, (hEvent), sim_event_query(hEvent));
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    return DRIVER(cuEventSynchronize, (hEvent), sim_event_synchronize(hEvent));
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    return DRIVER(cuEventElapsedTime, (pMilliseconds, hStart, hEnd),
                  sim_event_elapsed(pMilliseconds, hStart, hEnd));
}

/* The headers map these names to their _v2 versions, but the driver still exports the old names too. */
#undef cuEventElapsedTime
#undef cuEventDestroy
#undef cuStreamDestroy
CUresult cuEventElapsedTime(float *, CUevent, CUevent) __attribute__((alias("cuEventElapsedTime_v2")));
CUresult cuEventDestroy(CUevent) __attribute__((alias("cuEventDestroy_v2")));
CUresult cuStreamDestroy(CUstream) __attribute__((alias("cuStreamDestroy_v2")));
