/* A solver's loop. Its argument plants one change, whose size tests/gate/test_planted.py knows. */
#include "../programs/program.h"
#include "kernspan.h"

#include <cuda_runtime.h>

enum {
    STEPS = 8,
    BLOCKS = 1000,
    THREADS = 128,
    MOST_BYTES = 480000000
};

static const char *change = "";

static bool planted(const char *name)
{
    return strcmp(change, name) == 0;
}

__global__ void smooth(float *values)
{
    values[threadIdx.x] /= 2;
}

__global__ void smooth_tiled(float *values)
{
    values[threadIdx.x] /= 2;
}

__global__ void residual(float *values)
{
    values[threadIdx.x] -= 1;
}

__global__ void halo(float *values)
{
    values[threadIdx.x] = 0;
}

__attribute__((noinline)) void relax_mesh(float *values)
{
    for (int sweep = 0; sweep < (planted("sweeps") ? 4 : 2); sweep++) {
        if (planted("tiled"))
            smooth_tiled<<<BLOCKS, THREADS>>>(values);
        else
            smooth<<<BLOCKS, THREADS>>>(values);
    }
    MUST(cudaGetLastError());
}

__attribute__((noinline)) void measure_error(float *values)
{
    residual<<<planted("grid") ? 3 * BLOCKS : BLOCKS, THREADS>>>(values);
    MUST(cudaGetLastError());
}

__attribute__((noinline)) void exchange_halo(float *values, cudaStream_t side)
{
    halo<<<1, THREADS, 0, planted("serial") ? 0 : side>>>(values);
    MUST(cudaGetLastError());
}

__attribute__((noinline)) void upload(float *values, const float *source)
{
    MUST(cudaMemcpyAsync(values, source, planted("copy") ? MOST_BYTES : MOST_BYTES / 40,
                         cudaMemcpyHostToDevice));
}

int main(int argc, char **argv)
{
    change = argc > 1 ? argv[1] : "";
    script_kernels(planted("slower") ? "residual=25us/block" : "residual=10us/block");
    script_kernels("smooth_tiled=25ms,smooth=15ms,halo=20ms");
    float *values, *source;
    cudaStream_t side;
    MUST(cudaMalloc(&values, MOST_BYTES));
    MUST(cudaMallocHost(&source, MOST_BYTES));
    MUST(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
    for (int step = 0; step < STEPS; step++) {
        kernspan_begin(KERNSPAN_STEP, "step");
        upload(values, source);
        relax_mesh(values);
        exchange_halo(values, side);
        measure_error(values);
        if (planted("sync"))
            MUST(cudaStreamSynchronize(0));
        sleep_us(30000); /* the host's own work, which the GPU's hides */
        MUST(cudaDeviceSynchronize());
        if (planted("sleep"))
            sleep_us(50000);
        kernspan_end();
    }
    return 0;
}
