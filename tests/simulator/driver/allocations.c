/* Device, pinned, managed and pooled memory, and virtual memory management. */
#include "driver/driver.h"

#include <sys/mman.h>

#define GRANULE_BYTES (2 << 20)
#define CURRENT_DEVICE (-1)

struct CUmemPoolHandle_st {
    int device;
};

static CUresult allocate(MemoryKind kind, CUdeviceptr *address, size_t bytes, int device)
{
    return sim_allocate(kind, (void **)address, bytes, device);
}

/* A plain free waits for the device. */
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
                  sim_adopt(MEMORY_REGISTERED, p, bytesize, CURRENT_DEVICE));
}

CUresult cuMemHostUnregister(void *p)
{
    return DRIVER(cuMemHostUnregister, (p), wait_and_free(1 << MEMORY_REGISTERED, p));
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    return DRIVER(cuMemGetInfo, (free, total),
                  IN_CONTEXT(SIM_GIVE(free, sim_free_bytes(sim_context_current()->device)) |
                             SIM_GIVE(total, sim_settings()->memory_bytes)));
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
    return DRIVER(cuMemPoolCreate, (pool, poolProps), ON_DEVICE(device, SIM_GIVE(pool, new_pool(device))));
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
    CUresult status = sim_stream_find(meant(handle), NULL, &stream);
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

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
                                       CUmemAllocationGranularity_flags option)
{
    return DRIVER(cuMemGetAllocationGranularity, (granularity, prop, option),
                  SIM_GIVE(granularity, GRANULE_BYTES));
}

#define IN_GRANULES(bytes, body) ((bytes) % GRANULE_BYTES ? CUDA_ERROR_INVALID_VALUE : (CUresult)(body))

static CUresult reserve(CUdeviceptr *address, size_t bytes)
{
    void *range = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return range == MAP_FAILED ? CUDA_ERROR_OUT_OF_MEMORY : SIM_GIVE(address, (CUdeviceptr)range);
}

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags)
{
    return DRIVER(cuMemAddressReserve, (ptr, size, alignment, addr, flags),
                  IN_GRANULES(size, reserve(ptr, size)));
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size)
{
    return DRIVER(cuMemAddressFree, (ptr, size), IN_GRANULES(size, munmap(pointer(ptr), size) != 0));
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *prop,
                     unsigned long long flags)
{
    int device = prop->location.id;
    return DRIVER(cuMemCreate, (handle, size, prop, flags),
                  ON_DEVICE(device, IN_GRANULES(size, allocate(MEMORY_PHYSICAL, handle, size, device))));
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    return DRIVER(cuMemRelease, (handle), sim_free(1 << MEMORY_PHYSICAL, pointer(handle)));
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    return DRIVER(cuMemMap, (ptr, size, offset, handle, flags),
                  IN_GRANULES(size, sim_adopt(MEMORY_MAPPED, pointer(ptr), size,
                                              sim_place_of(pointer(handle)).device)));
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
    return DRIVER(cuMemUnmap, (ptr, size), sim_free(1 << MEMORY_MAPPED, pointer(ptr)));
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count)
{
    return DRIVER(cuMemSetAccess, (ptr, size, desc, count),
                  mprotect(pointer(ptr), size, PROT_READ | PROT_WRITE) != 0);
}
