/* Descriptors for the tensor memory accelerator, which FlashAttention 3 makes before each launch. No kernel
 * runs, so a descriptor stays empty. */
#include "driver/driver.h"

CUresult cuTensorMapEncodeTiled(CUtensorMap *tensorMap, CUtensorMapDataType tensorDataType,
                                cuuint32_t tensorRank, void *globalAddress, const cuuint64_t *globalDim,
                                const cuuint64_t *globalStrides, const cuuint32_t *boxDim,
                                const cuuint32_t *elementStrides, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion l2Promotion,
                                CUtensorMapFloatOOBfill oobFill)
{
    return DRIVER(cuTensorMapEncodeTiled,
                  (tensorMap, tensorDataType, tensorRank, globalAddress, globalDim, globalStrides, boxDim,
                   elementStrides, interleave, swizzle, l2Promotion, oobFill),
                  SIM_OUTPUT(tensorMap, (CUtensorMap){0}));
}
