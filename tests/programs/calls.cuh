// Modes that make each kind of runtime call, from one thread and from many.
#pragma once

#include <pthread.h>

#include "kernels.cuh"

__device__ float coefficients[16];

static void launches(long)
{
    float *values = device_floats(), one = 1;
    cudaStream_t stream = new_stream();
    fill<<<BLOCKS, THREADS>>>(values, 1);
    scale<2><<<dim3(4, 2, 2), dim3(32, 4, 2), 2048, stream>>>(values);

    void *arguments[] = {&values, &one};
    MUST(cudaLaunchKernel((void *)fill, BLOCKS, THREADS, arguments, 0, stream));
    MUST(cudaLaunchCooperativeKernel((void *)scale<3>, 2, 64, arguments, 0, stream));
    cudaLaunchConfig_t config = {dim3(8), dim3(128), 512, stream, nullptr, 0};
    MUST(cudaLaunchKernelEx(&config, scale<4>, values));
    finish();
    MUST(cudaFree(values));
}

static void copies(long)
{
    static float pageable[ELEMENTS];
    float *first = device_floats(), *second = device_floats(), *pinned;
    MUST(cudaMallocHost(&pinned, BYTES));
    cudaStream_t stream = new_stream();

    pageable[7] = 42;
    MUST(cudaMemcpy(first, pageable, BYTES, cudaMemcpyHostToDevice));
    MUST(cudaMemcpy(second, first, BYTES / 2, cudaMemcpyDeviceToDevice));
    MUST(cudaMemcpy(pinned, second, BYTES / 4, cudaMemcpyDefault));
    MUST_RETURN(42, pinned[7]);
    MUST(cudaMemcpyAsync(first, pinned, 100, cudaMemcpyDefault, stream));
    MUST(cudaMemcpyAsync(pinned, first, 200, cudaMemcpyDeviceToHost, stream));
    MUST(cudaMemcpy2D(first, 512, pageable, 256, 128, 6, cudaMemcpyHostToDevice));
    MUST(cudaMemcpy2DAsync(pinned, 256, first, 512, 64, 5, cudaMemcpyDeviceToHost, stream));
    MUST(cudaMemcpyToSymbol(coefficients, pageable, 48));
    MUST(cudaMemcpyFromSymbol(pageable, coefficients, 24, 8));
    MUST(cudaMemset(first, 0, BYTES));
    MUST(cudaMemsetAsync(second, 1, 3000, stream));
    MUST(cudaMemset2D(first, 512, 0, 100, 7));
    MUST(cudaMemset2DAsync(second, 512, 0, 10, 3, stream));
    finish();
    MUST(cudaFreeHost(pinned));
    MUST(cudaFree(first));
    MUST(cudaFree(second));
}

static void allocations(long)
{
    void *plain, *leaked, *pitched, *managed, *pinned, *mapped, *ordered, *pooled;
    size_t pitch;
    cudaStream_t stream = new_stream();
    MUST(cudaFree(nullptr));
    MUST(cudaMalloc(&plain, 3 << 20));
    MUST(cudaMallocPitch(&pitched, &pitch, 1024, 10));
    MUST(cudaMallocManaged(&managed, 50000));
    MUST(cudaMallocHost(&pinned, 7000));
    MUST(cudaHostAlloc(&mapped, 9000, cudaHostAllocMapped));
    MUST(cudaFree(plain));
    MUST(cudaMalloc(&leaked, 1 << 20));

    cudaMemPool_t pool;
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    MUST(cudaMemPoolCreate(&pool, &properties));
    MUST(cudaMallocAsync(&ordered, 60000, stream));
    MUST(cudaMallocFromPoolAsync(&pooled, 70000, pool, stream));
    MUST(cudaFreeAsync(ordered, stream));
    MUST(cudaFreeAsync(pooled, stream));
    MUST(cudaStreamSynchronize(stream));
    MUST(cudaMemPoolDestroy(pool));
    MUST(cudaFree(pitched));
    MUST(cudaFree(managed));
    MUST(cudaFreeHost(pinned));
    MUST(cudaFreeHost(mapped));
}

// Each failing call must return its error to the program, and add no work to the report.
static void errors(long)
{
    float *values = device_floats();
    void *huge;
    MUST_RETURN(cudaErrorMemoryAllocation, cudaMalloc(&huge, size_t{1} << 45));
    MUST_RETURN(cudaErrorMemoryAllocation, cudaGetLastError());
    fill<<<1, 4096>>>(values, 1);
    MUST_RETURN(true, cudaGetLastError() != cudaSuccess);
    fill<<<BLOCKS, THREADS>>>(values, 1);
    MUST(cudaFree(values));
    MUST_RETURN(cudaErrorInvalidValue, cudaFree(values));
    MUST_RETURN(cudaErrorInvalidValue, cudaGetLastError());
    finish();
}

// The consumer's kernel waits for the producer's, while a third stream runs independently.
static void streams(long)
{
    cudaStream_t producer = new_stream(), consumer = new_stream(), bystander = new_stream();
    cudaEvent_t produced = new_event(), consumed = new_event();
    for (int round = 0; round < 3; round++) {
        keep_busy(2000, producer);
        keep_busy(1500, bystander);
        make_wait(consumer, producer, produced);
        keep_busy(500, consumer);
        MUST(cudaEventRecord(consumed, consumer));
        MUST(cudaEventSynchronize(consumed));
        MUST(cudaStreamSynchronize(bystander));
    }
    MUST(cudaStreamDestroy(producer));
    finish();
}

static void *work_on_thread(void *rounds)
{
    float *values = device_floats(), result;
    cudaStream_t stream = new_stream();
    for (long round = 0; round < (long)rounds; round++) {
        fill<<<BLOCKS, THREADS>>>(values, 1);
        scale<2><<<BLOCKS, THREADS, 0, stream>>>(values);
        MUST(cudaMemsetAsync(values, 0, 64 + round % 64));
    }
    MUST(cudaMemcpy(&result, values, sizeof result, cudaMemcpyDeviceToHost));
    MUST(cudaStreamSynchronize(stream));
    MUST(cudaStreamDestroy(stream));
    return nullptr;
}

static void threads(long rounds)
{
    pthread_t workers[4];
    for (pthread_t &worker : workers)
        MUST(pthread_create(&worker, nullptr, work_on_thread, (void *)(rounds ? rounds : 50)));
    for (pthread_t worker : workers)
        MUST(pthread_join(worker, nullptr));
    finish();
}

static void reset(long)
{
    for (int life = 0; life < 2; life++) {
        float *values = device_floats();
        fill<<<BLOCKS, THREADS>>>(values, 1);
        finish();
        MUST(cudaFree(values));
        MUST(cudaDeviceReset());
    }
}

// Copies between two devices, first through the host and then with peer access.
static void devices(long)
{
    float *values[2];
    for (int device = 0; device < 2; device++) {
        MUST(cudaSetDevice(device));
        values[device] = device_floats();
        keep_busy(300 + 400 * device, nullptr);
    }
    MUST(cudaMemcpyPeer(values[1], 1, values[0], 0, BYTES));
    MUST(cudaDeviceEnablePeerAccess(0, 0));
    MUST(cudaMemcpyPeerAsync(values[1], 1, values[0], 0, BYTES / 2, new_stream()));
    MUST(cudaMemcpy(values[0], values[1], BYTES / 4, cudaMemcpyDefault));
    finish();
    MUST(cudaFree(values[0]));
    MUST(cudaSetDevice(0));
    finish();
}
