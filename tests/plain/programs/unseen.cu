// unseen MODE: the rarer calls of the runtime. SIM_KERNELS=work=2ms
// Expected: each is a row of api, its time is not blamed on the program, and arrays count as memory.
#include <string>
#include <unistd.h>
__global__ void work(float *p)
{
}
__constant__ float coef[1024];
float *d, *m, *h;
cudaStream_t s;
const size_t N = 128 << 20;
void nop(void *)
{
}
void cb(cudaStream_t, cudaError_t, void *)
{
}
void prefetch()
{
    cudaMemPrefetchAsync(m, N, {cudaMemLocationTypeDevice, 0}, 0, s);
    work<<<1024, 256, 0, s>>>(m);
}
void hostfn()
{
    work<<<1024, 256, 0, s>>>(d);
    cudaLaunchHostFunc(s, nop, 0);
    work<<<1024, 256, 0, s>>>(d);
}
void callback()
{
    work<<<1024, 256, 0, s>>>(d);
    cudaStreamAddCallback(s, cb, 0, 0);
    work<<<1024, 256, 0, s>>>(d);
}
void update()
{
    static cudaGraphExec_t e;
    cudaGraph_t g;
    cudaGraphExecUpdateResultInfo r;
    cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal);
    work<<<1024, 256, 0, s>>>(d);
    cudaStreamEndCapture(s, &g);
    if (!e)
        cudaGraphInstantiate(&e, g, 0);
    else
        for (int i = 0; i < 20; i++)
            cudaGraphExecUpdate(e, g, &r);
    cudaGraphLaunch(e, s);
    cudaGraphDestroy(g);
}
void shapes()
{
    cudaMemcpy2D(d, 4096, h, 4096, 4000, 100, cudaMemcpyHostToDevice);
    cudaMemcpy3DParms p = {};
    p.srcPtr = {h, 1024, 1024, 64};
    p.dstPtr = {d, 1024, 1024, 64};
    p.extent = {1000, 64, 10};
    p.kind = cudaMemcpyHostToDevice;
    cudaMemcpy3D(&p);
    cudaMemcpyToSymbol(coef, h, 4096);
    cudaMemset2D(d, 4096, 0, 4000, 100);
    void *a[] = {&d};
    cudaLaunchCooperativeKernel((void *)work, 8, 64, a, 0, s);
    cudaLaunchConfig_t c = {16, 64, 0, s};
    cudaLaunchKernelEx(&c, work, d);
    cudaArray_t arr;
    cudaChannelFormatDesc f = {32, 0, 0, 0, cudaChannelFormatKindFloat};
    cudaMallocArray(&arr, &f, 16384, 16384);
    cudaFreeArray(arr);
}
void queries()
{
    cudaDeviceProp p;
    size_t f, t;
    cudaGetDeviceProperties(&p, 0);
    cudaMemGetInfo(&f, &t);
    cudaSetDevice(0);
    cudaSetDevice(7);
    work<<<1024, 256, 0, s>>>(d);
}
int main(int, char **argv)
{
    std::string k = argv[1];
    cudaMalloc(&d, N);
    cudaMallocHost(&h, 1 << 20);
    cudaMallocManaged(&m, N);
    cudaStreamCreate(&s);
    for (int i = 0; i < 30; i++) {
#define M(f)                                                                                                 \
    if (k == #f)                                                                                             \
    f()
        M(prefetch);
        M(hostfn);
        M(callback);
        M(update);
        M(shapes);
        M(queries);
        cudaStreamSynchronize(s);
    }
}
