/* Kernel launches and graphs. */
#include "driver/driver.h"

#define MAX_THREADS_PER_BLOCK 1024

static CUresult describe(Work *work, CUfunction function, const CUlaunchConfig *shape)
{
    *work = (Work){.kind = WORK_KERNEL,
                   .duration_ns = DEFAULT_KERNEL_NS,
                   .kernel = sim_kernel_of_handle(function),
                   .grid = {shape->gridDimX, shape->gridDimY, shape->gridDimZ},
                   .block = {shape->blockDimX, shape->blockDimY, shape->blockDimZ},
                   .shared_bytes = shape->sharedMemBytes,
                   .asynchronous = true};
    uint64_t threads = (uint64_t)shape->blockDimX * shape->blockDimY * shape->blockDimZ;
    if (!shape->gridDimX || !shape->gridDimY || !shape->gridDimZ || !threads ||
        threads > MAX_THREADS_PER_BLOCK)
        return CUDA_ERROR_INVALID_VALUE;
    return work->kernel ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

static CUresult launch(CUfunction function, const CUlaunchConfig *shape)
{
    Work work;
    CUresult status = describe(&work, function, shape);
    return status ? status : sim_submit(resolve_stream(shape->hStream), work, false);
}

#define SHAPE gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes, hStream

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes,
                        CUstream hStream, void **kernelParams, void **extra)
{
    CUlaunchConfig shape = {SHAPE, NULL, 0};
    return DRIVER_LAUNCH(cuLaunchKernel, (f, SHAPE, kernelParams, extra), f, launch(f, &shape));
}

CUresult cuLaunchCooperativeKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                                   unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                                   unsigned sharedMemBytes, CUstream hStream, void **kernelParams)
{
    CUlaunchConfig shape = {SHAPE, NULL, 0};
    return DRIVER_LAUNCH(cuLaunchCooperativeKernel, (f, SHAPE, kernelParams), f, launch(f, &shape));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams, void **extra)
{
    return DRIVER_LAUNCH(cuLaunchKernelEx, (config, f, kernelParams, extra), f, launch(f, config));
}

CUresult cuGraphCreate(CUgraph *phGraph, unsigned flags)
{
    return DRIVER(cuGraphCreate, (phGraph, flags), SIM_OUTPUT(phGraph, sim_graph_create()));
}

static CUresult add_kernel_node(CUgraphNode *node, CUgraph graph, NodeSet waits_for,
                                const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    CUlaunchConfig shape = {kernel->gridDimX,
                            kernel->gridDimY,
                            kernel->gridDimZ,
                            kernel->blockDimX,
                            kernel->blockDimY,
                            kernel->blockDimZ,
                            kernel->sharedMemBytes,
                            NULL,
                            NULL,
                            0};
    Work work;
    CUresult status = describe(&work, kernel->func, &shape);
    return status ? status : SIM_OUTPUT(node, sim_graph_add(graph, &work, &waits_for));
}

CUresult cuGraphAddKernelNode(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
                              size_t numDependencies, const CUDA_KERNEL_NODE_PARAMS *nodeParams)
{
    NodeSet waits_for = {(Node **)dependencies, numDependencies};
    return DRIVER(cuGraphAddKernelNode, (phGraphNode, hGraph, dependencies, numDependencies, nodeParams),
                  add_kernel_node(phGraphNode, hGraph, waits_for, nodeParams));
}

static CUresult list_nodes(const NodeSet *all, CUgraphNode *nodes, size_t *count)
{
    for (size_t i = 0; nodes && i < *count; i++)
        nodes[i] = i < all->count ? all->nodes[i] : NULL;
    if (!nodes || *count > all->count)
        *count = all->count;
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes)
{
    return DRIVER(cuGraphGetNodes, (hGraph, nodes, numNodes), list_nodes(&hGraph->nodes, nodes, numNodes));
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags)
{
    return DRIVER(cuGraphInstantiateWithFlags, (phGraphExec, hGraph, flags),
                  sim_graph_instantiate(phGraphExec, hGraph));
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    return DRIVER(cuGraphLaunch, (hGraphExec, hStream),
                  sim_graph_launch(hGraphExec, resolve_stream(hStream)));
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    return DRIVER(cuGraphExecDestroy, (hGraphExec), sim_graph_destroy_executable(hGraphExec));
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    return DRIVER(cuGraphDestroy, (hGraph), sim_graph_destroy(hGraph));
}
