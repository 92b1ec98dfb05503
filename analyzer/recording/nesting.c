#include "recording/nesting.h"

#include "base/text.h"
#include "kernspan_run.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

/* A line NAME=VALUE for each option. */
#define OPTIONS_VARIABLE "KERNSPAN_RECORD_OPTIONS"

void nesting_claim_variable(const char *variable)
{
    const char *value = getenv(variable);
    if (!value)
        return;
    char *lines = memory_format("%s%s=%s\n", getenv(OPTIONS_VARIABLE) ?: "", variable, value);
    setenv(OPTIONS_VARIABLE, lines, 1);
    free(lines);
}

static char *find_claim(const char *path, const char *run_start)
{
    Folder folder;
    Error unused;
    char *found = NULL;
    if (!path || !run_start || !folder_list(path, &folder, &unused))
        return NULL;
    ARRAY_FOR_EACH (claim, &folder.claims)
        if (!found && claim->held && claim->run_start_unix_ns == strtoull(run_start, NULL, 10))
            found = memory_format("%s", claim->path);
    folder_free(&folder);
    return found;
}

char *nesting_leave_outer(void)
{
    char *lines = memory_format("%s", getenv(OPTIONS_VARIABLE) ?: ""), *rest = lines;
    const char *folder = NULL;
    for (char *value; (value = strsep(&rest, "\n"));) {
        const char *name = strsep(&value, "="),
                   *now = value && text_starts_with(name, "KERNSPAN_") ? getenv(name) : NULL;
        if (now && text_equal(now, value))
            unsetenv(name);
        folder = text_equal(name, KSPAN_ENV_OUTPUT) ? value : folder;
    }
    unsetenv(OPTIONS_VARIABLE);
    char *claim = find_claim(folder, getenv(KSPAN_ENV_RUN_START));
    free(lines);
    return claim;
}

void nesting_tell_outer(const char *outer_claim, const char *folder)
{
    int descriptor = outer_claim ? open(outer_claim, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (descriptor < 0)
        return;
    ssize_t ignored = write(descriptor, folder, strlen(folder) + 1);
    (void)ignored;
    close(descriptor);
}

char *nesting_inner_folder(const Claim *claim)
{
    char folder[PATH_MAX + 1] = "";
    return pread(claim->descriptor, folder, PATH_MAX, 0) > 0 && *folder ? memory_format("%s", folder) : NULL;
}
