/* The part of NVML with which serving engines look for a GPU. The toolkit's wheels have no nvml.h, so the
 * declarations follow NVIDIA's Python bindings, nvidia-ml-py. A device's handle is its number plus 1. */
#include "device/settings.h"

#include <stdio.h>

enum {
    SUCCESS = 0,
    INVALID_ARGUMENT = 2,
    P2P_NOT_SUPPORTED = 5
};

typedef struct {
    unsigned long long total, free, used;
} MemoryInfo;

#define NVML(name, ...)                                                                                      \
    int name(__VA_ARGS__);                                                                                   \
    int name(__VA_ARGS__)

NVML(nvmlInitWithFlags, unsigned flags)
{
    (void)flags;
    return SUCCESS;
}

NVML(nvmlInit_v2, void)
{
    return SUCCESS;
}

NVML(nvmlShutdown, void)
{
    return SUCCESS;
}

NVML(nvmlDeviceGetCount_v2, unsigned *count)
{
    *count = sim_settings()->devices;
    return SUCCESS;
}

NVML(nvmlDeviceGetHandleByIndex_v2, unsigned index, uintptr_t *device)
{
    *device = index + 1;
    return index < (unsigned)sim_settings()->devices ? SUCCESS : INVALID_ARGUMENT;
}

NVML(nvmlDeviceGetName, uintptr_t device, char *name, unsigned length)
{
    (void)device, (void)snprintf(name, length, SIM_DEVICE_NAME);
    return SUCCESS;
}

NVML(nvmlDeviceGetUUID, uintptr_t device, char *uuid, unsigned length)
{
    (void)snprintf(uuid, length, "GPU-%02x000000-0000-0000-0000-000000000000", (unsigned)device);
    return SUCCESS;
}

NVML(nvmlDeviceGetCudaComputeCapability, uintptr_t device, int *major, int *minor)
{
    (void)device;
    *major = 9;
    *minor = 0;
    return SUCCESS;
}

NVML(nvmlDeviceGetMemoryInfo, uintptr_t device, MemoryInfo *memory)
{
    (void)device;
    *memory = (MemoryInfo){.total = sim_settings()->memory_bytes, .free = sim_settings()->memory_bytes};
    return SUCCESS;
}

NVML(nvmlDeviceGetP2PStatus, uintptr_t first, uintptr_t second, int capability, int *status)
{
    (void)first, (void)second, (void)capability;
    *status = P2P_NOT_SUPPORTED;
    return SUCCESS;
}
