// Modes that resemble real jobs: annotated steps, graphs, a program without annotations, and a server.
#pragma once

#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>
#include <signal.h>
#include <unistd.h>

#include "kernels.cuh"

// Step N spins for 100 * (N + 1) microseconds forward, and 300 backward.
static void steps(long count)
{
    float *values = device_floats();
    for (int step = 0; step < (count ? count : 4); step++) {
        kernspan_step_begin(step);
        kernspan_phase_begin(KERNSPAN_FORWARD);
        kernspan_operator_begin("layer");
        keep_busy(100 * (step + 1), nullptr);
        MUST(cudaMemsetAsync(values, 0, BYTES));
        kernspan_end();
        kernspan_end();

        nvtxRangePushA("backward");
        nvtxRangePushA("gradients");
        keep_busy(300, nullptr);
        nvtxRangePop();
        nvtxRangePop();
        kernspan_end();
    }
    finish();
}

static cudaGraphExec_t instantiate(cudaGraph_t graph)
{
    cudaGraphExec_t executable;
    MUST(cudaGraphInstantiate(&executable, graph));
    MUST(cudaGraphDestroy(graph));
    return executable;
}

static cudaGraphExec_t capture_two_branches(cudaStream_t stream, float *values, long pause_us)
{
    cudaStream_t side = new_stream();
    cudaEvent_t forked = new_event(), joined = new_event();
    cudaGraph_t graph;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    make_wait(side, stream, forked);
    kernspan_operator_begin("attention");
    keep_busy(400, stream);
    MUST(cudaMemsetAsync(values, 0, BYTES, stream));
    kernspan_end();
    sleep_us(pause_us);
    nvtxRangePushA("side branch");
    keep_busy(250, side);
    nvtxRangePop();
    make_wait(stream, side, joined);
    scale<2><<<BLOCKS, THREADS, 0, stream>>>(values);
    MUST(cudaStreamEndCapture(stream, &graph));
    return instantiate(graph);
}

// Captures a graph while earlier work is still running, with a pause of `pause_us` inside the capture. Then
// replays it in five steps.
static void graphs(long pause_us)
{
    float *values = device_floats();
    cudaStream_t stream = new_stream();
    keep_busy(1000, stream);
    cudaGraphExec_t executable = capture_two_branches(stream, values, pause_us);
    for (int step = 0; step < 5; step++) {
        kernspan_step_begin(step);
        MUST(cudaGraphLaunch(executable, stream));
        kernspan_end();
    }
    finish();
    MUST(cudaGraphExecDestroy(executable));
}

static void built_graph(long)
{
    float *values = device_floats();
    void *arguments[] = {&values};
    cudaKernelNodeParams kernel = {(void *)scale<2>, BLOCKS, THREADS, 0, arguments, nullptr};
    cudaGraph_t graph;
    cudaGraphNode_t first, second;
    MUST(cudaGraphCreate(&graph, 0));
    MUST(cudaGraphAddKernelNode(&first, graph, nullptr, 0, &kernel));
    kernel.func = (void *)scale<3>;
    MUST(cudaGraphAddKernelNode(&second, graph, &first, 1, &kernel));
    cudaGraphExec_t executable = instantiate(graph);
    for (int replay = 0; replay < 3; replay++)
        MUST(cudaGraphLaunch(executable, nullptr));
    finish();
}

// The checks after each call prevent tail calls, so these functions stay on the stack.
extern "C" __attribute__((noinline)) float *build_mesh()
{
    float *mesh;
    MUST(cudaMalloc(&mesh, BYTES));
    fill<<<BLOCKS, THREADS>>>(mesh, 0);
    MUST(cudaGetLastError());
    return mesh;
}

extern "C" __attribute__((noinline)) void relax_mesh(float *mesh)
{
    scale<2><<<BLOCKS, THREADS>>>(mesh);
    scale<3><<<BLOCKS, THREADS>>>(mesh);
    MUST(cudaGetLastError());
}

static void unannotated(long)
{
    float *mesh = build_mesh();
    for (int sweep = 0; sweep < 6; sweep++)
        relax_mesh(mesh);
    finish();
}

// Only scale<3> runs between cudaProfilerStart and cudaProfilerStop.
static void window(long)
{
    float *values = device_floats();
    scale<2><<<BLOCKS, THREADS>>>(values);
    finish();
    MUST(cudaProfilerStart());
    for (int i = 0; i < 3; i++)
        scale<3><<<BLOCKS, THREADS>>>(values);
    finish();
    MUST(cudaProfilerStop());
    scale<4><<<BLOCKS, THREADS>>>(values);
    finish();
}

static void answer(const char *word)
{
    puts(word);
    (void)fflush(stdout);
}

// For each input line "COUNT MICROSECONDS", launches COUNT kernels of that duration and waits for them.
static void serve(long)
{
    finish();
    answer("ready");
    char line[64];
    while (fgets(line, sizeof line, stdin)) {
        char *rest;
        long count = strtol(line, &rest, 10), microseconds = strtol(rest, nullptr, 10);
        while (count--)
            keep_busy(microseconds, nullptr);
        finish();
        answer("done");
    }
}

// Kills itself 1.5 s after its ten kernels have finished.
static void killed(long)
{
    for (int i = 0; i < 10; i++)
        keep_busy(200, nullptr);
    finish();
    sleep_us(1500000);
    kill(getpid(), SIGKILL);
}

// Prints the nanoseconds that CUDA events measure for each of three kernels. A long kernel before each keeps
// the stream busy, so that the events include no launch latency.
static void timed(long)
{
    cudaEvent_t start = new_event(), end = new_event();
    float *values = device_floats();
    fill<<<BLOCKS, THREADS>>>(values, 1);
    for (long microseconds : {2000, 5000, 11000}) {
        keep_busy(50000, nullptr);
        MUST(cudaEventRecord(start));
        kernspan_operator_begin("measured");
        keep_busy(microseconds, nullptr);
        kernspan_end();
        MUST(cudaEventRecord(end));
        MUST(cudaEventSynchronize(end));
        float milliseconds;
        MUST(cudaEventElapsedTime(&milliseconds, start, end));
        printf("%.0f\n", milliseconds * 1e6);
    }
}

__global__ void nothing()
{
}

template <typename Work> static void print_nanoseconds_of(Work work)
{
    script_kernels("nothing=1ns");
    nothing<<<1, 32>>>();
    finish();
    timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    work();
    finish();
    clock_gettime(CLOCK_MONOTONIC, &end);
    printf("%ld\n", (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec);
}

static void launch_nothing(long count, cudaStream_t stream)
{
    while (count--)
        nothing<<<1, 32, 0, stream>>>();
}

// Prints the nanoseconds that `count` empty kernels take.
static void launch_bound(long count)
{
    print_nanoseconds_of([=] { launch_nothing(count, nullptr); });
}

// Like launch_bound, but the kernels run in replays of a graph that has a hundred of them.
static void replay_bound(long count)
{
    constexpr long NODES = 100;
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    script_kernels("nothing=1ns");
    MUST(cudaStreamCreate(&stream));
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch_nothing(NODES, stream);
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiate(&executable, graph, 0));
    print_nanoseconds_of([=] {
        for (long i = 0; i < count / NODES; i++)
            MUST(cudaGraphLaunch(executable, stream));
    });
}
