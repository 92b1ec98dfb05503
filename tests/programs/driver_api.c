/* Uses only the driver API, as Triton and cuBLAS do, so there is no runtime symbol to wrap. */
#include <cuda.h>

#include "program.h"

#define BYTES 16384

static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                          ".visible .entry triton_add() { ret; }\n"
                          ".visible .entry triton_softmax() { ret; }\n";

static CUfunction add, softmax;
static CUstream stream;

static void start(void)
{
    CUdevice device;
    CUcontext context;
    CUmodule module;
    MUST(cuInit(0));
    MUST(cuDeviceGet(&device, 0));
    MUST(cuDevicePrimaryCtxRetain(&context, device));
    MUST(cuCtxSetCurrent(context));
    MUST(cuModuleLoadData(&module, ptx));
    MUST(cuModuleGetFunction(&add, module, "triton_add"));
    MUST(cuModuleGetFunction(&softmax, module, "triton_softmax"));
    MUST(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    script_kernels("triton_add=21us:34us");
}

static void launch_in_each_way(void)
{
    MUST(cuLaunchKernel(add, 8, 1, 1, 128, 1, 1, 0, stream, NULL, NULL));
    MUST(cuLaunchKernel(add, 8, 1, 1, 128, 1, 1, 0, NULL, NULL, NULL));
    MUST(cuLaunchCooperativeKernel(softmax, 2, 1, 1, 64, 1, 1, 0, stream, NULL));
    MUST(cuLaunchKernelEx(&(CUlaunchConfig){4, 2, 1, 32, 2, 1, 1024, stream, NULL, 0}, softmax, NULL, NULL));
}

static void everything(long unused)
{
    (void)unused;
    CUdeviceptr first, second, ordered;
    void *pinned;
    CUevent event;
    MUST(cuMemAlloc(&first, BYTES));
    MUST(cuMemAllocManaged(&second, 2 * BYTES, CU_MEM_ATTACH_GLOBAL));
    MUST(cuMemAllocAsync(&ordered, 3 * BYTES, stream));
    MUST(cuMemAllocHost(&pinned, BYTES));
    MUST(cuEventCreate(&event, CU_EVENT_DEFAULT));

    MUST(cuMemcpyHtoD(first, pinned, BYTES));
    MUST(cuMemcpyHtoDAsync(first, pinned, 1000, stream));
    MUST(cuMemsetD32Async(ordered, 7, 100, stream));
    MUST(cuMemsetD8(first, 0, 77));
    launch_in_each_way();
    MUST(cuMemcpyDtoDAsync(ordered, first, 2000, stream));
    MUST(cuEventRecord(event, stream));
    MUST(cuStreamWaitEvent(NULL, event, 0));
    MUST(cuMemcpyDtoH(pinned, first, 3000));
    MUST(cuEventSynchronize(event));
    MUST(cuMemFreeAsync(ordered, stream));
    MUST(cuStreamSynchronize(stream));
    MUST(cuCtxSynchronize());
    MUST(cuMemFree(first));
    MUST(cuMemFree(second));
    MUST(cuMemFreeHost(pinned));
}

/* Maps three granules into a range and frees one, as an allocator with expandable segments does. */
static void virtual_memory(long unused)
{
    (void)unused;
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handles[3];
    CUdeviceptr range;
    size_t granule;
    MUST(cuMemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    MUST(cuMemAddressReserve(&range, 64 * granule, 0, 0, 0));
    for (size_t i = 0; i < 3; i++) {
        MUST(cuMemCreate(&handles[i], granule, &properties, 0));
        MUST(cuMemMap(range + i * granule, granule, 0, handles[i], 0));
        MUST(cuMemSetAccess(range + i * granule, granule, &access, 1));
    }
    MUST(cuMemsetD8(range, 0, BYTES));
    MUST(cuCtxSynchronize());
    MUST(cuMemUnmap(range + 2 * granule, granule));
    MUST(cuMemRelease(handles[2]));
}

/* Like ggml, this releases each handle as soon as it is mapped, and finally unmaps everything in one call.
 * Like NCCL, it also retains and releases a handle that is in use. */
static void released_handles(long unused)
{
    (void)unused;
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    CUmemGenericAllocationHandle handle, kept;
    CUdeviceptr range;
    const size_t piece = 64 << 20;
    MUST(cuMemAddressReserve(&range, 10 * piece, 0, 0, 0));
    for (size_t i = 0; i < 10; i++) {
        MUST(cuMemCreate(&handle, piece, &properties, 0));
        MUST(cuMemMap(range + i * piece, piece, 0, handle, 0));
        MUST(cuMemRelease(handle));
        MUST(cuMemRetainAllocationHandle(&handle, (void *)range));
        MUST(cuMemRelease(handle));
    }
    MUST(cuMemRetainAllocationHandle(&kept, (void *)range));
    MUST(cuMemUnmap(range, 10 * piece));
    MUST(cuLaunchKernel(add, 8, 1, 1, 128, 1, 1, 0, stream, NULL, NULL));
    MUST(cuCtxSynchronize());
}

/* A launch on a thread that has no context fails, and CUPTI then has no name for its kernel. */
static void no_context(long unused)
{
    (void)unused;
    launch_in_each_way();
    MUST(cuCtxSynchronize());
    MUST(cuCtxSetCurrent(NULL));
    MUST_RETURN(CUDA_ERROR_INVALID_CONTEXT, cuLaunchKernel(add, 8, 1, 1, 128, 1, 1, 0, NULL, NULL, NULL));
}

static void graph(long unused)
{
    (void)unused;
    CUgraph captured;
    CUgraphExec executable;
    MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    MUST(cuLaunchKernel(add, 8, 1, 1, 128, 1, 1, 0, stream, NULL, NULL));
    MUST(cuLaunchKernel(softmax, 2, 1, 1, 64, 1, 1, 0, stream, NULL, NULL));
    MUST(cuStreamEndCapture(stream, &captured));
    MUST(cuGraphInstantiate(&executable, captured, 0));
    for (int replay = 0; replay < 4; replay++)
        MUST(cuGraphLaunch(executable, stream));
    MUST(cuStreamSynchronize(stream));
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {{"everything", everything},
                                 {"virtual-memory", virtual_memory},
                                 {"released-handles", released_handles},
                                 {"no-context", no_context},
                                 {"graph", graph},
                                 {NULL, NULL}};
    start();
    return run_mode(modes, argc, argv);
}
