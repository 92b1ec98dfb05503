/* Streams, their capture, and events. */
#include "runtime/runtime.h"

#include "driver/driver.h"

cudaError_t cudaStreamCreate(cudaStream_t *pStream)
{
    return RUNTIME(cudaStreamCreate_v3020, (pStream), cuStreamCreate(pStream, 0));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *pStream, unsigned flags)
{
    return RUNTIME(cudaStreamCreateWithFlags_v5000, (pStream, flags), cuStreamCreate(pStream, flags));
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *pStream, unsigned flags, int priority)
{
    return RUNTIME(cudaStreamCreateWithPriority_v5050, (pStream, flags, priority),
                   cuStreamCreateWithPriority(pStream, flags, priority));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream)
{
    return RUNTIME(cudaStreamDestroy_v5050, (stream), cuStreamDestroy(stream));
}

cudaError_t cudaStreamQuery(cudaStream_t stream)
{
    return RUNTIME(cudaStreamQuery_v3020, (stream), cuStreamQuery(stream));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream)
{
    return RUNTIME(cudaStreamSynchronize_v3020, (stream), cuStreamSynchronize(stream));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    return RUNTIME(cudaStreamWaitEvent_v3020, (stream, event, flags),
                   cuStreamWaitEvent(stream, event, flags));
}

/* The stream is held up for a fixed time. The function itself runs at once, on the calling thread. */
#define RUN_ON_HOST(stream, function_call)                                                                   \
    ({                                                                                                       \
        function_call;                                                                                       \
        sim_submit(resolve_stream(stream), (Work){.duration_ns = HOST_FUNCTION_NS, .asynchronous = true},    \
                   false);                                                                                   \
    })
#define HOST_FUNCTION_NS 30000

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t fn, void *userData)
{
    return RUNTIME(cudaLaunchHostFunc_v10000, (stream, fn, userData), RUN_ON_HOST(stream, fn(userData)));
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *userData,
                                  unsigned flags)
{
    return RUNTIME(cudaStreamAddCallback_v5000, (stream, callback, userData, flags),
                   RUN_ON_HOST(stream, callback(stream, cudaSuccess, userData)));
}

cudaError_t cudaStreamGetId(cudaStream_t hStream, unsigned long long *streamId)
{
    return RUNTIME(cudaStreamGetId_v12000, (hStream, streamId), cuStreamGetId(hStream, streamId));
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode)
{
    return RUNTIME(cudaStreamBeginCapture_v10000, (stream, mode),
                   cuStreamBeginCapture(stream, (CUstreamCaptureMode)mode));
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *pGraph)
{
    return RUNTIME(cudaStreamEndCapture_v10000, (stream, pGraph), cuStreamEndCapture(stream, pGraph));
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *pCaptureStatus)
{
    return RUNTIME(cudaStreamIsCapturing_v10000, (stream, pCaptureStatus),
                   cuStreamIsCapturing(stream, (CUstreamCaptureStatus *)pCaptureStatus));
}

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode)
{
    return RUNTIME(cudaThreadExchangeStreamCaptureMode_v10010, (mode),
                   cuThreadExchangeStreamCaptureMode((CUstreamCaptureMode *)mode));
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    return RUNTIME(cudaEventCreate_v3020, (event), cuEventCreate(event, 0));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    return RUNTIME(cudaEventCreateWithFlags_v3020, (event, flags), cuEventCreate(event, flags));
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    return RUNTIME(cudaEventDestroy_v3020, (event), cuEventDestroy(event));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    return RUNTIME(cudaEventRecord_v3020, (event, stream), cuEventRecord(event, stream));
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags)
{
    return RUNTIME(cudaEventRecordWithFlags_v11010, (event, stream, flags),
                   cuEventRecordWithFlags(event, stream, flags));
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    return RUNTIME(cudaEventQuery_v3020, (event), cuEventQuery(event));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    return RUNTIME(cudaEventSynchronize_v3020, (event), cuEventSynchronize(event));
}

cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end)
{
    return RUNTIME(cudaEventElapsedTime_v12080, (ms, start, end), cuEventElapsedTime(ms, start, end));
}
