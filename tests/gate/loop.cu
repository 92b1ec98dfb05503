/* The program that the gate's tests record. Its argument adds a regression: loop [sync|copy|leak]. */
#include "../programs/program.h"
#include "kernspan.h"

#include <cuda_runtime.h>

enum {
    STEPS = 6,
    COUNT = 1 << 16
};

__global__ void scale(float *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] *= 2;
}

__global__ void shift(float *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}

int main(int argc, char **argv)
{
    const char *regression = argc > 1 ? argv[1] : "";
    static float on_host[COUNT];
    float *values;
    MUST(cudaMalloc(&values, sizeof on_host));
    for (int step = 0; step < STEPS; step++) {
        kernspan_begin(KERNSPAN_STEP, "step");
        float *scratch;
        MUST(cudaMalloc(&scratch, sizeof on_host));
        scale<<<COUNT / 256, 256>>>(values);
        if (strcmp(regression, "sync") == 0)
            MUST(cudaDeviceSynchronize());
        shift<<<COUNT / 256, 256>>>(values);
        if (strcmp(regression, "copy") == 0)
            MUST(cudaMemcpy(on_host, values, sizeof on_host, cudaMemcpyDeviceToHost));
        MUST(cudaStreamSynchronize(0));
        if (strcmp(regression, "leak") != 0)
            MUST(cudaFree(scratch));
        kernspan_end();
    }
    return 0;
}
