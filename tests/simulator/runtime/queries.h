/* The device's data for properties.c, in types that are the same in every CUDA version. */
#pragma once

#include <cuda_runtime_api.h>

#pragma GCC visibility push(hidden)

typedef struct {
    int registers, static_shared_bytes, max_threads, max_dynamic_shared_bytes, architecture;
} KernelAttributes;

int runtime_device_attribute(int device, int attribute);
size_t runtime_device_bytes(void);
const char *runtime_device_name(void);

/* Each of these is reported as the runtime call that it implements. The first two call `describe` to fill in
 * the result. */
cudaError_t runtime_describe_device(void *result, int device, void (*describe)(void *result, int device));
cudaError_t runtime_describe_kernel(void *result, const void *function,
                                    void (*describe)(void *result, KernelAttributes values));
cudaError_t runtime_capture_info(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                 unsigned long long *id, cudaGraph_t *graph,
                                 const cudaGraphNode_t **waits_for, const cudaGraphEdgeData **edges,
                                 size_t *count);

#pragma GCC visibility pop
