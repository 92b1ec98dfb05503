/* usage: launch LAUNCHES THREADS [FRAMES [unwind]]
 *
 * Launches kernels in a loop. Prints the wall and CPU nanoseconds per launch, the peak resident memory, and
 * the number of launches. With FRAMES, the stack of each launch is that deep. With `unwind`, the program also
 * takes that stack itself. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void __cudaRegisterFunction(void **module, const void *function, const char *device_function,
                            const char *name, int thread_limit, void *, void *, void *, void *, void *);

enum {
    MAX_THREADS = 64,
    KERNELS = 8,
    MAX_FRAMES = 128,
    WARM_UP_LAUNCHES = 2000
};

static const char *const names[KERNELS] = {
    "_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_15CUDAFunctor_addIfEESt5arrayIPcLm3EEEEviT0_T1_",
    "_Z6matmulPKfS0_Pfiii",
    "_Z4reluPfi",
    "_Z7softmaxPKfPfii",
    "_Z10layer_normPKfPfii",
    "_Z7dropoutPfif",
    "_Z4adamPfS_S_PKfi",
    "_Z6reducePKfPfi"};
static int (*backtrace_of)(void **, int), unwinds;
static long launches, frames;

static double clock_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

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

static long peak_resident_kib(void)
{
    char line[256];
    long kib = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            kib = strtol(line + 6, NULL, 10);
    if (status)
        fclose(status);
    return kib;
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
    for (int i = 0; i < KERNELS; i++)
        __cudaRegisterFunction(NULL, &names[i], names[i], names[i], -1, NULL, NULL, NULL, NULL, NULL);
    descend(WARM_UP_LAUNCHES);

    pthread_t threads[MAX_THREADS];
    double wall_ns = clock_ns(CLOCK_MONOTONIC), cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    for (long i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, run, NULL);
    for (long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    cudaDeviceSynchronize();
    double total = (double)(launches * thread_count);
    printf("%.2f %.2f %ld %ld\n", (clock_ns(CLOCK_MONOTONIC) - wall_ns) / total,
           (clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns) / total, peak_resident_kib(),
           launches * thread_count + WARM_UP_LAUNCHES);
    return 0;
}
