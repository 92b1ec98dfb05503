/* Records the memory of tensors. PyTorch's allocators report each block to its profiler through three
 * functions of libc10, and the recorder wraps them. In a PyTorch build where those functions have other
 * signatures, the mangled names differ, and the wrappers are never called. */
#include "base/libraries.h"
#include "framework/framework.h"
#include "framework/records.h"
#include "intercept/held_memory.h"
#include "kernspan_framework.h"

#define ENABLED "_ZN3c1022memoryProfilingEnabledEv"
#define REPORT "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define REPORT_FAILURE "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"

/* This has the layout of c10::Device. */
typedef struct {
    int8_t type, index;
} Device;

enum {
    DEVICE_CPU = 0,
    MAX_MODULE_NAME_BYTES = 1024,
    MAX_TRACEBACK_BYTES = 1900
};

EXPORT bool tensors_wanted(void) __asm__(ENABLED);
EXPORT void tensors_report(void *address, int64_t bytes, size_t allocated, size_t reserved,
                           Device device) __asm__(REPORT);
EXPORT void tensors_report_failure(int64_t bytes, size_t allocated, size_t reserved,
                                   Device device) __asm__(REPORT_FAILURE);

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

/* Returns the record's time, or 0 if there is no record. */
static inline uint64_t record_tensor(uint8_t type, void *address, int64_t bytes, size_t allocated,
                                     size_t reserved, Device device)
{
    KspanTensor *record = framework_reserve(sizeof *record);
    if (!record)
        return 0;
    *record = (KspanTensor){.device_type = device.type,
                            .device = device.index,
                            .address = (uintptr_t)address,
                            .bytes = bytes,
                            .allocated_bytes = (int64_t)allocated,
                            .reserved_bytes = device.type == DEVICE_CPU ? -1 : (int64_t)reserved};
    record->time_ns = record->end_ns = now_ns();
    record_commit(&record->head, type, 0, sizeof *record);
    return record->time_ns;
}

void tensors_report(void *address, int64_t bytes, size_t allocated, size_t reserved, Device device)
{
    static RealFunction function = {REPORT, "", NULL};
    set_allocating(false);
    if (LOAD(watching)) {
        uint64_t recorded_ns = record_tensor(KSPAN_TENSOR, address, bytes, allocated, reserved, device);
        if (held_memory_matters(recorded_ns != 0))
            held_memory_follow_tensor((KspanHeld){.address = (uintptr_t)address,
                                                  .bytes = (uint64_t)bytes,
                                                  .device = device.index,
                                                  .memory = (uint16_t)device.type},
                                      recorded_ns);
    }
    __typeof__(&tensors_report) real = real_function(&function, __builtin_return_address(0));
    if (real)
        real(address, bytes, allocated, reserved, device);
}

/* This is recorded even when tensors are not, as with --light. */
void tensors_report_failure(int64_t bytes, size_t allocated, size_t reserved, Device device)
{
    static RealFunction function = {REPORT_FAILURE, "", NULL};
    set_allocating(false);
    record_tensor(KSPAN_OUT_OF_MEMORY, NULL, bytes, allocated, reserved, device);
    __typeof__(&tensors_report_failure) real = real_function(&function, __builtin_return_address(0));
    if (real)
        real(bytes, allocated, reserved, device);
}

void kernspan_framework_tensor_kind(uint64_t address, uint32_t kind, const char *module)
{
    KspanTensorKind record = {.kind = kind, .time_ns = now_ns(), .address = address};
    held_memory_label_tensor(address, kind, module);
    framework_write(KSPAN_TENSOR_KIND, &record, sizeof record, module, MAX_MODULE_NAME_BYTES);
}

void kernspan_framework_memory_needs(int64_t free_bytes, int64_t limit_bytes, int64_t parameter_bytes,
                                     int64_t gradient_bytes, int64_t optimizer_bytes)
{
    KspanMemoryNeeds record = {
        {0}, 0, free_bytes, limit_bytes, parameter_bytes, gradient_bytes, optimizer_bytes};
    framework_write(KSPAN_MEMORY_NEEDS, &record, sizeof record, "", 0);
}

/* A process that has only imported torch gets no trace file for this. */
void kernspan_framework_python_exits(uint32_t uncaught, const char *texts, uint64_t length)
{
    KspanPythonExit record = {.uncaught = uncaught, .time_ns = now_ns()};
    if (this_thread && length <= MAX_TRACEBACK_BYTES)
        framework_write_bytes(KSPAN_PYTHON_EXIT, &record, sizeof record, texts, length);
}
