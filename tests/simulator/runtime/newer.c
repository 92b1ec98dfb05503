/* Calls that CUDA 13.1 and 13.2 add, which the headers of 13.0 lack. */
#include "runtime/runtime.h"

#include "device/settings.h"
#include "device/streams.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#if CUDART_VERSION < 13020
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define cudaMemcpyWithAttributesAsync cudaMemcpyWithAttributesAsync_ptsz
#endif
typedef struct {
    void *dst;
    const void *src;
    size_t size;
    struct cudaMemcpyAttributes *attr;
    cudaStream_t stream;
} cudaMemcpyWithAttributesAsync_v13020_params;
#endif

#if CUDART_VERSION < 13010
typedef struct cudaExecutionContext_st *cudaExecutionContext_t;
typedef struct {
    cudaExecutionContext_t *ctx;
    int device;
} cudaDeviceGetExecutionCtx_v13010_params;
typedef struct {
    cudaExecutionContext_t ctx;
} cudaExecutionCtxSynchronize_v13010_params;
#endif

cudaError_t cudaMemcpyWithAttributesAsync(void *dst, const void *src, size_t size,
                                          struct cudaMemcpyAttributes *attr, cudaStream_t stream)
{
    return RUNTIME(cudaMemcpyWithAttributesAsync_v13020, (dst, src, size, attr, stream),
                   cuMemcpyAsync(address(dst), address(src), size, stream));
}

/* Green contexts are not simulated, so an execution context is always a device's primary context. */
cudaError_t cudaDeviceGetExecutionCtx(cudaExecutionContext_t *ctx, int device)
{
    return RUNTIME(cudaDeviceGetExecutionCtx_v13010, (ctx, device),
                   sim_device_exists(device)
                       ? SIM_OUTPUT(ctx, (cudaExecutionContext_t)sim_primary_context(device))
                       : CUDA_ERROR_INVALID_DEVICE);
}

cudaError_t cudaExecutionCtxSynchronize(cudaExecutionContext_t ctx)
{
    return RUNTIME(cudaExecutionCtxSynchronize_v13010, (ctx), cuCtxSynchronize_v2((CUcontext)ctx));
}
