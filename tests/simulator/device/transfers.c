#include "device/memory.h"

#include <string.h>

#define MAX_MOVED_BYTES (64 << 10)
/* The driver stages this much pageable memory without waiting. */
#define MAX_STAGED_BYTES (64 << 10)
#define SETUP_NS 1500

enum {
    PAGEABLE_BYTES_PER_NS = 8,
    PINNED_BYTES_PER_NS = 24,
    PEER_BYTES_PER_NS = 200,
    DEVICE_BYTES_PER_NS = 1000,
};

static bool on_host(Place place)
{
    return place.kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
           place.kind == CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
}

static bool is_pageable(Place place)
{
    return place.kind == CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
}

static CUpti_ActivityMemcpyKind direction_of(Place to, Place from)
{
    if (on_host(from))
        return on_host(to) ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOH : CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
    if (on_host(to))
        return CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
    return to.device == from.device ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOD : CUPTI_ACTIVITY_MEMCPY_KIND_PTOP;
}

static int bytes_per_ns(Place to, Place from)
{
    if (on_host(to) || on_host(from))
        return is_pageable(to) || is_pageable(from) ? PAGEABLE_BYTES_PER_NS : PINNED_BYTES_PER_NS;
    return to.device == from.device ? DEVICE_BYTES_PER_NS : PEER_BYTES_PER_NS;
}

static Work copy_work(Place to, Place from, Transfer transfer)
{
    uint64_t bytes = transfer.row_bytes * transfer.rows;
    return (Work){.kind = WORK_COPY,
                  .duration_ns = SETUP_NS + (int64_t)bytes / bytes_per_ns(to, from),
                  .bytes = bytes,
                  .from = from,
                  .to = to,
                  .direction = direction_of(to, from),
                  .asynchronous = transfer.asynchronous};
}

/* This follows the section "API synchronization behavior" of the CUDA runtime's reference. */
static bool host_waits(const Work *work)
{
    if (!on_host(work->to) && !on_host(work->from))
        return false;
    return !work->asynchronous || is_pageable(work->to) || on_host(work->to) == on_host(work->from) ||
           (is_pageable(work->from) && work->bytes > MAX_STAGED_BYTES);
}

static bool moves_bytes(Transfer transfer)
{
    return transfer.rows == 1 && transfer.row_bytes <= MAX_MOVED_BYTES;
}

CUresult sim_copy(void *to, const void *from, Transfer transfer)
{
    if (!transfer.row_bytes || !transfer.rows)
        return CUDA_SUCCESS;
    if (!to || !from)
        return CUDA_ERROR_INVALID_VALUE;
    if (moves_bytes(transfer))
        memmove(to, from, transfer.row_bytes);
    Work work = copy_work(sim_place_of(to), sim_place_of(from), transfer);
    if (work.direction == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP &&
        !sim_peer_access(work.to.device, work.from.device) &&
        !sim_peer_access(work.from.device, work.to.device)) {
        /* Without peer access, the copy goes through host memory. */
        Place staging = {CUPTI_ACTIVITY_MEMORY_KIND_PINNED, -1};
        CUresult status = sim_submit(transfer.stream, copy_work(staging, work.from, transfer), false);
        return status ? status : sim_submit(transfer.stream, copy_work(work.to, staging, transfer), false);
    }
    return sim_submit(transfer.stream, work, host_waits(&work));
}

CUresult sim_prefetch(const void *address, size_t bytes, int device, CUstream stream)
{
    if (sim_place_of(address).kind != CUPTI_ACTIVITY_MEMORY_KIND_MANAGED)
        return CUDA_ERROR_INVALID_VALUE;
    if (device >= 0)
        sim_note_prefetch(bytes);
    Work work = {.kind = WORK_PREFETCH,
                 .duration_ns = SETUP_NS + (int64_t)bytes / PINNED_BYTES_PER_NS,
                 .bytes = bytes,
                 .direction = device >= 0 ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
                 .asynchronous = true};
    return sim_submit(stream, work, false);
}

CUresult sim_memset(void *to, unsigned value, Transfer transfer)
{
    uint64_t bytes = transfer.row_bytes * transfer.rows;
    if (!bytes)
        return CUDA_SUCCESS;
    Place place = sim_place_of(to);
    if (is_pageable(place))
        return CUDA_ERROR_INVALID_VALUE;
    if (moves_bytes(transfer))
        memset(to, (int)value, bytes);
    Work work = {.kind = WORK_MEMSET,
                 .duration_ns = SETUP_NS + (int64_t)bytes / DEVICE_BYTES_PER_NS,
                 .bytes = bytes,
                 .to = place,
                 .value = value,
                 .asynchronous = transfer.asynchronous};
    return sim_submit(transfer.stream, work, !transfer.asynchronous && on_host(place));
}
