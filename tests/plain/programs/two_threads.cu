// SIM_DEVICES=2 SIM_KERNELS=work=3ms
// Expected: 30 steps of 3 ms, with or without --step-at work.
#include <thread>
__global__ void work()
{
}
void loop(int d)
{
    cudaSetDevice(d);
    for (int i = 0; i < 30; i++) {
        work<<<1024, 256>>>();
        cudaDeviceSynchronize();
    }
}
int main()
{
    std::thread a(loop, 0), b(loop, 1);
    a.join();
    b.join();
}
