/* Modules, libraries and their functions. The code image is never read, so looking up any function name
 * succeeds. */
#include "driver/driver.h"

#define MAX_THREADS_PER_BLOCK 1024
#define MAX_THREADS_PER_MULTIPROCESSOR 2048
#define ARCHITECTURE 90

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    return DRIVER(cuModuleLoadData, (module, image), IN_CONTEXT(SIM_OUTPUT(module, (CUmodule)image)));
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned numOptions, CUjit_option *options,
                            void **optionValues)
{
    return DRIVER(cuModuleLoadDataEx, (module, image, numOptions, options, optionValues),
                  IN_CONTEXT(SIM_OUTPUT(module, (CUmodule)image)));
}

CUresult cuModuleLoad(CUmodule *module, const char *fname)
{
    return DRIVER(cuModuleLoad, (module, fname), IN_CONTEXT(SIM_OUTPUT(module, (CUmodule)fname)));
}

CUresult cuModuleUnload(CUmodule hmod)
{
    return DRIVER(cuModuleUnload, (hmod), CUDA_SUCCESS);
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    return DRIVER(cuModuleGetFunction, (hfunc, hmod, name),
                  SIM_OUTPUT(hfunc, (CUfunction)sim_kernel_named(name)));
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *code, CUjit_option *jitOptions,
                           void **jitOptionsValues, unsigned numJitOptions, CUlibraryOption *libraryOptions,
                           void **libraryOptionValues, unsigned numLibraryOptions)
{
    return DRIVER(cuLibraryLoadData,
                  (library, code, jitOptions, jitOptionsValues, numJitOptions, libraryOptions,
                   libraryOptionValues, numLibraryOptions),
                  SIM_OUTPUT(library, (CUlibrary)code));
}

CUresult cuLibraryUnload(CUlibrary library)
{
    return DRIVER(cuLibraryUnload, (library), CUDA_SUCCESS);
}

CUresult cuLibraryGetKernel(CUkernel *pKernel, CUlibrary library, const char *name)
{
    return DRIVER(cuLibraryGetKernel, (pKernel, library, name),
                  SIM_OUTPUT(pKernel, (CUkernel)sim_kernel_named(name)));
}

CUresult cuKernelGetFunction(CUfunction *pFunc, CUkernel kernel)
{
    return DRIVER(cuKernelGetFunction, (pFunc, kernel), SIM_OUTPUT(pFunc, (CUfunction)kernel));
}

/* Evaluates `body`, in which `known` is the Kernel for `handle`. */
#define OF_KERNEL(handle, body)                                                                              \
    ({                                                                                                       \
        const Kernel *known = sim_kernel_of_handle(handle);                                                  \
        known ? (CUresult)(body) : CUDA_ERROR_INVALID_HANDLE;                                                \
    })

CUresult cuFuncGetName(const char **name, CUfunction hfunc)
{
    return DRIVER(cuFuncGetName, (name, hfunc), OF_KERNEL(hfunc, SIM_OUTPUT(name, known->name)));
}

static int attribute_value(const Kernel *kernel, CUfunction_attribute attribute)
{
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        return kernel->registers;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        return kernel->static_shared_bytes;
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return MAX_THREADS_PER_BLOCK;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return (48 << 10) - kernel->static_shared_bytes;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
        return kernel->ptx_version ? kernel->ptx_version : ARCHITECTURE;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
        return ARCHITECTURE;
    default:
        return 0;
    }
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    return DRIVER(cuFuncGetAttribute, (pi, attrib, hfunc),
                  OF_KERNEL(hfunc, SIM_OUTPUT(pi, attribute_value(known, attrib))));
}

CUresult cuKernelGetAttribute(int *pi, CUfunction_attribute attrib, CUkernel kernel, CUdevice dev)
{
    return DRIVER(cuKernelGetAttribute, (pi, attrib, kernel, dev),
                  OF_KERNEL(kernel, SIM_OUTPUT(pi, attribute_value(known, attrib))));
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    return DRIVER(cuFuncSetAttribute, (hfunc, attrib, value), OF_KERNEL(hfunc, CUDA_SUCCESS));
}

CUresult cuFuncSetCacheConfig(CUfunction hfunc, CUfunc_cache config)
{
    return DRIVER(cuFuncSetCacheConfig, (hfunc, config), OF_KERNEL(hfunc, CUDA_SUCCESS));
}

/* The simulated occupancy is limited only by the number of threads. */
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *numBlocks, CUfunction func, int blockSize,
                                                     size_t dynamicSMemSize)
{
    return DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, (numBlocks, func, blockSize, dynamicSMemSize),
                  blockSize <= 0
                      ? CUDA_ERROR_INVALID_VALUE
                      : OF_KERNEL(func, SIM_OUTPUT(numBlocks, MAX_THREADS_PER_MULTIPROCESSOR / blockSize)));
}
