// managed on-demand|prefetched: as if the host used the data between kernels. SIM_FAULTS=1
// SIM_KERNELS=smooth=2ms
#include <cstring>

__global__ void smooth(float *)
{
}

int main(int, char **argv)
{
    const size_t bytes = 16 << 20;
    float *data;
    cudaMallocManaged(&data, bytes);
    for (int i = 0; i < 20; i++) {
        if (strcmp(argv[1], "prefetched") == 0)
            cudaMemPrefetchAsync(data, bytes, {cudaMemLocationTypeDevice, 0}, 0, 0);
        smooth<<<1024, 256>>>(data);
        cudaDeviceSynchronize();
    }
}
