#include "recording/environment.h"

#include "base/memory.h"
#include "kernspan_run.h"

#include <errno.h>

#define RECORDER_NAME "libkernspan.so"

char *environment_find_recorder(Error *error)
{
    static const char *const places[] = {"../lib", "../lib64", "."};
    char *folder = realpath("/proc/self/exe", NULL), *found = NULL;
    if (!folder) {
        error_set(error, "cannot find " RECORDER_NAME ": /proc/self/exe: %s", strerror(errno));
        return NULL;
    }
    *strrchr(folder, '/') = '\0';
    for (size_t i = 0; !found && i < COUNT_OF(places); i++) {
        char *path = memory_format("%s/%s/" RECORDER_NAME, folder, places[i]);
        found = realpath(path, NULL);
        free(path);
    }
    if (!found)
        error_set(error,
                  "cannot find the recorder, %s/%s/" RECORDER_NAME "; `make` builds it where there is a "
                  "CUDA toolkit",
                  folder, places[0]);
    free(folder);
    return found;
}

/* The user's own entries stay first, because a sanitizer's runtime must be loaded first. */
static void append_to(const char *variable, const char *entry)
{
    const char *old = getenv(variable);
    char *value = old && *old ? memory_format("%s:%s", old, entry) : memory_format("%s", entry);
    setenv(variable, value, 1);
    free(value);
}

bool environment_prepare(const char *recorder, const char *folder, uint64_t run_start_unix_ns, Error *error)
{
    if (strpbrk(recorder, ":;"))
        return error_set(error, "%s cannot be preloaded from a path with ':' or ';' in it; move kernspan",
                         recorder);
    char *absolute = realpath(folder, NULL);
    if (!absolute)
        return error_set(error, "%s: %s", folder, strerror(errno));
    char *start = memory_format("%llu", (unsigned long long)run_start_unix_ns);
    setenv(KSPAN_ENV_OUTPUT, absolute, 1);
    setenv(KSPAN_ENV_RUN_START, start, 1);
    free(absolute);
    free(start);

    /* LD_PRELOAD also treats a space as a separator. LD_LIBRARY_PATH does not, so a folder with a space goes
     * there. */
    if (strchr(recorder, ' ')) {
        const char *name = strrchr(recorder, '/');
        char *place = memory_copy_text(recorder, name - recorder);
        append_to("LD_LIBRARY_PATH", place);
        free(place);
        recorder = name + 1;
    }
    append_to("LD_PRELOAD", recorder);
    return true;
}

const char *environment_temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}
