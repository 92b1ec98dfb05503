/* Tensors' memory. PyTorch's allocators tell its profiler of each block through two functions of libc10, and
 * the recorder stands in front of both. A build whose functions have other signatures simply never calls
 * these. */
#include "base/libraries.h"
#include "framework/framework.h"
#include "kernspan_framework.h"
#include "process/process.h"
#include "process/window.h"

#define ENABLED "_ZN3c1022memoryProfilingEnabledEv"
#define REPORT "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"

/* c10::Device. */
typedef struct {
    int8_t type, index;
} Device;

enum {
    DEVICE_CPU = 0
};

EXPORT bool tensors_wanted(void) __asm__(ENABLED);
EXPORT void tensors_report(void *address, int64_t bytes, size_t allocated, size_t reserved,
                           Device device) __asm__(REPORT);

static bool watching;

/* While it is watched, the host's allocator takes a lock, which another thread may have held at the fork. */
static void stop_watching(void)
{
    watching = false;
}

void kernspan_framework_watch_tensors(void)
{
    if (!EXCHANGE(watching, true))
        pthread_atfork(NULL, NULL, stop_watching);
}

bool tensors_wanted(void)
{
    static RealFunction function = {ENABLED, "", NULL};
    if (LOAD(watching))
        return true;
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
