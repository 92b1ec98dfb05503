/* A runtime that does nothing and takes no lock, so that only the cost of a wrapper is measured. */
#include <cuda_runtime_api.h>

void __cudaRegisterFunction(void);
void __cudaRegisterFunction(void)
{
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args, size_t sharedMem,
                             cudaStream_t stream)
{
    (void)func, (void)gridDim, (void)blockDim, (void)args, (void)sharedMem, (void)stream;
    return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize(void)
{
    return cudaSuccess;
}
