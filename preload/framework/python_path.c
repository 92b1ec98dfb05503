/* Puts the shim's folder first on PYTHONPATH in a Python process that is about to start. The shim removes the
 * folder again, so the program sees its original PYTHONPATH. */
#include "base/libraries.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SHIM_FOLDER "kernspan/python/startup"

__attribute__((constructor)) static void put_shim_on_path(void)
{
    if (!process_has_python())
        return;
    PRESERVE_THREAD_STATE;
    const char *library = own_library_path(), *name = library ? strrchr(library, '/') : NULL;
    char folder[PATH_MAX];
    if (!name ||
        snprintf(folder, sizeof folder, "%.*s/" SHIM_FOLDER, (int)(name - library), library) >= PATH_MAX ||
        access(folder, X_OK) != 0)
        return;
    const char *old = NEXT(getenv)("PYTHONPATH");
    size_t length = strlen(folder);
    if (old && strncmp(old, folder, length) == 0 && (old[length] == ':' || !old[length]))
        return;
    size_t size = length + (old ? strlen(old) : 0) + sizeof ":";
    char *path = permanent_memory(size);
    if (!path)
        return;
    snprintf(path, size, "%s%s%s", folder, old && *old ? ":" : "", old ? old : "");
    NEXT(setenv)("PYTHONPATH", path, 1);
}
