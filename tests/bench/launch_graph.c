/* usage: launch_graph REPLAYS
 *
 * Replays a graph that is as large as a language model's decode step, and waits for each replay. Prints the
 * same figures as `launch`, for each kernel. */
#include "launch_figures.h"

#include <cuda_runtime_api.h>

enum {
    GRAPH_KERNELS = 544,
    WARM_UP_REPLAYS = 10
};

static void check(cudaError_t error)
{
    if (error)
        abort();
}

static void replay(cudaGraphExec_t graph, cudaStream_t stream, long count)
{
    for (long i = 0; i < count; i++) {
        check(cudaGraphLaunch(graph, stream));
        check(cudaStreamSynchronize(stream));
    }
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    long replays = strtol(argv[1], NULL, 10);
    cudaStream_t stream;
    cudaGraph_t captured;
    cudaGraphExec_t graph;
    register_kernels();
    check(cudaStreamCreate(&stream));
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < GRAPH_KERNELS; i++)
        check(cudaLaunchKernel(&names[i % KERNELS], (dim3){64, 1, 1}, (dim3){256, 1, 1}, NULL, 0, stream));
    check(cudaStreamEndCapture(stream, &captured));
    check(cudaGraphInstantiate(&graph, captured, 0));
    replay(graph, stream, WARM_UP_REPLAYS);

    Clocks start = read_clocks();
    replay(graph, stream, replays);
    print_figures(start, replays * GRAPH_KERNELS, (long)WARM_UP_REPLAYS * GRAPH_KERNELS);
    return 0;
}
