/* usage: app STEPS
 *
 * A CUDA program in plain C, so that it builds for Arm without nvcc. It has no marks. Its two halves of a
 * step launch through the same functions, with frames of the same size, so only their return addresses tell
 * their stacks apart. */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <unistd.h>

#include "../programs/program.h"

#define NOT_INLINED __attribute__((noinline))

enum {
    BYTES = 4000,
    LAUNCHES = 50
};

static const char ptx[] =
    ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry smooth() { ret; }\n";
static CUfunction smooth;
static volatile int returns; /* Counting after a call keeps it from becoming a jump. */

NOT_INLINED static void launch(void)
{
    MUST(cuLaunchKernel(smooth, 1024, 1, 1, 128, 1, 1, 0, NULL, NULL, NULL));
}

NOT_INLINED static void sweep(int count)
{
    for (int i = 0; i < count; i++)
        launch();
}

NOT_INLINED static void predict(void)
{
    sweep(LAUNCHES);
    returns++;
}

NOT_INLINED static void correct(void)
{
    sweep(2 * LAUNCHES);
    returns++;
}

int main(int argc, char **argv)
{
    static char result[BYTES];
    void *grid;
    CUmodule module;
    MUST(cudaMalloc(&grid, BYTES));
    MUST(cuModuleLoadData(&module, ptx));
    MUST(cuModuleGetFunction(&smooth, module, "smooth"));
    for (long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 1; steps > 0; steps--) {
        predict();
        correct();
        MUST(cudaMemcpy(result, grid, BYTES, cudaMemcpyDeviceToHost));
    }
    MUST(cudaFree(grid));
    printf("%d\n", getpagesize());
    return 0;
}
