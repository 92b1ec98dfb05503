/* Convolutions and attention through cuDNN's backend API, and batch normalization through its older one. */
#include <stdlib.h>
#include <string.h>

#include "blas/blas.h"

/* NOLINTBEGIN(misc-unused-parameters) */

/* Values of cudnnBackendAttributeType_t. */
enum {
    TYPE_INT64 = 3,
    TYPE_BACKEND_DESCRIPTOR = 15,
    TYPE_INT32 = 23
};

/* Values of cudnnBackendAttributeName_t. These attributes list descriptors of knobs, and the simulated engine
 * has none. */
enum {
    ENGINE_KNOB_INFO = 1302,
    ENGINE_CONFIGURATION_KNOB_CHOICES = 302
};

CREATE_AND_DESTROY(cudnnCreate, cudnnDestroy, Handle)
CREATE_AND_DESTROY(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor, int)
ACCEPT(cudnnSetTensorNdDescriptor)
ACCEPT(cudnnBackendSetAttribute)
ACCEPT(cudnnBackendFinalize)
ACCEPT(cudnnBackendDestroyDescriptor)

/* PyTorch rejects a cuDNN that is older than the one it was built with. */
size_t cudnnGetVersion(void)
{
    return 99900;
}

size_t cudnnGetCudartVersion(void)
{
    return CUDA_VERSION;
}

const char *cudnnGetErrorString(int status)
{
    return status ? "an error of the simulated cuDNN" : "no error";
}

int cudnnSetStream(Handle *handle, CUstream stream)
{
    handle->stream = stream;
    return 0;
}

int cudnnGetStream(const Handle *handle, CUstream *stream)
{
    *stream = handle->stream;
    return 0;
}

/* Descriptors hold no data, so all of them are the same object. */
int cudnnBackendCreateDescriptor(int type, void **descriptor)
{
    static int only;
    *descriptor = &only;
    return 0;
}

/* There is one engine, with no notes, no knobs, no workspace and no shared memory. */
int cudnnBackendGetAttribute(void *descriptor, int name, int type, int64_t capacity, int64_t *count,
                             void *values)
{
    bool is_knob = name == ENGINE_KNOB_INFO || name == ENGINE_CONFIGURATION_KNOB_CHOICES;
    if (count)
        *count = type == TYPE_INT64 || type == TYPE_INT32 || (type == TYPE_BACKEND_DESCRIPTOR && !is_knob);
    if ((type == TYPE_INT64 || type == TYPE_INT32) && values && capacity)
        memset(values, 0, type == TYPE_INT64 ? sizeof(int64_t) : sizeof(int32_t));
    return 0;
}

int cudnnBackendExecute(const Handle *handle)
{
    return launch_tiles("simulated_cudnn_engine", handle->stream, 1, 1, 1);
}

ONE_BLOCK(cudnnBatchNormalizationForwardTrainingEx, "simulated_batch_norm")
ONE_BLOCK(cudnnBatchNormalizationForwardInference, "simulated_batch_norm")
ONE_BLOCK(cudnnBatchNormalizationBackwardEx, "simulated_batch_norm_backward")

int cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(void *handle, int mode, int operations, void *x,
                                                             void *z, void *y, void *statistics,
                                                             void *activation, size_t *bytes)
{
    *bytes = 0;
    return 0;
}

int cudnnGetBatchNormalizationBackwardExWorkspaceSize(void *handle, int mode, int operations, void *x,
                                                      void *y, void *dy, void *dz, void *dx, void *statistics,
                                                      void *activation, size_t *bytes)
{
    *bytes = 0;
    return 0;
}

int cudnnGetBatchNormalizationTrainingExReserveSpaceSize(void *handle, int mode, int operations,
                                                         void *activation, void *x, size_t *bytes)
{
    *bytes = 0;
    return 0;
}

/* NOLINTEND(misc-unused-parameters) */
