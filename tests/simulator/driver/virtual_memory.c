/* Virtual memory management. As cuda.h specifies, memory from cuMemCreate is freed only when all its mappings
 * are removed and all references to its handle are released. */
#include "driver/driver.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

#define GRANULE_BYTES (2 << 20)
#define IN_GRANULES(bytes, body) ((bytes) % GRANULE_BYTES ? CUDA_ERROR_INVALID_VALUE : (CUresult)(body))

/* A mapping, or a reference to the handle if `bytes` is 0. */
typedef struct Hold {
    CUmemGenericAllocationHandle handle;
    CUdeviceptr start;
    size_t bytes;
    struct Hold *next;
} Hold;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Hold *holds;

#define LOCKED(body)                                                                                         \
    ({                                                                                                       \
        pthread_mutex_lock(&lock);                                                                           \
        CUresult locked_status = (body);                                                                     \
        pthread_mutex_unlock(&lock);                                                                         \
        locked_status;                                                                                       \
    })

static CUresult add_hold(CUmemGenericAllocationHandle handle, CUdeviceptr start, size_t bytes)
{
    Hold *hold = sim_new(sizeof *hold);
    *hold = (Hold){handle, start, bytes, holds};
    holds = hold;
    return CUDA_SUCCESS;
}

static CUresult drop_hold(Hold **link)
{
    Hold dropped = **link;
    free(*link);
    *link = dropped.next;
    for (const Hold *other = holds; other; other = other->next)
        if (other->handle == dropped.handle)
            return CUDA_SUCCESS;
    return sim_free(1 << MEMORY_PHYSICAL, pointer(dropped.handle));
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
                                       CUmemAllocationGranularity_flags option)
{
    return DRIVER(cuMemGetAllocationGranularity, (granularity, prop, option),
                  SIM_OUTPUT(granularity, GRANULE_BYTES));
}

static CUresult reserve(CUdeviceptr *address, size_t bytes)
{
    void *range = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return range == MAP_FAILED ? CUDA_ERROR_OUT_OF_MEMORY : SIM_OUTPUT(address, (CUdeviceptr)range);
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

/* The device has no fabric memory. PyTorch detects that by trying to allocate some. */
static CUresult create(CUmemGenericAllocationHandle *handle, size_t bytes, const CUmemAllocationProp *wanted)
{
    if (wanted->requestedHandleTypes & CU_MEM_HANDLE_TYPE_FABRIC)
        return CUDA_ERROR_NOT_PERMITTED;
    CUresult status = sim_allocate(MEMORY_PHYSICAL, (void **)handle, bytes, wanted->location.id);
    return status ? status : LOCKED(add_hold(*handle, 0, 0));
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *prop,
                     unsigned long long flags)
{
    return DRIVER(cuMemCreate, (handle, size, prop, flags),
                  ON_DEVICE(prop->location.id, IN_GRANULES(size, create(handle, size, prop))));
}

static CUresult release(CUmemGenericAllocationHandle handle)
{
    for (Hold **link = &holds; *link; link = &(*link)->next)
        if ((*link)->handle == handle && !(*link)->bytes)
            return drop_hold(link);
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    return DRIVER(cuMemRelease, (handle), LOCKED(release(handle)));
}

static CUresult retain(CUmemGenericAllocationHandle *handle, CUdeviceptr address)
{
    for (const Hold *hold = holds; hold; hold = hold->next)
        if (address - hold->start < hold->bytes)
            return add_hold(*handle = hold->handle, 0, 0);
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *addr)
{
    return DRIVER(cuMemRetainAllocationHandle, (handle, addr), LOCKED(retain(handle, (CUdeviceptr)addr)));
}

static CUresult map(CUdeviceptr start, size_t bytes, CUmemGenericAllocationHandle handle)
{
    CUresult status =
        sim_register_memory(MEMORY_MAPPED, pointer(start), bytes, sim_place_of(pointer(handle)).device);
    return status ? status : add_hold(handle, start, bytes);
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    return DRIVER(cuMemMap, (ptr, size, offset, handle, flags),
                  IN_GRANULES(size, LOCKED(map(ptr, size, handle))));
}

/* One call may remove several adjacent mappings. */
static CUresult unmap(CUdeviceptr start, size_t bytes)
{
    CUresult status = CUDA_ERROR_INVALID_VALUE;
    for (Hold **link = &holds; *link;) {
        if ((*link)->bytes && (*link)->start - start < bytes) {
            sim_free(1 << MEMORY_MAPPED, pointer((*link)->start));
            status = drop_hold(link);
        } else {
            link = &(*link)->next;
        }
    }
    return status;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
    return DRIVER(cuMemUnmap, (ptr, size), LOCKED(unmap(ptr, size)));
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count)
{
    return DRIVER(cuMemSetAccess, (ptr, size, desc, count),
                  mprotect(pointer(ptr), size, PROT_READ | PROT_WRITE) != 0);
}
