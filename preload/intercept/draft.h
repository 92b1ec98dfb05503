/* Builds the draft of a call's record from the call's arguments, before the call is made. Each row of
 * runtime_calls.def and driver_calls.def names one of these functions. For example, the row of
 * cudaMemcpyAsync names copy(), which stores the size, the direction and the stream. */
#pragma once

#include "device/shape.h"
#include "trace/thread.h"

#include <cuda.h>
#include <driver_types.h>

/* How a call changes the recorder's own state. This applies even if the call is not recorded. */
typedef enum {
    EFFECT_NONE,
    EFFECT_BEGINS_CAPTURE,
    EFFECT_ENDS_CAPTURE,
    EFFECT_OPENS_WINDOW,
    EFFECT_CLOSES_WINDOW,
    EFFECT_ENDS_CONTEXT,   /* destroys the context `object` */
    EFFECT_ENDS_DEVICE,    /* resets the device `object`, which may be CURRENT_DEVICE */
    EFFECT_RELEASES_DEVICE /* releases the primary context of the device `object` */
} CallEffect;

#define CURRENT_DEVICE UINT64_MAX

/* A call that is about to be made: its record, which is not yet in the trace, and what call_begin() needs to
 * know. */
typedef struct {
    CallRecord record;
    uint64_t stream, object;
    const void *function; /* the kernel of a launch */
    const char *symbol;   /* the kernel's name, if CUPTI supplies it */
    const void *address;  /* `address` and `pitch` are explained in OpenCall */
    const size_t *pitch;
    uint8_t type, bytes; /* the record's type and size */
    uint8_t effect;
    bool per_thread; /* stream 0 means the per-thread default stream */
} Draft;

/* Starts the record as a plain call. The functions below that give it another type initialize the remaining
 * fields. */
static inline void draft_start(Draft *draft, uint16_t name, bool per_thread)
{
    draft->record.call = (KspanCall){.name = name};
    draft->stream = draft->object = 0;
    draft->function = draft->symbol = draft->address = draft->pitch = NULL;
    draft->type = KSPAN_CALL;
    draft->bytes = sizeof(KspanCall);
    draft->effect = EFFECT_NONE;
    draft->per_thread = per_thread;
}

/* For a call whose arguments are not stored. */
static inline void plain(Draft *draft)
{
    (void)draft;
}

static inline uint64_t on_stream(Draft *draft, const void *stream)
{
    draft->stream = stream              ? (uintptr_t)stream
                    : draft->per_thread ? KSPAN_PER_THREAD_STREAM
                                        : KSPAN_LEGACY_STREAM;
    return draft->stream;
}

static inline void affects(Draft *draft, CallEffect effect, uint64_t object)
{
    draft->effect = effect;
    draft->object = object;
}

static inline void captures(Draft *draft, CallEffect effect, const void *stream)
{
    draft->effect = effect;
    on_stream(draft, stream);
}

static inline void launch(Draft *draft, const void *function, dim3 grid, dim3 block, size_t shared_bytes,
                          const void *stream)
{
    draft->type = KSPAN_LAUNCH;
    draft->bytes = sizeof(KspanLaunch);
    draft->function = function;
    draft->record.launch.stream = on_stream(draft, stream);
    set_shape(&draft->record.launch.shape, grid, block, shared_bytes);
}

static inline void launch_configured(Draft *draft, const void *function, const cudaLaunchConfig_t *given)
{
    const cudaLaunchConfig_t *config = given ? given : &(const cudaLaunchConfig_t){0};
    launch(draft, function, config->gridDim, config->blockDim, config->dynamicSmemBytes, config->stream);
}

static inline void driver_launch_configured(Draft *draft, const void *function, const CUlaunchConfig *given)
{
    const CUlaunchConfig *config = given ? given : &(const CUlaunchConfig){0};
    launch(draft, function, dimensions(config->gridDimX, config->gridDimY, config->gridDimZ),
           dimensions(config->blockDimX, config->blockDimY, config->blockDimZ), config->sharedMemBytes,
           config->hStream);
}

static inline void copy(Draft *draft, size_t bytes, KspanDirection direction, const void *stream)
{
    draft->type = KSPAN_COPY;
    draft->bytes = sizeof(KspanCopy);
    draft->record.copy = (KspanCopy){draft->record.call, on_stream(draft, stream), bytes, direction, 0};
}

