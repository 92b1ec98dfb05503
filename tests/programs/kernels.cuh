// The kernels of workloads.cu, and the small helpers of its modes.
#pragma once

#include <cuda_runtime.h>

#include "kernspan.h"
#include "program.h"

constexpr int ELEMENTS = 4096;
constexpr size_t BYTES = ELEMENTS * sizeof(float);
constexpr int THREADS = 256;
constexpr int BLOCKS = ELEMENTS / THREADS;

__global__ void fill(float *values, float value)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] = value;
}

template <int FACTOR> __global__ void scale(float *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] *= FACTOR;
}

extern "C" __global__ void spin(long long duration_ns)
{
    long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < duration_ns);
}

// Launches a kernel that takes the same time on a GPU as on the simulated device.
static inline void keep_busy(long microseconds, cudaStream_t stream)
{
    script_next(microseconds * 1000);
    spin<<<1, 1, 0, stream>>>(microseconds * 1000);
}

static inline float *device_floats()
{
    float *values;
    MUST(cudaMalloc(&values, BYTES));
    return values;
}

static inline cudaStream_t new_stream()
{
    cudaStream_t stream;
    MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static inline cudaEvent_t new_event()
{
    cudaEvent_t event;
    MUST(cudaEventCreate(&event));
    return event;
}

static inline void make_wait(cudaStream_t waiter, cudaStream_t awaited, cudaEvent_t event)
{
    MUST(cudaEventRecord(event, awaited));
    MUST(cudaStreamWaitEvent(waiter, event));
}

static inline void finish()
{
    MUST(cudaDeviceSynchronize());
    MUST(cudaGetLastError());
}
