#include "device/cupti.h"

#include "base/libraries.h"
#include "base/options.h"
#include "device/driver.h"
#include "device/wheels.h"
#include "internal_cupti_search.h"
#include "trace/definitions.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Cupti cupti;

/* Looks near the CUDA runtime, where a toolkit or the wheels of CUDA 12 and 13 keep CUPTI. This cuts the file
 * name off `library`. */
static void *open_beside(char *library, int major)
{
    static const char *const folders[] = {"/", "/../../cuda_cupti/lib/", "/../extras/CUPTI/lib64/",
                                          "/../../../extras/CUPTI/lib64/"};
    *strrchr(library, '/') = '\0';
    void *opened = NULL;
    for (size_t i = 0; !opened && i < COUNT_OF(folders); i++)
        opened = kspan_cupti_open_in(library, folders[i], major);
    return opened;
}

static void *open_installed(int major)
{
    return kspan_cupti_open_installed(own_library_path(), major);
}

/* The major CUDA version in a library's file name, such as 12 for libcudart.so.12, or else 0. The real file
 * behind CUPTI's links is named for a year, as in libcupti.so.2025.3.1, so it gives 0. */
static int major_of(const char *path)
{
    const char *version = strstr(basename(path), ".so.");
    long major = version ? strtol(version + strlen(".so."), NULL, 10) : 0;
    return major < 100 ? (int)major : 0;
}

/* The loader keeps one library for each soname, so the CUPTI that is opened here also replaces the one that
 * the program loads later. An older copy then breaks `import torch`. So the running Python's wheels come
 * before any toolkit. */
static void *open_best(void)
{
    char path[PATH_MAX];
    if (library_path("libcupti", path, sizeof path))
        return dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    void *opened = NULL;
    int major = library_path("libcudart", path, sizeof path) ? major_of(path) : 0;
    if (major)
        opened = wheels_open_pythons_cupti(major) ?: open_beside(path, major) ?: open_installed(major);
    /* CUPTI needs a driver of its own major version or later. */
    int driver_version = KSPAN_NEWEST_CUDA * 1000;
    if (!opened && driver.DriverGetVersion)
        driver.DriverGetVersion(&driver_version);
    major = driver_version / 1000 >= KSPAN_NEWEST_CUDA ? KSPAN_NEWEST_CUDA : KSPAN_OLDEST_CUDA;
    for (; !opened && major >= KSPAN_OLDEST_CUDA; major--)
        opened = wheels_open_pythons_cupti(major) ?: open_installed(major);
    return opened;
}

/* Says why CUPTI cannot work with this driver, or returns NULL. It must not call CUPTI, even for its version:
 * once CUPTI 13.2 has failed to start, any call overflows the stack. */
static const char *driver_problem(void *library)
{
    int driver_version = 0;
    CUresult result =
        driver.DriverGetVersion ? driver.DriverGetVersion(&driver_version) : CUDA_ERROR_NOT_FOUND;
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return "libcuda is the toolkit's stub, not a driver";
    struct link_map *map;
    if (result != CUDA_SUCCESS || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
        return NULL;
    return major_of(map->l_name) > driver_version / 1000 ? "the driver is older than libcupti" : NULL;
}

const char *cupti_open(void)
{
    void *library = options.cupti ? dlopen(options.cupti, RTLD_LAZY | RTLD_LOCAL) : open_best();
    const char *problem = library         ? driver_problem(library)
                          : options.cupti ? "the library that KERNSPAN_CUPTI names cannot be loaded"
                                          : "libcupti was not found (KERNSPAN_CUPTI can name it)";
#define FIND(name)                                                                                           \
    if (!problem && !(cupti.name = dlsym(library, "cupti" #name)))                                           \
        problem = "libcupti lacks cupti" #name;
    CUPTI_FUNCTIONS(FIND)
    dlerror();
    return problem;
}

const char *cupti_error(CUptiResult result)
{
    const char *text = NULL;
    return cupti.GetResultString(result, &text) == CUPTI_SUCCESS && text ? text : "an unknown error";
}

/* From CUDA 13 on, the number encodes a release: 130001 is 13.0.1. Before that it is an API version, such
 * as 26. */
void cupti_define_version(void)
{
    enum {
        FIRST_RELEASE_NUMBER = 130000
    };
    uint32_t version;
    if (cupti.GetVersion(&version) != CUPTI_SUCCESS)
        return;
    if (version >= FIRST_RELEASE_NUMBER)
        definitions_property(KSPAN_CUPTI_VERSION, "%u.%u.%u", version / 10000, version / 100 % 100,
                             version % 100);
    else
        definitions_property(KSPAN_CUPTI_VERSION, "API %u", version);
}
