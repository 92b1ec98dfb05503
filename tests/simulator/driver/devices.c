/* Start-up, devices, contexts, modules and errors. */
#include "driver/driver.h"

#include <cudaProfiler.h>
#include <dlfcn.h>
#include <stdio.h>

CUresult cuInit(unsigned Flags)
{
    CUresult status = sim_initialize();
    return DRIVER(cuInit, (Flags), status);
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    return sim_settings()->driver_version ? SIM_GIVE(driverVersion, sim_settings()->driver_version)
                                          : CUDA_ERROR_STUB_LIBRARY;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    static _Thread_local char name[32];
    (void)snprintf(name, sizeof name, "CUDA_ERROR_%d", error);
    return SIM_GIVE(pStr, error ? name : "CUDA_SUCCESS");
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    return cuGetErrorName(error, pStr);
}

/* Gives the newest version of the function, whichever was asked for. */
CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *symbolStatus)
{
    static const char *const versions[] = {"_v4", "_v3", "_v2", ""};
    static const char *const streams[] = {"_ptsz", "_ptds", ""};
    (void)cudaVersion;
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    *pfn = NULL;
    for (size_t version = 0; version < 4 && !*pfn; version++) {
        for (size_t stream = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM ? 0 : 2;
             stream < 3 && !*pfn; stream++) {
            char name[128];
            (void)snprintf(name, sizeof name, "%s%s%s", symbol, versions[version], streams[stream]);
            *pfn = dlsym(library, name);
        }
    }
    if (symbolStatus)
        *symbolStatus = *pfn ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    return DRIVER(cuDeviceGetCount, (count), SIM_GIVE(count, sim_settings()->devices));
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    return DRIVER(cuDeviceGet, (device, ordinal), ON_DEVICE(ordinal, SIM_GIVE(device, ordinal)));
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    return DRIVER(cuDeviceGetName, (name, len, dev),
                  ON_DEVICE(dev, snprintf(name, len, SIM_DEVICE_NAME) < 0));
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    return DRIVER(cuDeviceTotalMem, (bytes, dev),
                  ON_DEVICE(dev, SIM_GIVE(bytes, sim_settings()->memory_bytes)));
}

static int attribute_value(CUdevice_attribute attribute)
{
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return 9;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return 100;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
        return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return 1024;
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
        return 1;
    default:
        return 0;
    }
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    return DRIVER(cuDeviceGetAttribute, (pi, attrib, dev),
                  ON_DEVICE(dev, SIM_GIVE(pi, attribute_value(attrib))));
}

CUresult cuDeviceCanAccessPeer(int *canAccessPeer, CUdevice dev, CUdevice peerDev)
{
    return DRIVER(cuDeviceCanAccessPeer, (canAccessPeer, dev, peerDev),
                  ON_DEVICE(dev, ON_DEVICE(peerDev, SIM_GIVE(canAccessPeer, dev != peerDev))));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    return DRIVER(cuDevicePrimaryCtxRetain, (pctx, dev),
                  ON_DEVICE(dev, SIM_GIVE(pctx, sim_primary_context(dev))));
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    return DRIVER(cuDevicePrimaryCtxRelease, (dev), ON_DEVICE(dev, CUDA_SUCCESS));
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    return DRIVER(cuDevicePrimaryCtxReset, (dev), ON_DEVICE(dev, sim_primary_context_reset(dev)));
}

CUresult cuCtxCreate(CUcontext *pctx, CUctxCreateParams *ctxCreateParams, unsigned flags, CUdevice dev)
{
    return DRIVER(cuCtxCreate, (pctx, ctxCreateParams, flags, dev),
                  ON_DEVICE(dev, sim_context_push(*pctx = sim_context_create(dev))));
}

static CUresult destroy_context(Context *context)
{
    CUresult status = sim_context_destroy(context);
    return !status && context == sim_context_current() ? sim_context_pop(NULL) : status;
}

CUresult cuCtxDestroy(CUcontext ctx)
{
    return DRIVER(cuCtxDestroy, (ctx), destroy_context(ctx));
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    return DRIVER(cuCtxSetCurrent, (ctx), (sim_context_set(ctx), CUDA_SUCCESS));
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    return DRIVER(cuCtxGetCurrent, (pctx), SIM_GIVE(pctx, sim_context_current()));
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    return DRIVER(cuCtxPushCurrent, (ctx), sim_context_push(ctx));
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    return DRIVER(cuCtxPopCurrent, (pctx), sim_context_pop(pctx));
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    return DRIVER(cuCtxGetDevice, (device), IN_CONTEXT(SIM_GIVE(device, sim_context_current()->device)));
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId)
{
    return DRIVER(cuCtxGetId, (ctx, ctxId),
                  ctx ? SIM_GIVE(ctxId, ctx->id) : IN_CONTEXT(SIM_GIVE(ctxId, sim_context_current()->id)));
}

CUresult cuCtxSynchronize(void)
{
    return DRIVER(nothing, (0), sim_context_synchronize(sim_context_current()));
}

CUresult cuCtxSynchronize_v2(CUcontext ctx)
{
    return DRIVER(cuCtxSynchronize_v2, (ctx), sim_context_synchronize(ctx ? ctx : sim_context_current()));
}

static CUresult enable_peer(Context *context, const Context *peer)
{
    if (!peer || peer->device == context->device)
        return CUDA_ERROR_INVALID_DEVICE;
    if (context->peer_devices >> peer->device & 1)
        return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    context->peer_devices |= 1U << peer->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peerContext, unsigned Flags)
{
    return DRIVER(cuCtxEnablePeerAccess, (peerContext, Flags),
                  IN_CONTEXT(enable_peer(sim_context_current(), peerContext)));
}

/* The image is not read, so a module has a function of any name. */
CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    return DRIVER(cuModuleLoadData, (module, image), IN_CONTEXT(SIM_GIVE(module, (CUmodule)image)));
}

CUresult cuModuleUnload(CUmodule hmod)
{
    return DRIVER(cuModuleUnload, (hmod), CUDA_SUCCESS);
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    return DRIVER(cuModuleGetFunction, (hfunc, hmod, name),
                  SIM_GIVE(hfunc, (CUfunction)sim_kernel_named(name)));
}

CUresult cuFuncGetName(const char **name, CUfunction hfunc)
{
    const Kernel *kernel = sim_kernel_of_handle(hfunc);
    return DRIVER(cuFuncGetName, (name, hfunc),
                  kernel ? SIM_GIVE(name, kernel->name) : CUDA_ERROR_INVALID_HANDLE);
}

CUresult cuProfilerStart(void)
{
    return DRIVER(nothing, (0), IN_CONTEXT(CUDA_SUCCESS));
}

CUresult cuProfilerStop(void)
{
    return DRIVER(nothing, (0), IN_CONTEXT(CUDA_SUCCESS));
}
