/* The calls that only query a device, kernel, pointer or stream, or set an option that has no effect here. */
#include "runtime/queries.h"

#include <stdio.h>

#include "device/memory.h"
#include "device/settings.h"
#include "runtime/runtime.h"

/* Like RUNTIME_CALL, but reports the call under the function name `name`. */
#define RUNTIME_AS(name, layout, arguments, body)                                                            \
    runtime_result(SIM_NAMED_CALL(CUPTI_CB_DOMAIN_RUNTIME_API, name, layout, arguments, NULL, body))

int runtime_device_attribute(int device, int attribute)
{
    int value = 0;
    cuDeviceGetAttribute(&value, attribute, device);
    return value;
}

size_t runtime_device_bytes(void)
{
    return sim_settings()->memory_bytes;
}

const char *runtime_device_name(void)
{
    return SIM_DEVICE_NAME;
}

cudaError_t runtime_describe_device(void *result, int device, void (*describe)(void *result, int device))
{
    return RUNTIME_AS("cudaGetDeviceProperties", cudaGetDeviceProperties_v12000, (result, device),
                      sim_device_exists(device) ? (describe(result, device), 0) : cudaErrorInvalidDevice);
}

static KernelAttributes attributes_of(CUfunction kernel)
{
    KernelAttributes values;
    cuFuncGetAttribute(&values.registers, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel);
    cuFuncGetAttribute(&values.static_shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel);
    cuFuncGetAttribute(&values.max_threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel);
    cuFuncGetAttribute(&values.max_dynamic_shared_bytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                       kernel);
    cuFuncGetAttribute(&values.architecture, CU_FUNC_ATTRIBUTE_PTX_VERSION, kernel);
    return values;
}

/* Evaluates `body`, in which `kernel` is the driver's handle for `function`. */
#define OF_KERNEL(function, body)                                                                            \
    ({                                                                                                       \
        CUfunction kernel = (CUfunction)sim_kernel_find(function);                                           \
        kernel ? (int)(body) : cudaErrorInvalidDeviceFunction;                                               \
    })

cudaError_t runtime_describe_kernel(void *result, const void *function,
                                    void (*describe)(void *result, KernelAttributes values))
{
    return RUNTIME_AS("cudaFuncGetAttributes", cudaFuncGetAttributes_v3020, (result, function),
                      WITH_CONTEXT(OF_KERNEL(function, (describe(result, attributes_of(kernel)), 0))));
}

cudaError_t runtime_capture_info(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                 unsigned long long *id, cudaGraph_t *graph,
                                 const cudaGraphNode_t **waits_for, const cudaGraphEdgeData **edges,
                                 size_t *count)
{
    return RUNTIME_AS(
        "cudaStreamGetCaptureInfo", cudaStreamGetCaptureInfo_v12030,
        (stream, status, id, graph, waits_for, edges, count),
        WITH_CONTEXT(cuStreamGetCaptureInfo(stream, (CUstreamCaptureStatus *)status, (cuuint64_t *)id, graph,
                                            waits_for, (const CUgraphEdgeData **)edges, count)));
}

cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value)
{
    return RUNTIME(cudaFuncSetAttribute_v9000, (func, attr, value),
                   OF_KERNEL(func, cuFuncSetAttribute(kernel, (CUfunction_attribute)attr, value)));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *numBlocks, const void *func,
                                                                   int blockSize, size_t dynamicSMemSize,
                                                                   unsigned flags)
{
    return RUNTIME(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags_v7000,
                   (numBlocks, func, blockSize, dynamicSMemSize, flags),
                   OF_KERNEL(func, cuOccupancyMaxActiveBlocksPerMultiprocessor(numBlocks, kernel, blockSize,
                                                                               dynamicSMemSize)));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, const void *func, int blockSize,
                                                          size_t dynamicSMemSize)
{
    return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(numBlocks, func, blockSize, dynamicSMemSize,
                                                                  0);
}

/* CUDA 13 adds reserved fields. The structure of a CUDA 12 caller has no room for them, so they are not
 * written. */
static int describe_pointer(struct cudaPointerAttributes *attributes, const void *pointer)
{
    Place place = sim_place_of(pointer);
    attributes->type = place.kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE  ? cudaMemoryTypeUnregistered
                       : place.kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED  ? cudaMemoryTypeHost
                       : place.kind == CUPTI_ACTIVITY_MEMORY_KIND_MANAGED ? cudaMemoryTypeManaged
                                                                          : cudaMemoryTypeDevice;
    attributes->device = place.device < 0 ? cudaInvalidDeviceId : place.device;
    attributes->devicePointer = attributes->type == cudaMemoryTypeUnregistered ? NULL : (void *)pointer;
    attributes->hostPointer = attributes->type == cudaMemoryTypeDevice ? NULL : (void *)pointer;
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *ptr)
{
    return RUNTIME(cudaPointerGetAttributes_v4000, (attributes, ptr), describe_pointer(attributes, ptr));
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *leastPriority, int *greatestPriority)
{
    return RUNTIME(cudaDeviceGetStreamPriorityRange_v5050, (leastPriority, greatestPriority),
                   cuCtxGetStreamPriorityRange(leastPriority, greatestPriority));
}

cudaError_t cudaStreamGetPriority(cudaStream_t hStream, int *priority)
{
    return RUNTIME(cudaStreamGetPriority_v5050, (hStream, priority), SIM_OUTPUT(priority, 0));
}

cudaError_t cudaDeviceGetPCIBusId(char *pciBusId, int len, int device)
{
    return RUNTIME_CALL(cudaDeviceGetPCIBusId_v4010, (pciBusId, len, device), NULL,
                        snprintf(pciBusId, len, "0000:%02x:00.0", device + 1) < 0);
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *symbol, void **funcPtr, unsigned cudaVersion,
                                             unsigned long long flags,
                                             enum cudaDriverEntryPointQueryResult *driverStatus)
{
    return RUNTIME_CALL(cudaGetDriverEntryPointByVersion_v12050,
                        (symbol, funcPtr, cudaVersion, flags, driverStatus), NULL,
                        cuGetProcAddress(symbol, funcPtr, (int)cudaVersion, flags,
                                         (CUdriverProcAddressQueryResult *)driverStatus));
}
