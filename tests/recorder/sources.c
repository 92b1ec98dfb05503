/* Makes calls that the recorder handles according to NVIDIA's headers. It needs the simulated device, which
 * has calls that the toolkit may lack. */
#include <cuda.h>
#include <cuda_runtime_api.h>

#include "../programs/program.h"

enum {
    BYTES = 4096
};

int copy_with_attributes(void *to, const void *from, size_t bytes, void *attributes,
                         cudaStream_t stream) __asm__("cudaMemcpyWithAttributesAsync");
int get_context(void **context, int device) __asm__("cudaDeviceGetExecutionCtx");
int synchronize_context(void *context) __asm__("cudaExecutionCtxSynchronize");

static void newer_calls(long unused)
{
    (void)unused;
    void *first, *second, *context;
    MUST(cudaMalloc(&first, BYTES));
    MUST(cudaMalloc(&second, BYTES));
    script_next(50000000);
    MUST(copy_with_attributes(first, second, BYTES, NULL, NULL));
    MUST(get_context(&context, 0));
    MUST(synchronize_context(context));
}

/* A library retains and releases the primary context while a memset of 50 ms is running. */
static void borrowed_context(long unused)
{
    (void)unused;
    void *memory;
    CUcontext context;
    MUST(cudaMalloc(&memory, BYTES));
    MUST(cuDevicePrimaryCtxRetain(&context, 0));
    script_next(50000000);
    MUST(cudaMemsetAsync(memory, 0, BYTES, NULL));
    MUST(cuDevicePrimaryCtxRelease(0));
    MUST(cudaDeviceSynchronize());
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {
        {"newer-calls", newer_calls}, {"borrowed-context", borrowed_context}, {NULL, NULL}};
    return run_mode(modes, argc, argv);
}
