// Jobs that run for long. The number is how many steps each takes, and a job with 0 runs until its input
// ends.
#include <nvtx3/nvToolsExt.h>
#include <poll.h>
#include <semaphore.h>
#include <unistd.h>

#include <random>
#include <string>
#include <thread>
#include <vector>

#include "../../preload/framework/framework.h"
#include "kernels.cuh"

#pragma weak kernspan_framework_begin_operator
#pragma weak kernspan_framework_define_signature
#pragma weak kernspan_framework_end

static bool goes_on(long step, long count)
{
    pollfd input = {STDIN_FILENO, POLLIN, 0};
    return count ? step < count : poll(&input, 1, 0) == 0;
}

// Whether the variable, such as SLOW_STEPS=",40,90,", lists the step.
static bool is_slow(long step)
{
    return strstr(getenv("SLOW_STEPS") ?: "", ("," + std::to_string(step) + ",").c_str());
}

static void run_layers(const char *name, int count, cudaStream_t stream)
{
    for (int layer = 0; layer < count; layer++) {
        kernspan::Scope scope(KERNSPAN_OPERATOR, name);
        keep_busy(5 + layer % 7, stream);
    }
}

// It has all that can cross a cut: an epoch around many steps, a request that ends steps later, memory that
// lives for a step and for good, a second thread and stream, and work that runs behind its launches.
static void varied_steps(long count, bool marks_steps)
{
    std::minstd_rand random(1);
    cudaStream_t compute = new_stream(), upload = new_stream();
    cudaEvent_t uploaded = new_event();
    float *batch = device_floats(), *scratch = nullptr;
    std::vector<char> pageable(BYTES);
    nvtxRangeId_t request = nvtxRangeStartA("request");
    for (long step = 0; goes_on(step, count); step++) {
        if (step % 50 == 0)
            kernspan_range_begin("epoch");
        if (marks_steps)
            kernspan_step_begin(step);
        MUST(cudaMemcpyAsync(batch, pageable.data(), BYTES, cudaMemcpyHostToDevice, upload));
        make_wait(compute, upload, uploaded);
        kernspan_phase_begin(KERNSPAN_FORWARD);
        run_layers("layer", 12, compute);
        if (random() % 4 == 0) {
            kernspan::Scope scope(KERNSPAN_OPERATOR, "resize");
            MUST(cudaFree(scratch));
            MUST(cudaMalloc(&scratch, 1 + random() % 1000000));
        }
        kernspan_end();
        std::thread([&] {
            kernspan::Scope scope(KERNSPAN_BACKWARD, "backward");
            run_layers("gradient", 12, compute);
        }).join();
        if (step % 31 == 30)
            device_floats();
        if (step % 7 == 6) {
            nvtxRangeEnd(request);
            request = nvtxRangeStartA("request");
        }
        MUST(cudaMemsetAsync(batch, 0, BYTES, compute));
        if (step % 3 != 0 || !marks_steps)
            MUST(cudaStreamSynchronize(compute));
        if (marks_steps)
            kernspan_end();
        if (step % 50 == 49) {
            run_layers("validation", 40, compute);
            kernspan_end();
        }
    }
    nvtxRangeEnd(request);
    finish();
}

// It holds 1 GiB and a graph from its start. Each step allocates 1 MiB, and replays the graph.
static void holds(long count)
{
    void *model, *scratch;
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    MUST(cudaMalloc(&model, 1 << 30));
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    run_layers("captured", 3, stream);
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiate(&executable, graph));
    kernspan::Scope scope("training");
    for (long step = 0; goes_on(step, count); step++) {
        kernspan_step_begin(step);
        MUST(cudaMalloc(&scratch, 1 << 20));
        MUST(cudaGraphLaunch(executable, stream));
        MUST(cudaStreamSynchronize(stream));
        MUST(cudaFree(scratch));
        kernspan_end();
    }
}

