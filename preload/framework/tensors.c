/* Records the memory of tensors. PyTorch's allocators report each block to its profiler through two functions
 * of libc10, and the recorder wraps both. In a PyTorch build where those functions have other signatures, the
 * mangled names differ, and the wrappers are never called. */
#include "base/libraries.h"
#include "framework/framework.h"
#include "kernspan_framework.h"
#include "process/process.h"
#include "process/window.h"

#define ENABLED "_ZN3c1022memoryProfilingEnabledEv"
#define REPORT "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"

/* This has the layout of c10::Device. */
typedef struct {
    int8_t type, index;
} Device;

enum {
    DEVICE_CPU = 0
};

EXPORT bool tensors_wanted(void) __asm__(ENABLED);
EXPORT void tensors_report(void *address, int64_t bytes, size_t allocated, size_t reserved,
                           Device device) __asm__(REPORT);

static bool watching, watching_host;

/* When memory profiling is on, the CPU allocator takes a lock between its calls of tensors_wanted() and
 * tensors_report(). This counts the threads that are between the two. */
static uint32_t threads_allocating;
static THREAD_LOCAL bool is_allocating;

/* If another thread may have held the allocator's lock at the fork, the child would wait for it forever. In
 * that case the child does not record CPU tensors. */
static void after_fork(void)
{
    watching_host &= threads_allocating == is_allocating;
    threads_allocating = is_allocating;
}

void kernspan_framework_watch_tensors(int watch)
{
    static bool registered;
    if (!EXCHANGE(registered, true)) {
        pthread_atfork(NULL, NULL, after_fork);
        STORE(watching_host, true);
    }
    STORE(watching, watch != 0);
}

static void set_allocating(bool now)
{
    if (is_allocating != now)
        ADD(threads_allocating, now ? 1 : -1);
    is_allocating = now;
}

bool tensors_wanted(void)
{
    static RealFunction function = {ENABLED, "", NULL};
    if (LOAD(watching) && LOAD(watching_host)) {
        set_allocating(true);
        return true;
    }
    bool (*real)(void) = real_function(&function, __builtin_return_address(0));
    return real && real();
}

static void record_tensor(const KspanTensor *tensor)
{
    Thread *thread = thread_current();
    if (!thread || !window_is_open())
        return;
    KspanTensor *record = thread_reserve(thread, sizeof *record);
    if (!record) {
        writer_count_dropped(&thread->writer, 1);
        return;
    }
    *record = *tensor;
    record->time_ns = record->end_ns = now_ns();
    record_commit(&record->head, KSPAN_TENSOR, 0, sizeof *record);
}

void tensors_report(void *address, int64_t bytes, size_t allocated, size_t reserved, Device device)
{
    static RealFunction function = {REPORT, "", NULL};
    set_allocating(false);
    if (LOAD(watching))
        record_tensor(&(KspanTensor){.device_type = device.type,
                                     .device = device.index,
                                     .address = (uintptr_t)address,
                                     .bytes = bytes,
                                     .allocated_bytes = (int64_t)allocated,
                                     .reserved_bytes = device.type == DEVICE_CPU ? -1 : (int64_t)reserved});
    __typeof__(&tensors_report) real = real_function(&function, __builtin_return_address(0));
    if (real)
        real(address, bytes, allocated, reserved, device);
}
