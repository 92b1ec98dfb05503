/* Recognizes communication by name: the kernels that move data between GPUs, and the operators that ask for
 * it. Only the model calls these, once for each name. */
#pragma once

#include "model/collective.h"

typedef enum {
    KERNEL_OTHER,
    KERNEL_COMMUNICATION,
} KernelCategory;

/* `is_host_name` says that a host event has this name, so that it is unlikely to be a kernel's. */
KernelCategory kernel_category_of(const char *name, bool is_host_name);

/* The operation of a kernel in the category KERNEL_COMMUNICATION. */
Operation kernel_operation_of(const char *name);

/* Whether the name shows a matrix product or elementwise work, which computes wherever it is launched. */
bool kernel_computes(const char *name);

/* Whether an operator is a collective, a send or a receive. */
bool operator_communicates(const char *name);
