// Profiles itself through CUPTI, with the same calls in the same order as PyTorch's Kineto. It runs kernels
// of 100 us before its profiling session, 200 us during it and 300 us after it, and prints what the session
// saw.
#include <cupti.h>

#include "kernels.cuh"

constexpr size_t BUFFER_BYTES = 4 << 20;
constexpr int MAX_BUFFERS = 8;
constexpr CUpti_ActivityKind KINDS[] = {
    CUPTI_ACTIVITY_KIND_MEMCPY,
    CUPTI_ACTIVITY_KIND_MEMSET,
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
    CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION,
    CUPTI_ACTIVITY_KIND_RUNTIME,
    CUPTI_ACTIVITY_KIND_DRIVER,
    CUPTI_ACTIVITY_KIND_OVERHEAD,
};

static struct {
    uint8_t *bytes;
    size_t valid_bytes;
} buffers[MAX_BUFFERS];
static int buffer_count, foreign_buffers, launch_callbacks;

// Like Kineto's clock, this differs from CUPTI's default clock.
static uint64_t own_clock()
{
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void give_buffer(uint8_t **bytes, size_t *size, size_t *max_records)
{
    *bytes = buffer_count < MAX_BUFFERS ? buffers[buffer_count++].bytes = (uint8_t *)malloc(BUFFER_BYTES)
                                        : nullptr;
    *size = BUFFER_BYTES;
    *max_records = 0;
}

static void take_buffer(CUcontext, uint32_t, uint8_t *bytes, size_t, size_t valid_bytes)
{
    for (auto &buffer : buffers) {
        if (buffer.bytes == bytes) {
            buffer.valid_bytes = valid_bytes;
            return;
        }
    }
    foreign_buffers++;
}

static void count_launch(void *, CUpti_CallbackDomain, CUpti_CallbackId, const void *data)
{
    launch_callbacks += ((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_ENTER;
}

static void print_records(uint64_t start_ns, uint64_t end_ns)
{
    int kernels = 0, memsets = 0, external_ids = 0, out_of_session = 0;
    uint64_t kernel_ns = 0;
    for (auto &buffer : buffers) {
        for (CUpti_Activity *record = nullptr;
             buffer.valid_bytes && !cuptiActivityGetNextRecord(buffer.bytes, buffer.valid_bytes, &record);) {
            memsets += record->kind == CUPTI_ACTIVITY_KIND_MEMSET;
            external_ids += record->kind == CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION;
            if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
                continue;
            auto *kernel = (CUpti_ActivityKernel10 *)record;
            kernels++;
            kernel_ns += kernel->end - kernel->start;
            out_of_session += kernel->start < start_ns || kernel->end > end_ns;
        }
    }
    printf("{\"kernels\": %d, \"kernel_ns\": %lu, \"memsets\": %d, \"external_ids\": %d, \"out_of_session\": "
           "%d, "
           "\"foreign_buffers\": %d, \"launch_callbacks\": %d}\n",
           kernels, kernel_ns, memsets, external_ids, out_of_session, foreign_buffers, launch_callbacks);
}

static void run_kernels(int count, long microseconds)
{
    while (count--)
        keep_busy(microseconds, nullptr);
}

static void subscribe()
{
    CUpti_SubscriberHandle subscriber;
    MUST(cuptiSubscribe(&subscriber, count_launch, nullptr));
    MUST(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API,
                             CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000));
}

static void profile(float *values)
{
    MUST(cuptiActivityRegisterTimestampCallback(own_clock));
    MUST(cuptiActivityRegisterCallbacks(give_buffer, take_buffer));
    for (CUpti_ActivityKind kind : KINDS)
        MUST(cuptiActivityEnable(kind));
    uint64_t start_ns = own_clock();
    MUST(cuptiActivityPushExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, 1));
    run_kernels(5, 200);
    MUST(cudaMemsetAsync(values, 0, BYTES));
    MUST(cuptiActivityPopExternalCorrelationId(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, nullptr));
    finish();
    // If the recorder had not handed CUPTI over, it would flush during this sleep.
    sleep_us(300000);
    for (CUpti_ActivityKind kind : KINDS)
        MUST(cuptiActivityDisable(kind));
    MUST(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    print_records(start_ns, own_clock());
}

static void run(bool subscribes_first, bool subscribes_later)
{
    int devices;
    MUST(cudaGetDeviceCount(&devices));
    if (subscribes_first)
        subscribe();
    float *values = device_floats();
    run_kernels(3, 100);
    finish();
    if (subscribes_later)
        subscribe();
    profile(values);
    run_kernels(2, 300);
    finish();
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {
        {"subscribes-first", [](long) { run(true, false); }},
        {"subscribes-later", [](long) { run(false, true); }},
        {"never-subscribes", [](long) { run(false, false); }},
        {nullptr, nullptr},
    };
    return run_mode(modes, argc, argv);
}
