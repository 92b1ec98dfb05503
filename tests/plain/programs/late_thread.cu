// SIM_KERNELS=work=5ms
// Expected: no finding against last(), whose thread lives for 5 ms.
#include <thread>
#include <unistd.h>
__global__ void work(float *p)
{
}
void step()
{
    work<<<1024, 256>>>(0);
    cudaDeviceSynchronize();
    usleep(1000);
}
void last()
{
    work<<<1024, 256>>>(0);
    cudaDeviceSynchronize();
}
int main()
{
    for (int i = 0; i < 100; i++)
        step();
    std::thread(last).join();
}
