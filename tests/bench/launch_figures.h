/* What the programs that launch.py runs have in common: their kernels, and the figures that they print. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void __cudaRegisterFunction(void **module, const void *function, const char *device_function,
                            const char *name, int thread_limit, void *, void *, void *, void *, void *);

enum {
    KERNELS = 8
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

static inline void register_kernels(void)
{
    for (int i = 0; i < KERNELS; i++)
        __cudaRegisterFunction(NULL, &names[i], names[i], names[i], -1, NULL, NULL, NULL, NULL, NULL);
}

static inline double clock_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static inline long peak_resident_kib(void)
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

typedef struct {
    double wall_ns, cpu_ns;
} Clocks;

static inline Clocks read_clocks(void)
{
    return (Clocks){clock_ns(CLOCK_MONOTONIC), clock_ns(CLOCK_PROCESS_CPUTIME_ID)};
}

static inline void print_figures(Clocks start, long timed_launches, long warm_up_launches)
{
    Clocks end = read_clocks();
    printf("%.2f %.2f %ld %ld\n", (end.wall_ns - start.wall_ns) / (double)timed_launches,
           (end.cpu_ns - start.cpu_ns) / (double)timed_launches, peak_resident_kib(),
           timed_launches + warm_up_launches);
}
