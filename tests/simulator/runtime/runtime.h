/* The double of libcudart. Like the real one it makes driver calls, which CUPTI reports as nested in the
 * runtime call. */
#pragma once

#include <cuda_runtime_api.h>

#include "device/calls.h"
#include "device/kernels.h"

/* If the thread has no current context, makes the primary context of its device current. */
CUresult runtime_bind_context(void);
/* Saves an error for cudaGetLastError, and returns it. The runtime and the driver use the same error
 * numbers. */
cudaError_t runtime_result(int status);

#define RUNTIME_CALL(layout, arguments, kernel, body)                                                        \
    runtime_result(SIM_CALL(CUPTI_CB_DOMAIN_RUNTIME_API, layout, arguments, kernel, body))
#define WITH_CONTEXT(body)                                                                                   \
    ({                                                                                                       \
        int bound = runtime_bind_context();                                                                  \
        bound ? bound : (int)(body);                                                                         \
    })
#define RUNTIME(layout, arguments, body) RUNTIME_CALL(layout, arguments, NULL, WITH_CONTEXT(body))

static inline CUdeviceptr address(const void *pointer)
{
    return (CUdeviceptr)pointer;
}

/* The functions that nvcc's generated code calls. crt/host_runtime.h declares them only for C++. */
void **__cudaRegisterFatBinary(void *binary);
void __cudaRegisterFatBinaryEnd(void **handle);
void __cudaUnregisterFatBinary(void **handle);
char __cudaInitModule(void **handle);
void __cudaRegisterFunction(void **handle, const char *host_function, char *device_function, const char *name,
                            int thread_limit, uint3 *thread, uint3 *block, dim3 *block_size, dim3 *grid_size,
                            int *warp_size);
void __cudaRegisterVar(void **handle, char *host_variable, char *device_address, const char *name,
                       int external, size_t bytes, int constant, int global);
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream);
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *host_function);

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define __cudaLaunchKernel __cudaLaunchKernel_ptsz
#endif
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 gridDim, dim3 blockDim, void **args,
                               size_t sharedMem, cudaStream_t stream);
