/* The double of libcuda: thin entry points that call into device/. The doubles of the runtime and NCCL each
 * contain a private copy, because the real ones also call the driver without an exported symbol. Most files
 * here and in runtime/ are compiled a second time for per-thread default streams, for which the headers
 * rename the functions. */
#pragma once

#include "device/events.h"
#include "device/memory.h"
#include "device/settings.h"

#define DRIVER_LAUNCH(function, arguments, kernel, body)                                                     \
    (CUresult) SIM_CALL(CUPTI_CB_DOMAIN_DRIVER_API, function, arguments, sim_kernel_name(kernel), body)
#define DRIVER(function, arguments, body)                                                                    \
    (CUresult) SIM_CALL(CUPTI_CB_DOMAIN_DRIVER_API, function, arguments, NULL, body)

#define DEFAULT_KERNEL_NS 10000

/* Resolves the null stream, which is the per-thread default stream in the second compilation. */
static inline CUstream resolve_stream(CUstream stream)
{
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    return stream ? stream : CU_STREAM_PER_THREAD;
#else
    return stream;
#endif
}

static inline void *pointer(CUdeviceptr address)
{
    return (void *)address;
}

#define ON_DEVICE(device, body) (sim_device_exists(device) ? (CUresult)(body) : CUDA_ERROR_INVALID_DEVICE)
#define IN_CONTEXT(body) (sim_context_current() ? (CUresult)(body) : CUDA_ERROR_INVALID_CONTEXT)