/* Converts the direction that the caller stated. cudaMemcpyDefault becomes KSPAN_UNKNOWN_DIRECTION. */
static inline KspanDirection stated(enum cudaMemcpyKind kind)
{
    static const KspanDirection directions[] = {[cudaMemcpyHostToHost] = KSPAN_H2H,
                                                [cudaMemcpyHostToDevice] = KSPAN_H2D,
                                                [cudaMemcpyDeviceToHost] = KSPAN_D2H,
                                                [cudaMemcpyDeviceToDevice] = KSPAN_D2D};
    return (unsigned)kind < COUNT_OF(directions) ? directions[kind] : KSPAN_UNKNOWN_DIRECTION;
}

static inline size_t volume(struct cudaExtent extent)
{
    return extent.width * extent.height * extent.depth;
}

/* If a CUDA array is involved, the extent counts elements of unknown size. Only the device event then has the
 * number of bytes. */
#define RUNTIME_3D_BYTES(p)                                                                                  \
    ((p) && !(p)->srcArray && !(p)->dstArray ? volume((p)->extent) : KSPAN_UNKNOWN_BYTES)
#define DRIVER_2D_BYTES(p) ((p) ? (p)->WidthInBytes * (p)->Height : 0)
#define DRIVER_3D_BYTES(p) ((p) ? (p)->WidthInBytes * (p)->Height * (p)->Depth : 0)

static inline size_t sum_of(const size_t *sizes, size_t count)
{
    size_t sum = 0;
    for (size_t i = 0; sizes && i < count; i++)
        sum += sizes[i];
    return sum;
}

static inline void fill(Draft *draft, size_t bytes, const void *stream)
{
    copy(draft, bytes, KSPAN_UNKNOWN_DIRECTION, stream);
    draft->type = KSPAN_FILL;
}

static inline void allocate(Draft *draft, KspanMemoryKind memory, const void *address, size_t bytes)
{
    draft->type = KSPAN_ALLOCATE;
    draft->bytes = sizeof(KspanMemory);
    draft->address = address;
    draft->record.memory = (KspanMemory){draft->record.call, 0, 0, bytes, -1, memory};
}

/* Until the call returns the pitch, the record's `bytes` holds the number of rows. */
static inline void allocate_rows(Draft *draft, const void *address, const size_t *pitch, size_t rows)
{
    allocate(draft, KSPAN_DEVICE_MEMORY, address, rows);
    draft->pitch = pitch;
}

static inline void allocate_in_order(Draft *draft, const void *address, size_t bytes, const void *stream)
{
    allocate(draft, KSPAN_POOL_MEMORY, address, bytes);
    draft->record.memory.stream = on_stream(draft, stream);
}

static inline void allocate_physical(Draft *draft, const void *handle, size_t bytes,
                                     const CUmemAllocationProp *place)
{
    bool on_host = place && place->location.type != CU_MEM_LOCATION_TYPE_DEVICE;
    allocate(draft, on_host ? KSPAN_PINNED_MEMORY : KSPAN_VIRTUAL_MEMORY, handle, bytes);
    draft->record.memory.device = place && !on_host ? place->location.id : -1;
}

/* For a call that maps, unmaps or retains memory from cuMemCreate. See KspanMapping. */
static inline void hold(Draft *draft, KspanType type, uint64_t handle, uint64_t address, size_t bytes)
{
    draft->type = type;
    draft->bytes = sizeof(KspanMapping);
    draft->record.mapping = (KspanMapping){draft->record.call, handle, address, bytes};
}

static inline void retain(Draft *draft, const void *handle)
{
    hold(draft, KSPAN_RETAIN, 0, 0, 0);
    draft->address = handle;
}

static inline void release(Draft *draft, KspanMemoryKind memory, uint64_t address)
{
    allocate(draft, memory, NULL, 0);
    draft->type = KSPAN_FREE;
    draft->record.memory.address = address;
}

static inline void release_in_order(Draft *draft, uint64_t address, const void *stream)
{
    release(draft, KSPAN_POOL_MEMORY, address);
    draft->record.memory.stream = on_stream(draft, stream);
}

static inline void wait_on_host(Draft *draft, KspanType type, const void *object)
{
    draft->type = type;
    draft->bytes = sizeof(KspanSync);
    draft->object = (uintptr_t)object;
    draft->record.sync = (KspanSync){draft->record.call, 0, draft->object, -1, 0};
}

static inline void in_stream(Draft *draft, KspanType type, const void *object, const void *stream)
{
    wait_on_host(draft, type, object);
    draft->record.sync.stream = on_stream(draft, stream);
}
