/* Allocations, copies and memsets. */
#include "runtime/runtime.h"

#include "driver/driver.h"

/* Unlike the driver, the runtime accepts a size of 0 and a null pointer. */
#define UNLESS_EMPTY(result, size, body) ((size) ? (body) : SIM_OUTPUT(result, NULL))
#define UNLESS_NULL(pointer, body) ((pointer) ? (body) : CUDA_SUCCESS)

cudaError_t cudaMalloc(void **devPtr, size_t size)
{
    return RUNTIME(cudaMalloc_v3020, (devPtr, size),
                   UNLESS_EMPTY(devPtr, size, cuMemAlloc((CUdeviceptr *)devPtr, size)));
}

cudaError_t cudaMallocPitch(void **devPtr, size_t *pitch, size_t width, size_t height)
{
    return RUNTIME(cudaMallocPitch_v3020, (devPtr, pitch, width, height),
                   cuMemAllocPitch((CUdeviceptr *)devPtr, pitch, width, height, 4));
}

cudaError_t cudaMallocManaged(void **devPtr, size_t size, unsigned flags)
{
    return RUNTIME(cudaMallocManaged_v6000, (devPtr, size, flags),
                   cuMemAllocManaged((CUdeviceptr *)devPtr, size, flags));
}

cudaError_t cudaFree(void *devPtr)
{
    return RUNTIME(cudaFree_v3020, (devPtr), UNLESS_NULL(devPtr, cuMemFree(address(devPtr))));
}

cudaError_t cudaMallocHost(void **ptr, size_t size)
{
    return RUNTIME(cudaMallocHost_v3020, (ptr, size), UNLESS_EMPTY(ptr, size, cuMemHostAlloc(ptr, size, 0)));
}

cudaError_t cudaHostAlloc(void **pHost, size_t size, unsigned flags)
{
    return RUNTIME(cudaHostAlloc_v3020, (pHost, size, flags),
                   UNLESS_EMPTY(pHost, size, cuMemHostAlloc(pHost, size, flags)));
}

cudaError_t cudaFreeHost(void *ptr)
{
    return RUNTIME(cudaFreeHost_v3020, (ptr), UNLESS_NULL(ptr, cuMemFreeHost(ptr)));
}

cudaError_t cudaHostRegister(void *ptr, size_t size, unsigned flags)
{
    return RUNTIME(cudaHostRegister_v4000, (ptr, size, flags), cuMemHostRegister(ptr, size, flags));
}

cudaError_t cudaHostUnregister(void *ptr)
{
    return RUNTIME(cudaHostUnregister_v4000, (ptr), cuMemHostUnregister(ptr));
}

cudaError_t cudaMemGetInfo(size_t *free, size_t *total)
{
    return RUNTIME(cudaMemGetInfo_v3020, (free, total), cuMemGetInfo(free, total));
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *memPool, const struct cudaMemPoolProps *poolProps)
{
    CUmemPoolProps properties = {.location.id = poolProps->location.id};
    return RUNTIME(cudaMemPoolCreate_v11020, (memPool, poolProps), cuMemPoolCreate(memPool, &properties));
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t memPool)
{
    return RUNTIME(cudaMemPoolDestroy_v11020, (memPool), cuMemPoolDestroy(memPool));
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t memPool, size_t minBytesToKeep)
{
    return RUNTIME(cudaMemPoolTrimTo_v11020, (memPool, minBytesToKeep),
                   cuMemPoolTrimTo(memPool, minBytesToKeep));
}

cudaError_t cudaMallocAsync(void **devPtr, size_t size, cudaStream_t hStream)
{
    return RUNTIME(cudaMallocAsync_v11020, (devPtr, size, hStream),
                   UNLESS_EMPTY(devPtr, size, cuMemAllocAsync((CUdeviceptr *)devPtr, size, hStream)));
}

cudaError_t cudaMallocFromPoolAsync(void **ptr, size_t size, cudaMemPool_t memPool, cudaStream_t stream)
{
    return RUNTIME(cudaMallocFromPoolAsync_v11020, (ptr, size, memPool, stream),
                   cuMemAllocFromPoolAsync((CUdeviceptr *)ptr, size, memPool, stream));
}

