/* Makes the calls that a script on standard input lists, so that the simulated device repeats the work of a
 * real run. tests/simulated/test_replay.py writes the script. Each line is a letter and numbers:
 *
 *     k|d STREAM NS GRID_X Y Z BLOCK_X Y Z SHARED NAME    a launch through the runtime, or the driver
 *     c STREAM NS BYTES KIND                              a copy, with its cudaMemcpyKind
 *     m STREAM NS BYTES                                   a memset
 *     [ STREAM   and   ] STREAM                           the work between them is one graph launch
 */
#include <cuda.h>
#include <cuda_runtime_api.h>

#include "program.h"

#define MAX_STREAMS 256
#define ARENA_BYTES ((size_t)16 << 30)

void __cudaRegisterFunction(void **module, const char *host_function, char *device_function, const char *name,
                            int thread_limit, void *thread, void *block, void *block_size, void *grid_size,
                            int *warp_size);

static char *cursor;
static void *device_arena, *host_arena;

static long next_number(void)
{
    return strtol(cursor, &cursor, 10);
}

static dim3 next_size(void)
{
    dim3 size;
    size.x = next_number();
    size.y = next_number();
    size.z = next_number();
    return size;
}

static cudaStream_t next_stream(void)
{
    static cudaStream_t streams[MAX_STREAMS];
    cudaStream_t *stream = &streams[next_number() % MAX_STREAMS];
    if (!*stream)
        MUST(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
    return *stream;
}

static void launch(int through_driver, cudaStream_t stream)
{
    dim3 grid = next_size(), block = next_size();
    long shared_bytes = next_number();
    const char *name = cursor + 1;
    /* The simulated device finds a function for any name, and accepts any address as its host function. */
    CUfunction function;
    MUST(cuModuleGetFunction(&function, NULL, name));
    if (through_driver) {
        MUST(cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared_bytes, stream,
                            NULL, NULL));
        return;
    }
    const char *host_function = (const char *)function + 1;
    __cudaRegisterFunction(NULL, host_function, NULL, name, -1, NULL, NULL, NULL, NULL, NULL);
    MUST(cudaLaunchKernel(host_function, grid, block, NULL, shared_bytes, stream));
}

static void copy(cudaStream_t stream)
{
    size_t bytes = next_number();
    enum cudaMemcpyKind kind = next_number();
    void *to = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyHostToHost ? host_arena : device_arena;
    void *from = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyHostToHost ? host_arena : device_arena;
    MUST(cudaMemcpyAsync(to, from, bytes, kind, stream));
}

static void launch_captured(cudaStream_t stream)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiate(&executable, graph, 0));
    MUST(cudaGraphLaunch(executable, stream));
    MUST(cudaGraphExecDestroy(executable));
    MUST(cudaGraphDestroy(graph));
}

static void perform(char action, cudaStream_t stream)
{
    if (action == '[') {
        MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        return;
    }
    if (action == ']') {
        launch_captured(stream);
        return;
    }
    script_next(next_number());
    if (action == 'c')
        copy(stream);
    else if (action == 'm')
        MUST(cudaMemsetAsync(device_arena, 0, next_number(), stream));
    else
        launch(action == 'd', stream);
}

int main(void)
{
    MUST(cudaMalloc(&device_arena, ARENA_BYTES));
    MUST(cudaMallocHost(&host_arena, ARENA_BYTES));
    char *line = NULL;
    size_t capacity;
    while (getline(&line, &capacity, stdin) > 0) {
        line[strcspn(line, "\n")] = 0;
        cursor = line + 1;
        perform(*line, next_stream());
    }
    free(line);
    MUST(cudaDeviceSynchronize());
    return 0;
}
