// corners MODE: programs whose stacks, signals, leaks or streams are easy to get wrong.
#include <alloca.h>
#include <csignal>
#include <poll.h>
#include <string>
#include <sys/time.h>
#include <unistd.h>

__global__ void outer(int)
{
}
__global__ void inner()
{
}

__attribute__((noinline)) static int helper()
{
    return cudaLaunchKernel((void *)inner, 1, 1, nullptr, 0, nullptr);
}

__attribute__((noinline)) static void advance(int stages)
{
    for (int stage = 0; stage < stages; stage++) {
        inner<<<1, 1>>>();
        outer<<<1, 1>>>(stage);
    }
    cudaDeviceSynchronize();
    asm volatile("");
}

static void sleep_in_handlers()
{
    struct sigaction action = {};
    action.sa_handler = [](int) { usleep(0); };
    action.sa_flags = SA_NODEFER | SA_RESTART;
    sigaction(SIGALRM, &action, nullptr);
    itimerval often = {{0, 500}, {0, 500}};
    setitimer(ITIMER_REAL, &often, nullptr);
    for (int i = 0; i < 3000; i++)
        advance(1);
}

static void leak_beside_a_swap(bool is_pinned)
{
    void *previous = nullptr, *next, *lost;
    for (int i = 0; i < 30; i++) {
        cudaMalloc(&next, 64 << 20);
        is_pinned ? cudaMallocHost(&lost, 1 << 20) : cudaMalloc(&lost, 1 << 20); // never freed
        inner<<<1024, 256>>>();
        cudaDeviceSynchronize();
        cudaFree(previous);
        previous = next;
    }
    cudaFree(previous);
}

static void save_snapshots(int milliseconds)
{
    static float state[256];
    float *on_device;
    cudaMalloc(&on_device, sizeof state);
    cudaMemcpy(on_device, state, sizeof state, cudaMemcpyHostToDevice);
    for (int i = 1; i <= 100; i++) {
        outer<<<1024, 256>>>(i); // the loop's first line
        inner<<<1024, 256>>>();
        if (i % 20 != 10)
            continue;
        cudaMemcpy(state, on_device, sizeof state, cudaMemcpyDeviceToHost); // the snapshot
        poll(nullptr, 0, milliseconds);
    }
    cudaDeviceSynchronize();
}

static void pipeline()
{
    const size_t bytes = 24 << 20;
    struct {
        cudaStream_t stream;
        void *host, *device;
    } chunks[4];
    for (auto &chunk : chunks) {
        cudaStreamCreate(&chunk.stream);
        cudaMallocHost(&chunk.host, bytes);
        cudaMalloc(&chunk.device, bytes);
    }
    for (int frame = 0; frame < 20; frame++) {
        for (auto &chunk : chunks) {
            cudaMemcpyAsync(chunk.device, chunk.host, bytes, cudaMemcpyHostToDevice, chunk.stream);
            inner<<<1024, 256, 0, chunk.stream>>>();
            cudaMemcpyAsync(chunk.host, chunk.device, bytes, cudaMemcpyDeviceToHost, chunk.stream);
        }
        cudaDeviceSynchronize();
    }
}

static volatile int returns;

__attribute__((noipa)) static void leaf(size_t padding)
{
    *(volatile char *)alloca(padding + 1) = 0;
    inner<<<1, 1>>>();
    returns = returns + 1;
}

template <int Number> __attribute__((noipa)) static void branch(size_t padding)
{
    leaf(padding);
    returns = returns + Number;
}

// The three branches have frames of one size, so their stacks differ in only one address.
static void call_from_equal_depths()
{
    void (*const branches[])(size_t) = {branch<1>, branch<2>, branch<3>, branch<2>, branch<3>, branch<3>};
    for (int i = 0; i < 600; i++)
        branches[i % 6](i % 5 * 16);
}

int main(int argc, char **argv)
{
    std::string mode = argv[1];
    if (mode == "argument")
        outer<<<1, 1>>>(helper());
    for (int i = 0; mode == "stages" && i < 30; i++)
        advance(argc + 1);
    if (mode == "signals")
        sleep_in_handlers();
    if (mode == "swap" || mode == "pinned")
        leak_beside_a_swap(mode == "pinned");
    if (mode == "depths")
        call_from_equal_depths();
    if (mode == "snapshots")
        save_snapshots(atoi(argv[2]));
    if (mode == "pipeline")
        pipeline();
    return cudaDeviceSynchronize();
}
