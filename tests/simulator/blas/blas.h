/* The doubles of cuBLAS, cuBLASLt and cuDNN. They compute nothing: settings are accepted, and a product or a
 * convolution launches one kernel through the driver. No header of theirs is needed to build them, so handles
 * are spelled as pointers and enumerations as int, and a function lists its parameters only as far as it
 * reads them. */
#pragma once

#include "driver/driver.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"

typedef struct {
    CUstream stream;
    int math_mode, pointer_mode;
} Handle;

/* A function that has nothing to do but succeed. */
#define ACCEPT(name)                                                                                         \
    int name(void)                                                                                           \
    {                                                                                                        \
        return 0;                                                                                            \
    }

/* One that makes an object of zeros, and one that frees it. */
#define CREATE_AND_DESTROY(create, destroy, Type)                                                            \
    int create(void **object)                                                                                \
    {                                                                                                        \
        *object = sim_new(sizeof(Type));                                                                     \
        return 0;                                                                                            \
    }                                                                                                        \
    int destroy(void *object)                                                                                \
    {                                                                                                        \
        free(object);                                                                                        \
        return 0;                                                                                            \
    }

/* A block for each tile of 128 by 128 in the result, so that SIM_KERNELS can script a time for each block. */
static inline int launch_tiles(const char *kernel, CUstream stream, uint64_t rows, uint64_t columns,
                               unsigned batch)
{
    enum {
        TILE = 128,
        EXECUTION_FAILED = 13
    };
    /* Like the real libraries, which link the runtime statically, it gives a new thread a context. */
    if (!sim_context_current())
        sim_context_set(sim_primary_context(0));
    CUresult status = cuLaunchKernel((CUfunction)sim_kernel_named(kernel), (rows + TILE - 1) / TILE,
                                     (columns + TILE - 1) / TILE, batch, 256, 1, 1, 0, stream, NULL, NULL);
    return status ? EXECUTION_FAILED : 0;
}

/* A function that launches one block of the kernel, whatever its other arguments. */
#define ONE_BLOCK(name, kernel)                                                                              \
    int name(const Handle *handle)                                                                           \
    {                                                                                                        \
        return launch_tiles(kernel, handle->stream, 1, 1, 1);                                                \
    }
