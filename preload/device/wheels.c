#include "device/wheels.h"

#include "base/libraries.h"
#include "internal_cupti_search.h"

#include <sys/auxv.h>

static void *open_on_python_path(int major)
{
    void *opened = NULL;
    for (const char *path = getenv("PYTHONPATH"); !opened && path && *path; path += *path == ':') {
        size_t length = strcspn(path, ":");
        opened = kspan_cupti_open_in_wheels(path, length, "", major);
        path += length;
    }
    return opened;
}

/* The Python package that is starting CUDA has loaded an extension library, and the path of that library
 * shows where site-packages is. */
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
            opened = kspan_cupti_open_in_wheels(path, strlen(path), "", major);
        memcpy(tried, path, strlen(path) + 1);
    }
    return opened;
}

static void *open_in_environment_of(const char *interpreter, int major)
{
    return kspan_cupti_open_in_wheels_near(interpreter, KSPAN_TO_SITE_PACKAGES, major);
}

/* This never calls the interpreter, because the thread may not hold the GIL. The path that started Python
 * lies in its virtual environment. /proc/self/exe would not do, because it resolves that link. */
void *wheels_open_pythons_cupti(int major)
{
    if (!process_has_python())
        return NULL;
    return open_on_python_path(major) ?: open_beside_extensions(major) ?:
           open_in_environment_of(program_invocation_name, major) ?:
           open_in_environment_of((const char *)getauxval(AT_EXECFN), major);
}
