/* The calls that fill in a structure whose layout differs between CUDA 12 and 13. This file is compiled
 * against the headers of both versions, so it includes no header of device/. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <string.h>

#include "runtime/queries.h"

static int attribute_of(int device, enum cudaDeviceAttr attribute)
{
    return runtime_device_attribute(device, attribute);
}

static void describe_device(void *result, int device)
{
    struct cudaDeviceProp *properties = result;
#define OF(attribute) attribute_of(device, cudaDevAttr##attribute)
    *properties = (struct cudaDeviceProp){
        .totalGlobalMem = runtime_device_bytes(),
        .major = OF(ComputeCapabilityMajor),
        .minor = OF(ComputeCapabilityMinor),
        .multiProcessorCount = OF(MultiProcessorCount),
        .warpSize = OF(WarpSize),
        .maxThreadsPerBlock = OF(MaxThreadsPerBlock),
        .maxThreadsPerMultiProcessor = OF(MaxThreadsPerMultiProcessor),
        .maxBlocksPerMultiProcessor = OF(MaxBlocksPerMultiprocessor),
        .maxThreadsDim = {OF(MaxBlockDimX), OF(MaxBlockDimY), OF(MaxBlockDimZ)},
        .maxGridSize = {OF(MaxGridDimX), OF(MaxGridDimY), OF(MaxGridDimZ)},
        .sharedMemPerBlock = OF(MaxSharedMemoryPerBlock),
        .sharedMemPerBlockOptin = OF(MaxSharedMemoryPerBlockOptin),
        .sharedMemPerMultiprocessor = OF(MaxSharedMemoryPerMultiprocessor),
        .regsPerBlock = OF(MaxRegistersPerBlock),
        .regsPerMultiprocessor = OF(MaxRegistersPerMultiprocessor),
        .l2CacheSize = OF(L2CacheSize),
        .memoryBusWidth = OF(GlobalMemoryBusWidth),
        .unifiedAddressing = OF(UnifiedAddressing),
        .managedMemory = OF(ManagedMemory),
        .cooperativeLaunch = OF(CooperativeLaunch),
        .pciBusID = OF(PciBusId),
        .uuid = {{(char)(device + 1)}},
    };
    (void)snprintf(properties->name, sizeof properties->name, "%s", runtime_device_name());
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device)
{
    return runtime_describe_device(prop, device, describe_device);
}

/* Later minor versions add fields at the end. An older caller's structure has no room for them, so they are
 * not written. */
static void describe_kernel(void *result, KernelAttributes values)
{
    struct cudaFuncAttributes *attributes = result;
    memset(attributes, 0, offsetof(struct cudaFuncAttributes, clusterDimMustBeSet));
    attributes->numRegs = values.registers;
    attributes->sharedSizeBytes = values.static_shared_bytes;
    attributes->maxThreadsPerBlock = values.max_threads;
    attributes->maxDynamicSharedSizeBytes = values.max_dynamic_shared_bytes;
    attributes->ptxVersion = attributes->binaryVersion = values.architecture;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func)
{
    return runtime_describe_kernel(attr, func, describe_kernel);
}

#if CUDART_VERSION < 13000
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *captureStatus_out,
                                     unsigned long long *id_out, cudaGraph_t *graph_out,
                                     const cudaGraphNode_t **dependencies_out, size_t *numDependencies_out)
{
    return runtime_capture_info(stream, captureStatus_out, id_out, graph_out, dependencies_out, NULL,
                                numDependencies_out);
}
#else
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *captureStatus_out,
                                     unsigned long long *id_out, cudaGraph_t *graph_out,
                                     const cudaGraphNode_t **dependencies_out,
                                     const cudaGraphEdgeData **edgeData_out, size_t *numDependencies_out)
{
    return runtime_capture_info(stream, captureStatus_out, id_out, graph_out, dependencies_out, edgeData_out,
                                numDependencies_out);
}
#endif
