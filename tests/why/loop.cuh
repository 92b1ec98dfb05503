// The loop that each fault is planted in. A mode's argument is 1 to fix the fault, and otherwise 0.
#pragma once

#include "../programs/kernels.cuh"

constexpr int STEPS = 7;

// Each step ends by waiting for the device, like a training step that reads its loss.
template <typename Body> static void run_steps(Body body)
{
    for (int step = 0; step < STEPS; step++) {
        kernspan_step_begin(step);
        body(step);
        MUST(cudaDeviceSynchronize());
        kernspan_end();
    }
}

static inline int64_t now_us()
{
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

// Simulates host code. A sleep alone would overshoot a short time.
static inline void host_work(long microseconds)
{
    int64_t until_us = now_us() + microseconds;
    if (microseconds > 80)
        sleep_us(microseconds - 80);
    while (now_us() < until_us)
        continue;
}

static inline void host_operator(const char *name, long microseconds)
{
    kernspan_operator_begin(name);
    host_work(microseconds);
    kernspan_end();
}

template <typename Body> static void repeat_in_operator(const char *name, int times, long host_us, Body body)
{
    for (int i = 0; i < times; i++) {
        kernspan_operator_begin(name);
        host_work(host_us);
        body();
        kernspan_end();
    }
}

static inline char *device_bytes(size_t count)
{
    char *bytes;
    MUST(cudaMalloc(&bytes, count));
    return bytes;
}
