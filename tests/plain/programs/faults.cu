// faults MODE: one classic fault in each mode, and no marks. SIM_KERNELS=work=5ms,tiny=3us
// Expected: 40 steps, and a first finding that names the fault and its line; none for healthy and
// default_stream_fixed.
#include <cstdio>
#include <cstdlib>
#include <string>
__global__ void first(float *p)
{
}
__global__ void work(float *p)
{
}
__global__ void tiny(float *p)
{
}
float *d, *pinned, *pageable;
cudaStream_t s[4];
const size_t N = 8 << 20;
void healthy()
{
    for (int i = 0; i < 4; i++)
        work<<<1024, 256, 0, s[0]>>>(d);
}
void malloc_in_loop()
{
    for (int i = 0; i < 4; i++) {
        float *t;
        cudaMalloc(&t, N);
        tiny<<<1024, 256, 0, s[0]>>>(t);
        cudaFree(t);
    }
}
void default_stream()
{
    for (int i = 0; i < 4; i++) {
        work<<<200, 256, 0, s[i]>>>(d);
        tiny<<<1, 32>>>(d); // forgot the stream: serializes all four
    }
}
void default_stream_fixed()
{
    for (int i = 0; i < 4; i++) {
        work<<<200, 256, 0, s[i]>>>(d);
        tiny<<<1, 32, 0, s[i]>>>(d);
    }
}
void pageable_copy()
{
    cudaMemcpyAsync(d, pageable, N, cudaMemcpyHostToDevice, s[0]);
    work<<<1024, 256, 0, s[0]>>>(d);
}
void no_overlap()
{ // pinned, but copy and compute take turns
    for (int i = 0; i < 4; i++) {
        cudaMemcpyAsync(d, pinned, N, cudaMemcpyHostToDevice, s[0]);
        work<<<1024, 256, 0, s[0]>>>(d);
        cudaMemcpyAsync(pinned, d, N, cudaMemcpyDeviceToHost, s[0]);
    }
}
void small_grid()
{
    for (int i = 0; i < 4; i++)
        work<<<1, 32, 0, s[0]>>>(d);
}
void bad_launch()
{
    healthy();
    work<<<1, 2048, 0, s[0]>>>(d);
}
void missed_error()
{
    float *t;
    cudaMalloc(&t, 1ull << 40);
    healthy();
}
void leak()
{
    float *t;
    cudaMalloc(&t, N); // never freed
    healthy();
}
void sync_each()
{
    for (int i = 0; i < 50; i++) {
        tiny<<<1024, 256>>>(d);
        cudaDeviceSynchronize(); // after each
    }
}
void all_fail()
{
    for (int i = 0; i < 4; i++)
        work<<<1024, 2048, 0, s[0]>>>(d);
}
int main(int argc, char **argv)
{
    std::string m = argv[1];
    cudaMalloc(&d, N);
    cudaMallocHost(&pinned, N);
    pageable = (float *)malloc(N);
    for (auto &x : s)
        cudaStreamCreate(&x);
    for (int it = 0; it < 40; it++) {
        first<<<1024, 256, 0, s[0]>>>(d);
#define M(f)                                                                                                 \
    if (m == #f)                                                                                             \
    f()
        M(healthy);
        M(malloc_in_loop);
        M(default_stream);
        M(default_stream_fixed);
        M(pageable_copy);
        M(no_overlap);
        M(small_grid);
        M(bad_launch);
        M(missed_error);
        M(leak);
        M(sync_each);
        M(all_fail);
        cudaDeviceSynchronize();
    }
    cudaFree(d);
    cudaFreeHost(pinned);
}
