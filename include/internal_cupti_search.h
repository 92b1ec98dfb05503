/* Searches the machine for libcupti.so.MAJOR. The recorder and `doctor` share this search, so `doctor`
 * reports the library that a recording would use. Each function returns dlopen()'s handle, or NULL. Like
 * dlopen(), each may change errno, so the recorder restores it. This header is not installed. */
#pragma once

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The major versions of CUDA that kernspan supports. */
enum {
    KSPAN_OLDEST_CUDA = 12,
    KSPAN_NEWEST_CUDA = 13
};

/* The pattern that leads from a Python environment's bin or lib folder to its site-packages. */
#define KSPAN_TO_SITE_PACKAGES "/../lib*/python3*/*-packages"

/* `folder` starts and ends with a slash. If both parts are empty, the loader searches its own path. */
static inline void *kspan_cupti_open_in(const char *root, const char *folder, int major)
{
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s%slibcupti.so.%d", root, folder, major);
    return dlopen(path, RTLD_LAZY | RTLD_LOCAL);
}

static inline void *kspan_cupti_open_in_toolkits(int major)
{
    static const char *const folders[] = {"/extras/CUPTI/lib64/", "/lib64/", "/lib/"};
    const char *const roots[] = {getenv("CUDA_HOME"),    getenv("CUDA_PATH"), getenv("CUDA_ROOT"),
                                 getenv("CONDA_PREFIX"), "/usr/local/cuda",   "/opt/cuda"};
    void *opened = NULL;
    for (size_t i = 0; i < sizeof roots / sizeof *roots; i++)
        for (size_t j = 0; !opened && roots[i] && j < sizeof folders / sizeof *folders; j++)
            opened = kspan_cupti_open_in(roots[i], folders[j], major);
    return opened;
}

/* Looks among NVIDIA's wheels. Their site-packages folder is the first `length` bytes of `folder`, taken
 * literally, followed by the glob pattern `below`. */
static inline void *kspan_cupti_open_in_wheels(const char *folder, size_t length, const char *below,
                                               int major)
{
    char pattern[2 * PATH_MAX + 128], *end = pattern;
    if (!length || length >= PATH_MAX)
        return NULL;
    for (size_t i = 0; i < length; *end++ = folder[i++])
        if (strchr("*?[\\", folder[i]))
            *end++ = '\\';
    snprintf(end, sizeof pattern - (size_t)(end - pattern), "%s/nvidia/cu*/lib/libcupti.so.%d", below, major);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        return NULL;
    void *opened = dlopen(found.gl_pathv[0], RTLD_LAZY | RTLD_LOCAL);
    globfree(&found);
    return opened;
}

/* Looks among the wheels that the pattern `below` leads to from the folder of `file`, which may be NULL. */
static inline void *kspan_cupti_open_in_wheels_near(const char *file, const char *below, int major)
{
    const char *slash = file ? strrchr(file, '/') : NULL;
    return slash ? kspan_cupti_open_in_wheels(file, (size_t)(slash - file), below, major) : NULL;
}

/* Looks in each Python environment whose bin folder is on PATH, as that of an activated environment is. */
static inline void *kspan_cupti_open_in_active_environment(int major)
{
    void *opened = NULL;
    for (const char *path = getenv("PATH"); !opened && path && *path; path += *path == ':') {
        size_t length = strcspn(path, ":");
        if (*path == '/')
            opened = kspan_cupti_open_in_wheels(path, length, KSPAN_TO_SITE_PACKAGES, major);
        path += length;
    }
    return opened;
}

/* Tries every place that does not depend on the recorded program: the loader's path, the toolkits, the Python
 * environment that kernspan is installed in, and an activated one. `recorder` is the path of libkernspan.so,
 * or NULL. */
static inline void *kspan_cupti_open_installed(const char *recorder, int major)
{
    return kspan_cupti_open_in("", "", major) ?: kspan_cupti_open_in_toolkits(major) ?:
           kspan_cupti_open_in_wheels_near(recorder, KSPAN_TO_SITE_PACKAGES, major) ?:
           kspan_cupti_open_in_wheels_near(recorder, "/..", major) ?:
           kspan_cupti_open_in_active_environment(major);
}
