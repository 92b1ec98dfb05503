#include "cmd/output.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static bool is_standard(const char *path)
{
    return !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

static bool refuse_existing(const char *path, Error *error)
{
    return error_set(error, "%s already exists; pass --force to replace it", path);
}

bool output_check(const char *path, bool force, Error *error)
{
    if (is_standard(path))
        return true;
    if (!*path)
        return error_set(error, "-o needs a file's name");
    struct stat status;
    if (stat(path, &status) == 0) {
        if (S_ISDIR(status.st_mode))
            return error_set(error, "%s is a folder; -o needs a file's name", path);
        return force || !S_ISREG(status.st_mode) || refuse_existing(path, error);
    }
    char *copy = memory_format("%s", path);
    bool writable = errno == ENOENT && access(dirname(copy), W_OK) == 0;
    if (!writable)
        error_set(error, "%s: %s", path, strerror(errno));
    free(copy);
    return writable;
}

bool output_open(Output *output, const char *path, bool force, Error *error)
{
    *output = (Output){.stream = stdout, .force = force};
    if (is_standard(path))
        return true;
    if (!output_check(path, force, error))
        return false;
    /* A file-size limit is then an error that we clean up after, not a death. */
    signal(SIGXFSZ, SIG_IGN);
    struct stat status;
    bool exists = stat(path, &status) == 0;
    bool in_place = exists && !S_ISREG(status.st_mode);
    char *target = exists && !in_place ? realpath(path, NULL) : NULL;
    output->path = target ? target : memory_format("%s", path);
    /* Hidden, so that one left by a kill is not read as part of its folder. */
    const char *name = strrchr(output->path, '/') ? strrchr(output->path, '/') + 1 : output->path;
    if (!in_place)
        output->temporary = memory_format("%.*s.%.200s.%ld.%lx", (int)(name - output->path), output->path,
                                          name, (long)getpid(), (long)time(NULL));
    output->stream = in_place ? fopen(path, "we") : fopen(output->temporary, "wxe");
    if (output->stream)
        return true;
    error_set(error, "%s: %s", path, strerror(errno));
    free(output->path);
    free(output->temporary);
    return false;
}

static bool take_name(const Output *output)
{
    if (!output->force &&
        renameat2(AT_FDCWD, output->temporary, AT_FDCWD, output->path, RENAME_NOREPLACE) == 0)
        return true;
    /* Some network file systems cannot rename without replacing; the check on opening has to do there. */
    return (output->force || errno == EINVAL || errno == ENOSYS) &&
           rename(output->temporary, output->path) == 0;
}

static void release(Output *output)
{
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->path);
}

bool output_finish(Output *output, Error *error)
{
    if (!output->path)
        return true;
    bool written = !ferror(output->stream);
    written &= fclose(output->stream) == 0;
    bool ok = written && (!output->temporary || take_name(output));
    if (!ok && errno == EEXIST)
        refuse_existing(output->path, error);
    else if (!ok)
        error_set(error, "%s: %s", output->path, strerror(errno));
    release(output);
    return ok;
}

void output_abandon(Output *output)
{
    if (!output->path)
        return;
    fclose(output->stream);
    release(output);
}
