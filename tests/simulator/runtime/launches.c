/* Kernel launches and graphs. */
#include "runtime/runtime.h"

#include "device/graphs.h"
#include "device/settings.h"

#define XYZ(size) (size).x, (size).y, (size).z

/* In `driver_call`, `handle` is the driver's handle for `function`. */
#define LAUNCH(layout, arguments, function, driver_call)                                                     \
    ({                                                                                                       \
        const Kernel *known = sim_kernel_find(function);                                                     \
        CUfunction handle = (CUfunction)known;                                                               \
        RUNTIME_CALL(layout, arguments, known ? known->name : NULL,                                          \
                     known ? WITH_CONTEXT(driver_call) : cudaErrorInvalidDeviceFunction);                    \
    })

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args, size_t sharedMem,
                             cudaStream_t stream)
{
    return LAUNCH(cudaLaunchKernel_v7000, (func, gridDim, blockDim, args, sharedMem, stream), func,
                  cuLaunchKernel(handle, XYZ(gridDim), XYZ(blockDim), sharedMem, stream, args, NULL));
}

/* CUDA 13.0 reports this call to CUPTI as cudaLaunchKernel, although it has its own callback id. */
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 gridDim, dim3 blockDim, void **args,
                               size_t sharedMem, cudaStream_t stream)
{
    if (!sim_quirk(QUIRK_LAUNCH_ID))
        return cudaLaunchKernel(kernel, gridDim, blockDim, args, sharedMem, stream);
    return LAUNCH(cudaLaunchKernel_v7000, (kernel, gridDim, blockDim, args, sharedMem, stream), kernel,
                  cuLaunchKernel(handle, XYZ(gridDim), XYZ(blockDim), sharedMem, stream, args, NULL));
}

cudaError_t cudaLaunchCooperativeKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args,
                                        size_t sharedMem, cudaStream_t stream)
{
    return LAUNCH(cudaLaunchCooperativeKernel_v9000, (func, gridDim, blockDim, args, sharedMem, stream), func,
                  cuLaunchCooperativeKernel(handle, XYZ(gridDim), XYZ(blockDim), sharedMem, stream, args));
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args)
{
    CUlaunchConfig shape = {
        XYZ(config->gridDim), XYZ(config->blockDim), config->dynamicSmemBytes, config->stream, NULL, 0};
    return LAUNCH(cudaLaunchKernelExC_v11060, (config, func, args), func,
                  cuLaunchKernelEx(&shape, handle, args, NULL));
}

cudaError_t cudaGetKernel(cudaKernel_t *kernelPtr, const void *entryFuncAddr)
{
    cudaKernel_t kernel = (cudaKernel_t)sim_kernel_find(entryFuncAddr);
    return RUNTIME_CALL(cudaGetKernel_v12000, (kernelPtr, entryFuncAddr), NULL,
                        kernel ? (int)SIM_OUTPUT(kernelPtr, kernel) : cudaErrorInvalidDeviceFunction);
}

cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *host_function)
{
    *kernel = (cudaKernel_t)sim_kernel_find(host_function);
    return *kernel ? cudaSuccess : cudaErrorInvalidDeviceFunction;
}

cudaError_t cudaGraphCreate(cudaGraph_t *pGraph, unsigned flags)
{
    return RUNTIME(cudaGraphCreate_v10000, (pGraph, flags), cuGraphCreate(pGraph, flags));
}

cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t *pGraphNode, cudaGraph_t graph,
                                   const cudaGraphNode_t *pDependencies, size_t numDependencies,
                                   const struct cudaKernelNodeParams *pNodeParams)
{
    CUDA_KERNEL_NODE_PARAMS kernel = {(CUfunction)sim_kernel_find(pNodeParams->func),
                                      XYZ(pNodeParams->gridDim),
                                      XYZ(pNodeParams->blockDim),
                                      pNodeParams->sharedMemBytes,
                                      NULL,
                                      NULL,
                                      NULL,
                                      NULL};
    return RUNTIME(cudaGraphAddKernelNode_v10000,
                   (pGraphNode, graph, pDependencies, numDependencies, pNodeParams),
                   cuGraphAddKernelNode(pGraphNode, graph, pDependencies, numDependencies, &kernel));
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *numNodes)
{
    return RUNTIME(cudaGraphGetNodes_v10000, (graph, nodes, numNodes),
                   cuGraphGetNodes(graph, nodes, numNodes));
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *pGraphExec, cudaGraph_t graph, unsigned long long flags)
{
    return RUNTIME(cudaGraphInstantiate_v12000, (pGraphExec, graph, flags),
                   cuGraphInstantiateWithFlags(pGraphExec, graph, flags));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *pGraphExec, cudaGraph_t graph,
                                          unsigned long long flags)
{
    return RUNTIME(cudaGraphInstantiateWithFlags_v11040, (pGraphExec, graph, flags),
                   cuGraphInstantiateWithFlags(pGraphExec, graph, flags));
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream)
{
    return RUNTIME(cudaGraphLaunch_v10000, (graphExec, stream), cuGraphLaunch(graphExec, stream));
}

static CUresult update_graph(Graph *executable, const Graph *graph, cudaGraphExecUpdateResultInfo *info)
{
    bool same = executable->nodes.count == graph->nodes.count;
    for (size_t i = 0; same && i < graph->nodes.count; i++)
        executable->nodes.nodes[i]->work = graph->nodes.nodes[i]->work;
    *info = (cudaGraphExecUpdateResultInfo){
        same ? cudaGraphExecUpdateSuccess : cudaGraphExecUpdateErrorTopologyChanged, NULL, NULL};
    return same ? CUDA_SUCCESS : CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t hGraphExec, cudaGraph_t hGraph,
                                cudaGraphExecUpdateResultInfo *resultInfo)
{
    return RUNTIME(cudaGraphExecUpdate_v10020, (hGraphExec, hGraph, resultInfo),
                   update_graph((Graph *)hGraphExec, hGraph, resultInfo));
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec)
{
    return RUNTIME(cudaGraphExecDestroy_v10000, (graphExec), cuGraphExecDestroy(graphExec));
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    return RUNTIME(cudaGraphDestroy_v10000, (graph), cuGraphDestroy(graph));
}
