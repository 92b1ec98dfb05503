/* Multiplies matrices with cuBLAS, whose launches bypass the runtime's symbols. Prints the nanoseconds that
 * CUDA events measure for the operator "gemm". */
#include <cublas_v2.h>

#include "../programs/program.h"
#include "kernspan.h"

#define SIZE 4096
#define PRODUCTS 5

static void multiply(cublasHandle_t handle, float *matrices, int times)
{
    const float one = 1, zero = 0;
    while (times--)
        MUST(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, SIZE, SIZE, SIZE, &one, matrices, SIZE, matrices,
                         SIZE, &zero, matrices + SIZE * SIZE, SIZE));
}

int main(void)
{
    cublasHandle_t handle;
    cudaEvent_t start, end;
    float *matrices, milliseconds;
    size_t bytes = sizeof(float) * 2 * SIZE * SIZE;
    MUST(cublasCreate(&handle));
    MUST(cudaMalloc((void **)&matrices, bytes));
    MUST(cudaMemset(matrices, 0, bytes));
    MUST(cudaEventCreate(&start));
    MUST(cudaEventCreate(&end));

    /* These load the kernel, and keep the stream busy so that the events include no launch latency. */
    multiply(handle, matrices, PRODUCTS);
    MUST(cudaEventRecord(start, NULL));
    kernspan_operator_begin("gemm");
    multiply(handle, matrices, PRODUCTS);
    kernspan_end();
    MUST(cudaEventRecord(end, NULL));
    MUST(cudaEventSynchronize(end));
    MUST(cudaEventElapsedTime(&milliseconds, start, end));
    printf("%.0f\n", milliseconds * 1e6);
    return 0;
}
