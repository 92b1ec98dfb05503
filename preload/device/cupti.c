#include "device/cupti.h"

#include "base/libraries.h"
#include "base/options.h"
#include "device/driver.h"
#include "device/wheels.h"
#include "trace/definitions.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Cupti cupti;

static void *open_in(const char *root, const char *folder, int major)
{
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s%slibcupti.so.%d", root, folder, major);
    return dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

/* The layouts of a toolkit, of CUDA 13's wheels and of CUDA 12's. */
static void *open_beside(char *library, int major)
{
    static const char *const folders[] = {"/", "/../../cuda_cupti/lib/", "/../extras/CUPTI/lib64/",
                                          "/../../../extras/CUPTI/lib64/"};
    *strrchr(library, '/') = '\0';
    void *opened = NULL;
    for (size_t i = 0; !opened && i < COUNT_OF(folders); i++)
        opened = open_in(library, folders[i], major);
    return opened;
}

static void *open_installed(int major)
{
    const char *const roots[] = {getenv("CUDA_HOME"),    getenv("CUDA_PATH"), getenv("CUDA_ROOT"),
                                 getenv("CONDA_PREFIX"), "/usr/local/cuda",   "/opt/cuda"};
    void *opened = open_in("", "", major);
    for (size_t i = 0; !opened && i < COUNT_OF(roots); i++) {
        static const char *const folders[] = {"/extras/CUPTI/lib64/", "/lib64/", "/lib/"};
        for (size_t j = 0; !opened && roots[i] && j < COUNT_OF(folders); j++)
            opened = open_in(roots[i], folders[j], major);
    }
    return opened ?: wheels_open_recorders_cupti(major) ?: wheels_open_active_cupti(major);
}

/* The CUDA version in a library's name, or 0. CUPTI's own file is named for a year, which tells none. */
static int major_of(const char *path)
{
    const char *version = strstr(basename(path), ".so.");
    long major = version ? strtol(version + strlen(".so."), NULL, 10) : 0;
    return major < 100 ? (int)major : 0;
}

/* A copy that is loaded first wins over the program's own of the same soname, and an older one then breaks a
 * later `import torch`. So the running Python's wheels come before any toolkit. */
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
    int driver_version = 13000;
    if (!opened && driver.DriverGetVersion)
        driver.DriverGetVersion(&driver_version);
    for (major = driver_version >= 13000 ? 13 : 12; !opened && major >= 12; major--)
        opened = wheels_open_pythons_cupti(major) ?: open_installed(major);
    return opened;
}

/* CUPTI 13.2 overflows the stack in any call once it has failed to start, so it is not even asked for its
 * version. */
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

/* Before CUDA 13, the number only counts the changes of CUPTI's interface. */
void cupti_define_version(void)
{
    enum {
        FIRST_SPELLED_OUT = 130000
    };
    uint32_t version;
    if (cupti.GetVersion(&version) != CUPTI_SUCCESS)
        return;
    if (version >= FIRST_SPELLED_OUT)
        definitions_property(KSPAN_CUPTI_VERSION, "%u.%u.%u", version / 10000, version / 100 % 100,
                             version % 100);
    else
        definitions_property(KSPAN_CUPTI_VERSION, "API %u", version);
}
