/* A library that allocates and frees from a function named by PLUGIN. */
#include <cuda_runtime_api.h>

__attribute__((noinline)) static int PLUGIN(void)
{
    void *memory = 0;
    int result = cudaMalloc(&memory, 256);
    return result + cudaFree(memory);
}

int run(void);
int run(void)
{
    volatile int result = PLUGIN();
    return result;
}
