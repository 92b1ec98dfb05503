/* Each thread's current device and last error, and the registration functions that nvcc's generated code
 * calls. */
#include "runtime/runtime.h"

#include <cudaProfiler.h>
#include <cuda_profiler_api.h>
#include <stdatomic.h>

#include "device/memory.h"
#include "device/settings.h"

#define MAX_NESTED_LAUNCHES 8

static _Thread_local cudaError_t last_error;
static _Thread_local cudaLaunchConfig_t configurations[MAX_NESTED_LAUNCHES];
static _Thread_local int configuration_count;

/* The runtime keeps one reference to the primary context of each device that it has used. */
static CUresult use_device(int device)
{
    static _Atomic bool retained[SIM_MAX_DEVICES];
    if (!sim_device_exists(device))
        return CUDA_ERROR_INVALID_DEVICE;
    CUcontext context = sim_primary_context(device);
    CUresult status =
        atomic_exchange(&retained[device], true) ? CUDA_SUCCESS : cuDevicePrimaryCtxRetain(&context, device);
    return status ? status : cuCtxSetCurrent(context);
}

CUresult runtime_bind_context(void)
{
    return sim_context_current() ? CUDA_SUCCESS : use_device(0);
}

static int current_device(void)
{
    return sim_context_current() ? sim_context_current()->device : 0;
}

cudaError_t runtime_result(int status)
{
    if (status && status != cudaErrorNotReady)
        last_error = status;
    return status;
}

#define WITHOUT_CONTEXT(layout, arguments, body) RUNTIME_CALL(layout, arguments, NULL, body)

cudaError_t cudaPeekAtLastError(void)
{
    return WITHOUT_CONTEXT(nothing, (0), last_error);
}

cudaError_t cudaGetLastError(void)
{
    cudaError_t error = WITHOUT_CONTEXT(nothing, (0), last_error);
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorName(cudaError_t error)
{
    const char *name;
    cuGetErrorName((CUresult)error, &name);
    return name;
}

const char *cudaGetErrorString(cudaError_t error)
{
    return cudaGetErrorName(error);
}

cudaError_t cudaRuntimeGetVersion(int *runtimeVersion)
{
    return (cudaError_t)SIM_OUTPUT(runtimeVersion, CUDART_VERSION);
}

cudaError_t cudaDriverGetVersion(int *driverVersion)
{
    return (cudaError_t)cuDriverGetVersion(driverVersion);
}

cudaError_t cudaGetDeviceCount(int *count)
{
    return WITHOUT_CONTEXT(cudaGetDeviceCount_v3020, (count), cuDeviceGetCount(count));
}

cudaError_t cudaGetDevice(int *device)
{
    return WITHOUT_CONTEXT(cudaGetDevice_v3020, (device), SIM_OUTPUT(device, current_device()));
}

cudaError_t cudaSetDevice(int device)
{
    return WITHOUT_CONTEXT(cudaSetDevice_v3020, (device), use_device(device));
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device)
{
    return WITHOUT_CONTEXT(cudaDeviceGetAttribute_v5000, (value, attr, device),
                           cuDeviceGetAttribute(value, (CUdevice_attribute)attr, device));
}

cudaError_t cudaDeviceCanAccessPeer(int *canAccessPeer, int device, int peerDevice)
{
    return WITHOUT_CONTEXT(cudaDeviceCanAccessPeer_v4000, (canAccessPeer, device, peerDevice),
                           cuDeviceCanAccessPeer(canAccessPeer, device, peerDevice));
}

cudaError_t cudaDeviceEnablePeerAccess(int peerDevice, unsigned flags)
{
    return RUNTIME(
        cudaDeviceEnablePeerAccess_v4000, (peerDevice, flags),
        cuCtxEnablePeerAccess(sim_device_exists(peerDevice) ? sim_primary_context(peerDevice) : NULL, flags));
}

cudaError_t cudaDeviceSynchronize(void)
{
    return RUNTIME(nothing, (0), cuCtxSynchronize());
}

cudaError_t cudaDeviceReset(void)
{
    return WITHOUT_CONTEXT(nothing, (0), cuDevicePrimaryCtxReset(current_device()));
}

cudaError_t cudaProfilerStart(void)
{
    return RUNTIME(nothing, (0), cuProfilerStart());
}

cudaError_t cudaProfilerStop(void)
{
    return RUNTIME(nothing, (0), cuProfilerStop());
}

void **__cudaRegisterFatBinary(void *binary)
{
    return binary;
}

void __cudaRegisterFatBinaryEnd(void **handle)
{
    (void)handle;
}

void __cudaUnregisterFatBinary(void **handle)
{
    (void)handle;
}

char __cudaInitModule(void **handle)
{
    return (char)(handle != NULL);
}

/* CUB refuses a kernel whose PTX version it was not compiled for. Returns the architecture of a fat binary
 * that has only one, or else 0. The wrapper has a pointer after two ints; the binary is a header and then its
 * images. */
static int only_architecture(void **wrapper)
{
    typedef struct {
        uint32_t kind, header_bytes;
        uint64_t bytes;
        uint32_t others[3], architecture;
    } Image;
    const char *binary = wrapper[1], *end = binary + 16 + *(const uint64_t *)(binary + 8);
    uint32_t architecture = ((const Image *)(binary + 16))->architecture;
    for (const char *at = binary + 16; at < end;
         at += ((const Image *)at)->header_bytes + ((const Image *)at)->bytes)
        if (((const Image *)at)->architecture != architecture)
            return 0;
    return (int)architecture;
}

void __cudaRegisterFunction(void **handle, const char *host_function, char *device_function, const char *name,
                            int thread_limit, uint3 *thread, uint3 *block, dim3 *block_size, dim3 *grid_size,
                            int *warp_size)
{
    (void)device_function, (void)thread_limit, (void)thread, (void)block, (void)block_size;
    (void)grid_size, (void)warp_size;
    sim_kernel_register(host_function, name);
    sim_kernel_find(host_function)->ptx_version = handle ? only_architecture(handle) : 0;
}

void __cudaRegisterVar(void **handle, char *host_variable, char *device_address, const char *name,
                       int external, size_t bytes, int constant, int global)
{
    (void)handle, (void)device_address, (void)name, (void)external, (void)constant, (void)global;
    sim_variable_register(host_variable, bytes);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream)
{
    if (configuration_count == MAX_NESTED_LAUNCHES)
        return cudaErrorMemoryAllocation;
    configurations[configuration_count++] = (cudaLaunchConfig_t){grid, block, shared_bytes, stream, NULL, 0};
    return cudaSuccess;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream)
{
    if (!configuration_count)
        return runtime_result(cudaErrorMissingConfiguration);
    const cudaLaunchConfig_t *configuration = &configurations[--configuration_count];
    *grid = configuration->gridDim;
    *block = configuration->blockDim;
    *shared_bytes = configuration->dynamicSmemBytes;
    *stream = configuration->stream;
    return cudaSuccess;
}
