#include "device/memory.h"

#include <inttypes.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "device/log.h"
#include "device/settings.h"

typedef struct {
    uintptr_t start;
    size_t bytes;
    MemoryKind kind;
    int device;
    const Context *context;
} Allocation;

static const struct {
    const char *name;
    CUpti_ActivityMemoryKind place;
    bool owned, fills_device;
} memory_kinds[] = {
    [MEMORY_DEVICE] = {"device", CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, true, true},
    [MEMORY_MANAGED] = {"managed", CUPTI_ACTIVITY_MEMORY_KIND_MANAGED, true, false},
    [MEMORY_POOL] = {"pool", CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, true, true},
    [MEMORY_PINNED] = {"pinned", CUPTI_ACTIVITY_MEMORY_KIND_PINNED, true, false},
    [MEMORY_PHYSICAL] = {"physical", CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, true, true},
    [MEMORY_REGISTERED] = {"registered", CUPTI_ACTIVITY_MEMORY_KIND_PINNED, false, false},
    [MEMORY_MAPPED] = {"mapped", CUPTI_ACTIVITY_MEMORY_KIND_DEVICE, false, false},
    [MEMORY_VARIABLE] = {"variable", CUPTI_ACTIVITY_MEMORY_KIND_DEVICE_STATIC, false, false},
};

static void *allocations;
static int64_t used_bytes[SIM_MAX_DEVICES];
static _Atomic int64_t managed_bytes, prefetched_bytes;

/* Overlapping ranges compare as equal. */
static int compare_ranges(const void *left, const void *right)
{
    const Allocation *a = left, *b = right;
    return (a->start >= b->start + b->bytes) - (b->start >= a->start + a->bytes);
}

static Allocation *find(const void *address, size_t bytes)
{
    Allocation **found =
        tfind(&(Allocation){.start = (uintptr_t)address, .bytes = bytes}, &allocations, compare_ranges);
    return found ? *found : NULL;
}

static void account(const char *event, const Allocation *allocation, int sign)
{
    if (memory_kinds[allocation->kind].fills_device)
        used_bytes[allocation->device] += sign * (int64_t)allocation->bytes;
    if (allocation->kind == MEMORY_MANAGED)
        managed_bytes += sign * (int64_t)allocation->bytes;
    sim_log(event, memory_kinds[allocation->kind].name,
            "\"device\":%d,\"address\":%" PRIuPTR ",\"bytes\":%zu", allocation->device, allocation->start,
            allocation->bytes);
}

CUresult sim_register_memory(MemoryKind kind, void *address, size_t bytes, int device)
{
    const Context *context = sim_context_current();
    if (device < 0 && !context)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (!address || !bytes)
        return CUDA_ERROR_INVALID_VALUE;
    device = device < 0 ? context->device : device;
    CUresult status = CUDA_SUCCESS;
    sim_lock();
    if (find(address, bytes)) {
        status =
            kind == MEMORY_REGISTERED ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED : CUDA_ERROR_INVALID_VALUE;
    } else if (memory_kinds[kind].fills_device &&
               used_bytes[device] + (int64_t)bytes > sim_settings()->memory_bytes) {
        status = CUDA_ERROR_OUT_OF_MEMORY;
    } else {
        Allocation *allocation = sim_new(sizeof *allocation);
        *allocation = (Allocation){(uintptr_t)address, bytes, kind, device, context};
        account("allocate", allocation, 1);
        (void)tsearch(allocation, &allocations, compare_ranges);
    }
    sim_unlock();
    return status;
}

CUresult sim_allocate(MemoryKind kind, void **address, size_t bytes, int device)
{
    if (!address || !bytes)
        return CUDA_ERROR_INVALID_VALUE;
    CUresult status = kind == MEMORY_POOL ? CUDA_SUCCESS : sim_capture_forbid_unsafe();
    if (status)
        return status;
    void *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if ((status = sim_register_memory(kind, memory, bytes, device)))
        munmap(memory, bytes);
    else
        *address = memory;
    return status;
}

static void release(Allocation *allocation, const char *event)
{
    account(event, allocation, -1);
    tdelete(allocation, &allocations, compare_ranges);
    if (memory_kinds[allocation->kind].owned)
        munmap((void *)allocation->start, allocation->bytes);
    free(allocation);
}

CUresult sim_free(unsigned kinds, const void *address)
{
    sim_lock();
    Allocation *allocation = find(address, 1);
    bool valid = allocation && allocation->start == (uintptr_t)address && kinds >> allocation->kind & 1;
    if (valid)
        release(allocation, "free");
    sim_unlock();
    return valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

typedef struct {
    const Context *context;
    Allocation *found;
} Search;

static void match_context(const void *node, VISIT visit, void *closure)
{
    (void)visit;
    Search *search = closure;
    Allocation *allocation = *(Allocation *const *)node;
    if (allocation->context == search->context)
        search->found = allocation;
}

void sim_memory_release_context(const Context *context)
{
    sim_lock();
    for (;;) {
        Search search = {context, NULL};
        twalk_r(allocations, match_context, &search);
        if (!search.found)
            break;
        release(search.found, "reset");
    }
    sim_unlock();
}

void sim_variable_register(void *shadow, size_t bytes)
{
    sim_register_memory(MEMORY_VARIABLE, shadow, bytes, 0);
}

void sim_note_prefetch(size_t bytes)
{
    prefetched_bytes += (int64_t)bytes;
}

size_t sim_take_faulted_bytes(void)
{
    int64_t bytes = sim_settings()->kernels_fault ? managed_bytes - atomic_exchange(&prefetched_bytes, 0) : 0;
    return bytes > 0 ? (size_t)bytes : 0;
}

Place sim_place_of(const void *address)
{
    sim_lock();
    const Allocation *allocation = find(address, 1);
    Place place = {CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE, -1};
    if (allocation)
        place = (Place){memory_kinds[allocation->kind].place, allocation->device};
    sim_unlock();
    return place;
}

size_t sim_free_bytes(int device)
{
    sim_lock();
    size_t bytes = sim_settings()->memory_bytes - used_bytes[device];
    sim_unlock();
    return bytes;
}
