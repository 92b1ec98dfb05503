#include "device/driver.h"

#include "base/libraries.h"
#include "trace/definitions.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

Driver driver;

static bool found;

/* These are looked up without a suffix such as _v2. Every driver still exports those original versions, and
 * they take the parameters that Driver declares. */
// clang-format off
#define NEEDED_FOR_EVENTS(X) \
    X(CtxGetCurrent) X(CtxSetCurrent) X(CtxGetDevice) X(EventCreate) X(EventRecord) X(EventQuery) \
    X(EventElapsedTime) X(StreamCreate) X(StreamIsCapturing) X(ThreadExchangeStreamCaptureMode)
// clang-format on
#define OTHERS(X)                                                                                            \
    X(DriverGetVersion)                                                                                      \
    X(DeviceGetCount) X(DeviceGet) X(DeviceGetName) X(StreamGetId) X(DevicePrimaryCtxGetState)

bool driver_find(void)
{
    if (LOAD(found))
        return true;
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (library) {
#define FIND(name) STORE(driver.name, dlsym(library, "cu" #name));
        NEEDED_FOR_EVENTS(FIND)
        OTHERS(FIND)
        STORE(found, true);
    }
    dlerror();
    return library != NULL;
}

bool driver_can_time_with_events(void)
{
#define AND_HAS(name) &&driver.name
    return LOAD(found) NEEDED_FOR_EVENTS(AND_HAS);
}

int32_t driver_current_device(void)
{
    PRESERVE_THREAD_STATE;
    CUdevice device;
    return LOAD(found) && driver.CtxGetDevice && driver.CtxGetDevice(&device) == CUDA_SUCCESS ? device : -1;
}

bool driver_primary_context_is_active(int32_t device)
{
    unsigned flags;
    int active = 0;
    return driver.DevicePrimaryCtxGetState &&
           driver.DevicePrimaryCtxGetState(device, &flags, &active) == CUDA_SUCCESS && active;
}

/* The driver's release number comes from its file name, such as libcuda.so.580.65.06. */
void driver_define_version(void)
{
    char link[PATH_MAX], file[PATH_MAX];
    int cuda;
    if (!driver.DriverGetVersion || driver.DriverGetVersion(&cuda) != CUDA_SUCCESS)
        return;
    const char *suffix = library_path("libcuda.so", link, sizeof link) && realpath(link, file)
                             ? strstr(basename(file), ".so.")
                             : NULL;
    const char *release = suffix ? suffix + strlen(".so.") : "";
    if (strspn(release, "0123456789") >= 3)
        definitions_property(KSPAN_DRIVER_VERSION, "%s (CUDA %d.%d)", release, cuda / 1000, cuda % 1000 / 10);
    else
        definitions_property(KSPAN_DRIVER_VERSION, "CUDA %d.%d", cuda / 1000, cuda % 1000 / 10);
}

/* While the driver is starting, one query may succeed and the next fail. So each call continues from the
 * first device that is not yet written. */
void driver_define_devices(void)
{
    static int defined, count = -1;
    if (defined == count || !LOAD(found) || !driver.DeviceGetCount || !driver.DeviceGet ||
        !driver.DeviceGetName || driver.DeviceGetCount(&count) != CUDA_SUCCESS)
        return;
    for (; defined < count; defined++) {
        CUdevice device;
        char name[256] = "";
        if (driver.DeviceGet(&device, defined) != CUDA_SUCCESS ||
            driver.DeviceGetName(name, sizeof name - 1, device) != CUDA_SUCCESS)
            return;
        definitions_add(KSPAN_DEVICE_NAME, (uint32_t)defined, name, strlen(name));
    }
}