cudaError_t cudaFreeAsync(void *devPtr, cudaStream_t hStream)
{
    return RUNTIME(cudaFreeAsync_v11020, (devPtr, hStream),
                   UNLESS_NULL(devPtr, cuMemFreeAsync(address(devPtr), hStream)));
}

static CUresult copy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind)
{
    if (kind == cudaMemcpyHostToDevice)
        return cuMemcpyHtoD(address(to), from, bytes);
    if (kind == cudaMemcpyDeviceToHost)
        return cuMemcpyDtoH(to, address(from), bytes);
    return cuMemcpy(address(to), address(from), bytes);
}

static CUresult copy_async(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                           cudaStream_t stream)
{
    if (kind == cudaMemcpyHostToDevice)
        return cuMemcpyHtoDAsync(address(to), from, bytes, stream);
    if (kind == cudaMemcpyDeviceToHost)
        return cuMemcpyDtoHAsync(to, address(from), bytes, stream);
    return cuMemcpyAsync(address(to), address(from), bytes, stream);
}

cudaError_t cudaMemcpy(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind)
{
    return RUNTIME(cudaMemcpy_v3020, (dst, src, count, kind), copy(dst, src, count, kind));
}

cudaError_t cudaMemcpyAsync(void *dst, const void *src, size_t count, enum cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    return RUNTIME(cudaMemcpyAsync_v3020, (dst, src, count, kind, stream),
                   copy_async(dst, src, count, kind, stream));
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *src, size_t count, size_t offset,
                               enum cudaMemcpyKind kind)
{
    return RUNTIME(cudaMemcpyToSymbol_v3020, (symbol, src, count, offset, kind),
                   copy((char *)symbol + offset, src, count, kind));
}

cudaError_t cudaMemcpyFromSymbol(void *dst, const void *symbol, size_t count, size_t offset,
                                 enum cudaMemcpyKind kind)
{
    return RUNTIME(cudaMemcpyFromSymbol_v3020, (dst, symbol, count, offset, kind),
                   copy(dst, (const char *)symbol + offset, count, kind));
}

static CUDA_MEMCPY2D rows(void *to, const void *from, size_t width, size_t height)
{
    return (CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .srcDevice = address(from),
                           .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                           .dstDevice = address(to),
                           .WidthInBytes = width,
                           .Height = height};
}

cudaError_t cudaMemcpy2D(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                         size_t height, enum cudaMemcpyKind kind)
{
    CUDA_MEMCPY2D shape = rows(dst, src, width, height);
    return RUNTIME(cudaMemcpy2D_v3020, (dst, dpitch, src, spitch, width, height, kind), cuMemcpy2D(&shape));
}

cudaError_t cudaMemcpy2DAsync(void *dst, size_t dpitch, const void *src, size_t spitch, size_t width,
                              size_t height, enum cudaMemcpyKind kind, cudaStream_t stream)
{
    CUDA_MEMCPY2D shape = rows(dst, src, width, height);
    return RUNTIME(cudaMemcpy2DAsync_v3020, (dst, dpitch, src, spitch, width, height, kind, stream),
                   cuMemcpy2DAsync(&shape, stream));
}

#define BETWEEN(to, from, body)                                                                              \
    (sim_device_exists(to) && sim_device_exists(from) ? (body) : CUDA_ERROR_INVALID_DEVICE)

cudaError_t cudaMemcpyPeer(void *dst, int dstDevice, const void *src, int srcDevice, size_t count)
{
    return RUNTIME(cudaMemcpyPeer_v4000, (dst, dstDevice, src, srcDevice, count),
                   BETWEEN(dstDevice, srcDevice,
                           cuMemcpyPeer(address(dst), sim_primary_context(dstDevice), address(src),
                                        sim_primary_context(srcDevice), count)));
}

cudaError_t cudaMemcpyPeerAsync(void *dst, int dstDevice, const void *src, int srcDevice, size_t count,
                                cudaStream_t stream)
{
    return RUNTIME(cudaMemcpyPeerAsync_v4000, (dst, dstDevice, src, srcDevice, count, stream),
                   BETWEEN(dstDevice, srcDevice,
                           cuMemcpyPeerAsync(address(dst), sim_primary_context(dstDevice), address(src),
                                             sim_primary_context(srcDevice), count, stream)));
}

