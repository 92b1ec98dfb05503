/* usage: launch LAUNCHES THREADS [FRAMES [unwind]]
 *
 * Launches kernels in a loop. Prints the wall and CPU nanoseconds per launch, the peak resident memory, and
 * the number of launches. With FRAMES, the stack of each launch is that deep. With `unwind`, the program also
 * takes that stack itself. */
#include "launch_figures.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <pthread.h>

enum {
    MAX_THREADS = 64,
    MAX_FRAMES = 128,
    WARM_UP_LAUNCHES = 2000
};

static int (*backtrace_of)(void **, int), unwinds;
static long launches, frames;

__attribute__((noinline)) static void launch_many(long count)
{
    void *stack[MAX_FRAMES];
    for (long i = 0; i < count; i++) {
        if (unwinds)
            backtrace_of(stack, MAX_FRAMES);
        unsigned kernel = i % KERNELS;
        if (cudaLaunchKernel(&names[kernel], (dim3){64 << kernel, 1, 1}, (dim3){256, 1, 1}, NULL, 0, NULL))
            abort();
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
__attribute__((noinline)) static void descend(long count)
{
    void *stack[MAX_FRAMES];
    if (frames && backtrace_of(stack, MAX_FRAMES) + 1 < frames)
        descend(count);
    else
        launch_many(count);
    __asm__ volatile("");
}

static void *run(void *unused)
{
    descend(launches);
    return unused;
}

int main(int argc, char **argv)
{
    long thread_count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    if (thread_count < 1 || thread_count > MAX_THREADS)
        return 2;
    launches = strtol(argv[1], NULL, 10);
    frames = argc > 3 ? strtol(argv[3], NULL, 10) : 0;
    unwinds = argc > 4;
    if (frames && !(backtrace_of = dlsym(dlopen("libunwind.so.8", RTLD_NOW), "unw_backtrace")))
        return 2;
    register_kernels();
    descend(WARM_UP_LAUNCHES);

    pthread_t threads[MAX_THREADS];
    Clocks start = read_clocks();
    for (long i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, run, NULL);
    for (long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    cudaDeviceSynchronize();
    print_figures(start, launches * thread_count, WARM_UP_LAUNCHES);
    return 0;
}
