/* Makes one of the mistakes that the simulated device must catch, to show that its checks can fail. */
#include <cuda_runtime_api.h>
#include <cupti.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "program.h"

static _Alignas(8) uint8_t buffer[4096];
static size_t buffer_offset;
static void *memory;

static void give_buffer(uint8_t **bytes, size_t *size, size_t *max_records)
{
    *bytes = buffer + buffer_offset;
    *size = sizeof buffer / 2;
    *max_records = 2;
}

static void take_buffer(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size, size_t valid_bytes)
{
    (void)context, (void)stream, (void)bytes, (void)size, (void)valid_bytes;
}

static uint64_t read_clock(void)
{
    return (uint64_t)clock();
}

static void flush(void)
{
    cuptiActivityFlushAll(0);
}

static void start_and_record(int memsets)
{
    MUST(cudaMalloc(&memory, 64));
    MUST(cuptiActivityRegisterCallbacks(give_buffer, take_buffer));
    MUST(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMSET));
    script_next(memsets > 1 ? 60000000000 : 1);
    while (memsets--)
        MUST(cudaMemsetAsync(memory, 0, 64, NULL));
}

static void misbehave(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)unused, (void)id, (void)data;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        flush();
    else
        cudaDeviceSynchronize();
}

static void destroy_stream_watched_by(CUpti_CallbackDomain domain)
{
    CUpti_SubscriberHandle subscriber;
    cudaStream_t stream;
    MUST(cudaStreamCreate(&stream));
    MUST(cuptiSubscribe(&subscriber, misbehave, NULL));
    MUST(cuptiEnableDomain(1, subscriber, domain));
    MUST(cudaStreamDestroy(stream));
}

static void *query(void *event)
{
    cudaEventQuery(event);
    return NULL;
}

static void query_during_capture(void)
{
    cudaStream_t stream;
    cudaEvent_t event;
    cudaGraph_t graph;
    pthread_t thread;
    MUST(cudaStreamCreate(&stream));
    MUST(cudaEventCreate(&event));
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    MUST(pthread_create(&thread, NULL, query, event));
    MUST(pthread_join(thread, NULL));
    MUST(cudaStreamEndCapture(stream, &graph));
}

static void flush_in_child(void)
{
    int status;
    if (fork() == 0) {
        flush();
        _exit(0);
    }
    wait(&status);
    exit(WEXITSTATUS(status));
}

static void flush_after_exit_handlers(void)
{
    extern void __cxa_finalize(void *library);
    __cxa_finalize(NULL);
    flush();
}

int main(int argc, char **argv)
{
#define IS(name) (argc > 1 && strcmp(argv[1], name) == 0)
    if (IS("no-driver"))
        flush();
    buffer_offset = IS("misaligned-buffer") ? 4 : 0;
    start_and_record(IS("buffer-given-twice") ? 3 : 1);
    if (IS("flush-too-late"))
        flush_after_exit_handlers();
    if (IS("serial-kernels"))
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_KERNEL);
    if (IS("late-clock"))
        cuptiActivityRegisterTimestampCallback(read_clock);
    if (IS("call-in-callback"))
        destroy_stream_watched_by(CUPTI_CB_DOMAIN_RUNTIME_API);
    if (IS("flush-in-stream-destroy"))
        destroy_stream_watched_by(CUPTI_CB_DOMAIN_RESOURCE);
    if (IS("flush-in-child"))
        flush_in_child();
    if (IS("reset-unflushed"))
        cudaDeviceReset();
    if (IS("query-during-capture"))
        query_during_capture();
    return 0;
}
