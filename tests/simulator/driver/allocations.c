/* Device, pinned, managed and pooled memory. */
#include "driver/driver.h"

#define CURRENT_DEVICE (-1)

struct CUmemPoolHandle_st {
    int device;
};

static CUresult allocate(MemoryKind kind, CUdeviceptr *address, size_t bytes, int device)
{
    return sim_allocate(kind, (void **)address, bytes, device);
}

/* A free that is not stream-ordered waits for the device. */
static CUresult wait_and_free(unsigned kinds, const void *address)
{
    CUresult status = sim_capture_forbid_unsafe();
    if (status)
        return status;
    int device = sim_place_of(address).device;
    if (device >= 0)
        sim_device_await(device);
    return sim_free(kinds, address);
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    return DRIVER(cuMemAlloc, (dptr, bytesize), allocate(MEMORY_DEVICE, dptr, bytesize, CURRENT_DEVICE));
}

CUresult cuMemAllocPitch(CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes, size_t Height,
                         unsigned ElementSizeBytes)
{
    return DRIVER(
        cuMemAllocPitch, (dptr, pPitch, WidthInBytes, Height, ElementSizeBytes),
        allocate(MEMORY_DEVICE, dptr, (*pPitch = (WidthInBytes + 511) / 512 * 512) * Height, CURRENT_DEVICE));
}

CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t bytesize, unsigned flags)
{
    return DRIVER(cuMemAllocManaged, (dptr, bytesize, flags),
                  allocate(MEMORY_MANAGED, dptr, bytesize, CURRENT_DEVICE));
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    return DRIVER(cuMemFree, (dptr),
                  wait_and_free(1 << MEMORY_DEVICE | 1 << MEMORY_MANAGED | 1 << MEMORY_POOL, pointer(dptr)));
}

CUresult cuMemAllocHost(void **pp, size_t bytesize)
{
    return DRIVER(cuMemAllocHost, (pp, bytesize), sim_allocate(MEMORY_PINNED, pp, bytesize, CURRENT_DEVICE));
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags)
{
    return DRIVER(cuMemHostAlloc, (pp, bytesize, Flags),
                  sim_allocate(MEMORY_PINNED, pp, bytesize, CURRENT_DEVICE));
}

CUresult cuMemFreeHost(void *p)
{
    return DRIVER(cuMemFreeHost, (p), wait_and_free(1 << MEMORY_PINNED, p));
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags)
{
    return DRIVER(cuMemHostRegister, (p, bytesize, Flags),
                  sim_register_memory(MEMORY_REGISTERED, p, bytesize, CURRENT_DEVICE));
}

CUresult cuMemHostUnregister(void *p)
{
    return DRIVER(cuMemHostUnregister, (p), wait_and_free(1 << MEMORY_REGISTERED, p));
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    return DRIVER(cuMemGetInfo, (free, total),
                  IN_CONTEXT(SIM_OUTPUT(free, sim_free_bytes(sim_context_current()->device)) |
                             SIM_OUTPUT(total, sim_settings()->memory_bytes)));
}

static CUmemoryPool new_pool(int device)
{
    CUmemoryPool pool = sim_new(sizeof *pool);
    pool->device = device;
    return pool;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *poolProps)
{
    int device = poolProps->location.id;
    return DRIVER(cuMemPoolCreate, (pool, poolProps), ON_DEVICE(device, SIM_OUTPUT(pool, new_pool(device))));
}

CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    return DRIVER(cuMemPoolDestroy, (pool), pool ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t minBytesToKeep)
{
    return DRIVER(cuMemPoolTrimTo, (pool, minBytesToKeep), pool ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
}

static CUresult allocate_in_order(CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream handle)
{
    Stream *stream;
    CUresult status = sim_stream_find(resolve_stream(handle), NULL, &stream);
    return status ? status
                  : allocate(MEMORY_POOL, address, bytes, pool ? pool->device : stream->context->device);
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    return DRIVER(cuMemAllocAsync, (dptr, bytesize, hStream),
                  allocate_in_order(dptr, bytesize, NULL, hStream));
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *dptr, size_t bytesize, CUmemoryPool pool, CUstream hStream)
{
    return DRIVER(cuMemAllocFromPoolAsync, (dptr, bytesize, pool, hStream),
                  allocate_in_order(dptr, bytesize, pool, hStream));
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    return DRIVER(cuMemFreeAsync, (dptr, hStream),
                  sim_free(1 << MEMORY_POOL | 1 << MEMORY_DEVICE, pointer(dptr)));
}

static CUresult describe_pointer(void *answer, CUpointer_attribute attribute, CUdeviceptr address)
{
    Place place = sim_place_of(pointer(address));
    bool pinned = place.kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
    if (place.kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE)
        return CUDA_ERROR_INVALID_VALUE;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        return SIM_OUTPUT((CUdeviceptr *)answer, address);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        return SIM_OUTPUT((int *)answer, place.device);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        return SIM_OUTPUT((unsigned *)answer, pinned ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    default:
        return sim_not_simulated("this attribute of cuPointerGetAttribute", CUDA_ERROR_NOT_SUPPORTED);
    }
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    return DRIVER(cuPointerGetAttribute, (data, attribute, ptr), describe_pointer(data, attribute, ptr));
}
