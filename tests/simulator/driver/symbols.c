/* cuGetProcAddress, which returns the version of a function that belongs to a given CUDA release. */
#include "driver/driver.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* From cudaTypedefs.h. A function's second entry is its _v2, and so on. */
static const struct {
    const char *name;
    int release;
} revisions[] = {
#include "driver_revisions.inc"
};

static void *find(const char *symbol, int revision, const char *stream_suffix)
{
    char name[128];
    if (revision > 1)
        (void)snprintf(name, sizeof name, "%s_v%d%s", symbol, revision, stream_suffix);
    else
        (void)snprintf(name, sizeof name, "%s%s", symbol, stream_suffix);
    return dlsym(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), name);
}

CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *symbolStatus)
{
    int known = 0, revision = 0;
    for (size_t i = 0; i < sizeof revisions / sizeof *revisions; i++) {
        bool same = strcmp(revisions[i].name, symbol) == 0;
        known += same;
        revision += same && revisions[i].release <= cudaVersion;
    }
    bool too_new = known && !revision;
    *pfn = NULL;
    if (!too_new && flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        *pfn = find(symbol, revision, "_ptsz") ?: find(symbol, revision, "_ptds");
    if (!too_new && !*pfn)
        *pfn = find(symbol, revision, "");
    if (symbolStatus)
        *symbolStatus = *pfn      ? CU_GET_PROC_ADDRESS_SUCCESS
                        : too_new ? CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT
                                  : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}
