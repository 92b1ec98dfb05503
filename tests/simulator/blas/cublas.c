#include <stdlib.h>

#include "blas/blas.h"

/* NOLINTBEGIN(misc-unused-parameters) */

CREATE_AND_DESTROY(cublasCreate_v2, cublasDestroy_v2, Handle)
ACCEPT(cublasSetWorkspace_v2)
ACCEPT(cublasSetAtomicsMode)

#define SETTING(set, get, Type, field)                                                                       \
    int set(Handle *handle, Type value)                                                                      \
    {                                                                                                        \
        handle->field = value;                                                                               \
        return 0;                                                                                            \
    }                                                                                                        \
    int get(const Handle *handle, typeof(Type) *value)                                                       \
    {                                                                                                        \
        *value = handle->field;                                                                              \
        return 0;                                                                                            \
    }
SETTING(cublasSetStream_v2, cublasGetStream_v2, CUstream, stream)
SETTING(cublasSetMathMode, cublasGetMathMode, int, math_mode)
SETTING(cublasSetPointerMode_v2, cublasGetPointerMode_v2, int, pointer_mode)

/* These functions share their first parameters. The batch size comes much later, and is not reflected in the
 * grid. */
#define MATRIX_PRODUCT(name, kernel)                                                                         \
    int name(const Handle *handle, int transpose_a, int transpose_b, int rows, int columns)                  \
    {                                                                                                        \
        return launch_tiles(kernel, handle->stream, rows, columns, 1);                                       \
    }
MATRIX_PRODUCT(cublasSgemm_v2, "simulated_sgemm")
MATRIX_PRODUCT(cublasDgemm_v2, "simulated_dgemm")
MATRIX_PRODUCT(cublasSgemmEx, "simulated_gemm")
MATRIX_PRODUCT(cublasGemmEx, "simulated_gemm")
MATRIX_PRODUCT(cublasSgemmStridedBatched, "simulated_sgemm_batched")
MATRIX_PRODUCT(cublasDgemmStridedBatched, "simulated_dgemm_batched")
MATRIX_PRODUCT(cublasGemmStridedBatchedEx, "simulated_gemm_batched")

ONE_BLOCK(cublasSgemv_v2, "simulated_gemv")
ONE_BLOCK(cublasDgemv_v2, "simulated_gemv")
ONE_BLOCK(cublasSdot_v2, "simulated_dot")
ONE_BLOCK(cublasDdot_v2, "simulated_dot")
ONE_BLOCK(cublasDotEx, "simulated_dot")

/* NOLINTEND(misc-unused-parameters) */
