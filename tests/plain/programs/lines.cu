// SIM_KERNELS=work=1ms
// Expected: the wait is blamed on the line of the loop's cudaDeviceSynchronize, and the idle time on usleep.
#include <unistd.h>
__global__ void work(float *p)
{
}
int main()
{
    float *d;
    cudaMalloc(&d, 1024);
    for (int i = 0; i < 30; i++) {
        work<<<1024, 256>>>(d);
        cudaMemsetAsync(d, 0, 4);
        cudaDeviceSynchronize(); // the wait
        usleep(3000);
        work<<<1024, 256>>>(d);
    }
    cudaDeviceSynchronize();
}