cudaError_t cudaMemset(void *devPtr, int value, size_t count)
{
    return RUNTIME(cudaMemset_v3020, (devPtr, value, count), cuMemsetD8(address(devPtr), value, count));
}

cudaError_t cudaMemsetAsync(void *devPtr, int value, size_t count, cudaStream_t stream)
{
    return RUNTIME(cudaMemsetAsync_v3020, (devPtr, value, count, stream),
                   cuMemsetD8Async(address(devPtr), value, count, stream));
}

cudaError_t cudaMemset2D(void *devPtr, size_t pitch, int value, size_t width, size_t height)
{
    return RUNTIME(cudaMemset2D_v3020, (devPtr, pitch, value, width, height),
                   cuMemsetD2D8(address(devPtr), pitch, value, width, height));
}

cudaError_t cudaMemset2DAsync(void *devPtr, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream)
{
    return RUNTIME(cudaMemset2DAsync_v3020, (devPtr, pitch, value, width, height, stream),
                   cuMemsetD2D8Async(address(devPtr), pitch, value, width, height, stream));
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *p)
{
    CUDA_MEMCPY2D shape =
        rows(p->dstPtr.ptr, p->srcPtr.ptr, p->extent.width, p->extent.height * p->extent.depth);
    return RUNTIME(cudaMemcpy3D_v3020, (p), cuMemcpy2D(&shape));
}

cudaError_t cudaMemPrefetchAsync(const void *devPtr, size_t count, struct cudaMemLocation location,
                                 unsigned flags, cudaStream_t stream)
{
    int device = location.type == cudaMemLocationTypeDevice ? location.id : -1;
    return RUNTIME(cudaMemPrefetchAsync_v12020, (devPtr, count, location, flags, stream),
                   sim_prefetch(devPtr, count, device, resolve_stream(stream)));
}

cudaError_t cudaMemAdvise(const void *devPtr, size_t count, enum cudaMemoryAdvise advice,
                          struct cudaMemLocation location)
{
    return RUNTIME(cudaMemAdvise_v12020, (devPtr, count, advice, location), CUDA_SUCCESS);
}

/* An array's handle is the address of its memory. */
static CUresult allocate_array(void *array, const struct cudaChannelFormatDesc *format,
                               struct cudaExtent extent)
{
    size_t elements = extent.width * (extent.height ?: 1) * (extent.depth ?: 1);
    return cuMemAlloc(array, elements * (size_t)(format->x + format->y + format->z + format->w) / 8);
}

cudaError_t cudaMallocArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc, size_t width,
                            size_t height, unsigned flags)
{
    return RUNTIME(cudaMallocArray_v3020, (array, desc, width, height, flags),
                   allocate_array(array, desc, (struct cudaExtent){width, height, 0}));
}

cudaError_t cudaMalloc3DArray(cudaArray_t *array, const struct cudaChannelFormatDesc *desc,
                              struct cudaExtent extent, unsigned flags)
{
    return RUNTIME(cudaMalloc3DArray_v3020, (array, desc, extent, flags),
                   allocate_array(array, desc, extent));
}

/* Only the first level is allocated. */
cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t *mipmappedArray,
                                     const struct cudaChannelFormatDesc *desc, struct cudaExtent extent,
                                     unsigned numLevels, unsigned flags)
{
    return RUNTIME(cudaMallocMipmappedArray_v5000, (mipmappedArray, desc, extent, numLevels, flags),
                   allocate_array(mipmappedArray, desc, extent));
}

cudaError_t cudaFreeArray(cudaArray_t array)
{
    return RUNTIME(cudaFreeArray_v3020, (array), UNLESS_NULL(array, cuMemFree(address(array))));
}

cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t mipmappedArray)
{
    return RUNTIME(cudaFreeMipmappedArray_v5000, (mipmappedArray),
                   UNLESS_NULL(mipmappedArray, cuMemFree(address(mipmappedArray))));
}

/* With unified addressing, pinned memory has the same address on the device. */
cudaError_t cudaHostGetDevicePointer(void **pDevice, void *pHost, unsigned flags)
{
    return RUNTIME(cudaHostGetDevicePointer_v3020, (pDevice, pHost, flags),
                   sim_place_of(pHost).kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED ? SIM_OUTPUT(pDevice, pHost)
                                                                                 : CUDA_ERROR_INVALID_VALUE);
}
