/* Prepares a call's record in a PendingCall, from the arguments, before the call is made. Each row of
 * runtime_calls.def and driver_calls.def names one of these functions. For example, the row of
 * cudaMemcpyAsync names copy(), which stores the size, the direction and the stream. */
#pragma once

#include "device/shape.h"
#include "intercept/arrays.h"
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
    bool polls;      /* it asks whether work is done, which a program may do without pause */
    bool per_thread; /* stream 0 means the per-thread default stream */
} PendingCall;

/* Starts the record as a plain call. The functions below that give it another type initialize the remaining
 * fields. */
static inline void pending_call_init(PendingCall *pending, uint16_t name, bool per_thread)
{
    pending->record.call = (KspanCall){.name = name};
    pending->stream = pending->object = 0;
    pending->function = pending->symbol = pending->address = pending->pitch = NULL;
    pending->type = KSPAN_CALL;
    pending->bytes = sizeof(KspanCall);
    pending->effect = EFFECT_NONE;
    pending->polls = false;
    pending->per_thread = per_thread;
}

/* For a call whose arguments are not stored. */
static inline void plain(PendingCall *pending)
{
    (void)pending;
}

static inline void poll_work(PendingCall *pending)
{
    pending->polls = true;
}

static inline uint64_t on_stream(PendingCall *pending, const void *stream)
{
    pending->stream = stream                ? (uintptr_t)stream
                      : pending->per_thread ? KSPAN_PER_THREAD_STREAM
                                            : KSPAN_LEGACY_STREAM;
    return pending->stream;
}

static inline void affects(PendingCall *pending, CallEffect effect, uint64_t object)
{
    pending->effect = effect;
    pending->object = object;
}

static inline void captures(PendingCall *pending, CallEffect effect, const void *stream)
{
    pending->effect = effect;
    on_stream(pending, stream);
}

static inline void launch(PendingCall *pending, const void *function, dim3 grid, dim3 block,
                          size_t shared_bytes, const void *stream)
{
    pending->type = KSPAN_LAUNCH;
    pending->bytes = sizeof(KspanLaunch);
    pending->function = function;
    pending->record.launch.stream = on_stream(pending, stream);
    set_shape(&pending->record.launch.shape, grid, block, shared_bytes);
}

static inline void launch_configured(PendingCall *pending, const void *function,
                                     const cudaLaunchConfig_t *given)
{
    const cudaLaunchConfig_t *config = given ? given : &(const cudaLaunchConfig_t){0};
    launch(pending, function, config->gridDim, config->blockDim, config->dynamicSmemBytes, config->stream);
}

static inline void driver_launch_configured(PendingCall *pending, const void *function,
                                            const CUlaunchConfig *given)
{
    const CUlaunchConfig *config = given ? given : &(const CUlaunchConfig){0};
    launch(pending, function, dimensions(config->gridDimX, config->gridDimY, config->gridDimZ),
           dimensions(config->blockDimX, config->blockDimY, config->blockDimZ), config->sharedMemBytes,
           config->hStream);
}

static inline void copy(PendingCall *pending, size_t bytes, KspanDirection direction, const void *stream)
{
    pending->type = KSPAN_COPY;
    pending->bytes = sizeof(KspanCopy);
    pending->record.copy = (KspanCopy){pending->record.call, on_stream(pending, stream), bytes, direction, 0};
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

static inline void fill(PendingCall *pending, size_t bytes, const void *stream)
{
    copy(pending, bytes, KSPAN_UNKNOWN_DIRECTION, stream);
    pending->type = KSPAN_FILL;
}

static inline void allocate(PendingCall *pending, KspanMemoryKind memory, const void *address, size_t bytes)
{
    pending->type = KSPAN_ALLOCATE;
    pending->bytes = sizeof(KspanMemory);
    pending->address = address;
    pending->record.memory = (KspanMemory){pending->record.call, 0, 0, bytes, -1, memory};
}

/* Until the call returns the pitch, the record's `bytes` holds the number of rows. */
static inline void allocate_rows(PendingCall *pending, const void *address, const size_t *pitch, size_t rows)
{
    allocate(pending, KSPAN_DEVICE_MEMORY, address, rows);
    pending->pitch = pitch;
}

static inline void allocate_array(PendingCall *pending, const void *handle,
                                  const struct cudaChannelFormatDesc *format, struct cudaExtent extent,
                                  unsigned levels, unsigned flags)
{
    allocate(pending, KSPAN_DEVICE_MEMORY, handle, format ? array_bytes(format, extent, levels, flags) : 0);
}

static inline void allocate_in_order(PendingCall *pending, const void *address, size_t bytes,
                                     const void *stream)
{
    allocate(pending, KSPAN_POOL_MEMORY, address, bytes);
    pending->record.memory.stream = on_stream(pending, stream);
}

static inline void allocate_physical(PendingCall *pending, const void *handle, size_t bytes,
                                     const CUmemAllocationProp *place)
{
    bool on_host = place && place->location.type != CU_MEM_LOCATION_TYPE_DEVICE;
    allocate(pending, on_host ? KSPAN_PINNED_MEMORY : KSPAN_VIRTUAL_MEMORY, handle, bytes);
    pending->record.memory.device = place && !on_host ? place->location.id : -1;
}

/* For a call that maps, unmaps or retains memory from cuMemCreate. See KspanMapping. */
static inline void hold(PendingCall *pending, KspanType type, uint64_t handle, uint64_t address, size_t bytes)
{
    pending->type = type;
    pending->bytes = sizeof(KspanMapping);
    pending->record.mapping = (KspanMapping){pending->record.call, handle, address, bytes};
}

static inline void retain(PendingCall *pending, const void *handle)
{
    hold(pending, KSPAN_RETAIN, 0, 0, 0);
    pending->address = handle;
}

static inline void release(PendingCall *pending, KspanMemoryKind memory, uint64_t address)
{
    allocate(pending, memory, NULL, 0);
    pending->type = KSPAN_FREE;
    pending->record.memory.address = address;
}

static inline void release_in_order(PendingCall *pending, uint64_t address, const void *stream)
{
    release(pending, KSPAN_POOL_MEMORY, address);
    pending->record.memory.stream = on_stream(pending, stream);
}

static inline void wait_on_host(PendingCall *pending, KspanType type, const void *object)
{
    pending->type = type;
    pending->bytes = sizeof(KspanSync);
    pending->object = (uintptr_t)object;
    pending->record.sync = (KspanSync){pending->record.call, 0, pending->object, -1, 0};
}

static inline void in_stream(PendingCall *pending, KspanType type, const void *object, const void *stream)
{
    wait_on_host(pending, type, object);
    pending->record.sync.stream = on_stream(pending, stream);
}