// A step is 20 ms of device work, or as many as STEP_MS says. A slow one also sleeps for SLOW_MS, and
// BUSY_STEP has more events than a ring holds.
static void steady(long count)
{
    void *model;
    MUST(cudaMalloc(&model, 1 << 30));
    long step_us = 1000 * atol(getenv("STEP_MS") ?: "20");
    for (long step = 0; goes_on(step, count); step++) {
        kernspan_step_begin(step);
        for (int i = 0; i < 20; i++)
            keep_busy(step_us / 20, nullptr);
        for (int i = 0; i < 200; i++)
            kernspan::Scope filler(
                "a range whose long name helps to fill the trace, so that its ring turns quickly");
        finish();
        for (int i = 0; step == atol(getenv("BUSY_STEP") ?: "-1") && i < 10000000; i++)
            kernspan::Scope filler("evaluation");
        if (is_slow(step)) {
            kernspan::Scope scope("checkpoint");
            sleep_us(1000 * atol(getenv("SLOW_MS") ?: "1000"));
        }
        kernspan_end();
    }
}

// It makes no step, and its GPU waits for its host code.
static void prepares(long count)
{
    for (long part = 0; goes_on(part, count); part++) {
        keep_busy(5, nullptr);
        kernspan::Scope scope("load weights");
        sleep_us(120000);
    }
    finish();
}

// An operator whose shape has never been seen before.
static void run_new_shape(long number)
{
    std::string shapes = "[[" + std::to_string(number) + ", 64]]";
    KernspanInputs inputs = {shapes.c_str(), "", "", ""};
    kernspan_framework_begin_operator(
        &inputs, kernspan_framework_define_signature(number + 1, 0, 0, 0, 0, "aten::relu", &inputs), 0);
    kernspan_framework_end(&inputs);
}

// 2,000 threads stay alive, and each step wakes 20 of them. Every step also has 100 new shapes.
static void soak(long count)
{
    constexpr int THREADS = 2000, WOKEN = 20, SHAPES = 100;
    static sem_t wake[THREADS], done;
    std::string name(1000, 'x');
    for (int i = 0; i < THREADS; i++)
        std::thread([i] {
            for (;; sem_post(&done)) {
                sem_wait(&wake[i]);
                kernspan::Scope scope("worker");
                keep_busy(1, nullptr);
            }
        }).detach();
    for (long step = 0; step < count; step++) {
        kernspan_step_begin(step);
        for (int i = 0; i < WOKEN; i++)
            sem_post(&wake[(step * WOKEN + i) % THREADS]);
        for (int i = 0; i < SHAPES; i++)
            run_new_shape(step * SHAPES + i);
        for (int i = 0; i < 1000; i++)
            kernspan::Scope filler(name.c_str());
        for (int i = 0; i < WOKEN; i++)
            sem_wait(&done);
        finish();
        if (is_slow(step))
            sleep_us(1000000);
        kernspan_end();
    }
    exit(0);
}

// It writes as fast as it can, and needs no device.
static void flood(long count)
{
    std::minstd_rand random(1);
    for (long step = 0; goes_on(step, count); step++) {
        kernspan_step_begin(step);
        for (int i = 0; i < 1000; i++)
            kernspan::Scope filler(std::to_string(random() % 1000).c_str());
        kernspan_end();
        sleep_us(200);
    }
}

// Its trace hardly compresses.
static void noise(long count)
{
    std::minstd_rand random(1);
    std::string name(1000, ' ');
    for (long step = 0; goes_on(step, count); step++) {
        for (char &letter : name)
            letter = (char)('0' + random() % 64);
        kernspan::Scope scope(name.c_str());
        if (step % 50 == 0)
            sleep_us(500);
    }
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {{"marked", [](long count) { varied_steps(count, true); }},
                                 {"unmarked", [](long count) { varied_steps(count, false); }},
                                 {"holds", holds},
                                 {"steady", steady},
                                 {"prepares", prepares},
                                 {"soak", soak},
                                 {"flood", flood},
                                 {"noise", noise},
                                 {nullptr, nullptr}};
    return run_mode(modes, argc, argv);
}
