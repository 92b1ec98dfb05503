#include "device/wheels.h"

#include "base/libraries.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#define PACKAGES_FROM_BIN "/../lib*/python3*/*-packages"

/* The packages are in the first `length` bytes of `folder`, followed by the pattern `below`. */
static void *open_in_packages(const char *folder, size_t length, const char *below, int major)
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

/* `file` lies in a folder, such as bin or lib, at the top of an environment. */
static void *open_in_environment_of(const char *file, int major)
{
    const char *name = file ? strrchr(file, '/') : NULL;
    return name ? open_in_packages(file, (size_t)(name - file), PACKAGES_FROM_BIN, major) : NULL;
}

static void *open_on_python_path(int major)
{
    void *opened = NULL;
    for (const char *path = getenv("PYTHONPATH"); !opened && path && *path; path += *path == ':') {
        size_t length = strcspn(path, ":");
        opened = open_in_packages(path, length, "", major);
        path += length;
    }
    return opened;
}

/* The package that is starting CUDA has a library loaded, which tells where packages are installed. */
static void *open_beside_extensions(int major)
{
    char path[PATH_MAX], tried[PATH_MAX] = "";
    void *opened = NULL;
    for (size_t i = 0; !opened && library_at(i, path, sizeof path); i++) {
        char *end = strstr(path, "-packages/");
        if (!end)
            continue;
        end[strlen("-packages")] = '\0';
        if (strcmp(path, tried) != 0)
            opened = open_in_packages(path, strlen(path), "", major);
        memcpy(tried, path, strlen(path) + 1);
    }
    return opened;
}

/* The interpreter is asked nothing, since this thread may not hold its lock. The path that it was started by
 * is that of its virtual environment, which /proc/self/exe would have resolved away. */
void *wheels_open_pythons_cupti(int major)
{
    if (!process_has_python())
        return NULL;
    return open_on_python_path(major) ?: open_beside_extensions(major) ?:
           open_in_environment_of(program_invocation_name, major) ?:
           open_in_environment_of((const char *)getauxval(AT_EXECFN), major);
}

void *wheels_open_recorders_cupti(int major)
{
    const char *own = own_library_path(), *name = own ? strrchr(own, '/') : NULL;
    if (!name)
        return NULL;
    return open_in_environment_of(own, major) ?: open_in_packages(own, (size_t)(name - own), "/..", major);
}

void *wheels_open_active_cupti(int major)
{
    void *opened = NULL;
    for (const char *path = getenv("PATH"); !opened && path && *path; path += *path == ':') {
        size_t length = strcspn(path, ":");
        if (*path == '/')
            opened = open_in_packages(path, length, PACKAGES_FROM_BIN, major);
        path += length;
    }
    return opened;
}
