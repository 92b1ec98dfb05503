// gate_errors THREADS: with 2048 every launch of work fails. SIM_KERNELS=work=2ms
// Expected: a gate of 256 against 2048 fails, and names the error and its line.
#include <cstdlib>
__global__ void init(float *)
{
}
__global__ void work(float *)
{
}
int main(int, char **argv)
{
    init<<<1, 32>>>(0);
    for (int i = 0; i < 50; i++)
        work<<<1024, atoi(argv[1])>>>(0);
    cudaDeviceSynchronize();
}
