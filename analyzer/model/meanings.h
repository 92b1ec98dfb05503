/* What a name says about its event, in whichever producer's words. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A kernel of NCCL, RCCL or XCCL. */
bool name_is_communication_kernel(const char *name);

/* An operator for a collective, a send or a receive. */
bool name_is_communication_operator(const char *name);

/* A range or call that copies or sets memory. */
bool name_is_copy(const char *name);

/* A call that launches kernels or a graph. */
bool name_is_launch(const char *name);
bool name_is_graph_launch(const char *name);

/* A call that waits for a stream, an event or a device. */
bool name_is_synchronization(const char *name);

/* A call that asks whether work is done, as often as timing has it. */
bool name_is_polling_call(const char *name);

/* A call whose time can be that of waiting for the device: the last two kinds, copies, and frees that are not
 * asynchronous. */
bool name_is_blocking_call(const char *name);

/* The part of a kernel's name that is its function's: "gemm" of "void blas::gemm<float>(int)". */
const char *name_of_function(const char *name, size_t *length);

/* A call or one of PyTorch's operators with which the host waits for a result. */
bool name_reads_results(const char *name);

/* False for PyTorch's operators that only bring a tensor to or from the device, and for a graph's replay. */
bool name_may_compute(const char *name);
