#include "cmd/output.h"

#include "cmd/gzip_stream.h"
#include "cmd/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

const Option output_options[] = {
    {"--output", "FILE", 'o', OPTION_TEXT(OutputOptions, path), .completion = COMPLETE_FILE,
     .help = "write to FILE instead of standard output"},
    {"--force", OPTION_FLAG(OutputOptions, force), .help = "replace FILE if it exists"},
    {0},
};

static bool is_standard_output(const char *path)
{
    return !path || strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
}

static bool refuse_existing(const char *path, Error *error)
{
    return error_set(error, "%s already exists; pass --force to replace it", path);
}

bool output_check(const char *path, bool force, Error *error)
{
    if (is_standard_output(path))
        return inputs_check_replaceable(NULL, error);
    if (!*path)
        return error_set(error, "-o needs a file's name");
    struct stat status;
    if (stat(path, &status) == 0) {
        if (S_ISDIR(status.st_mode))
            return error_set(error, "%s is a folder; -o needs a file's name", path);
        return inputs_check_replaceable(path, error) &&
               (force || !S_ISREG(status.st_mode) || refuse_existing(path, error));
    }
    char *copy = memory_format("%s", path);
    bool writable = errno == ENOENT && access(dirname(copy), W_OK) == 0;
    if (!writable)
        error_set(error, "%s: %s", path, strerror(errno));
    free(copy);
    return writable;
}

bool output_is_compressed(const char *path)
{
    const char *suffix = strrchr(path, '.');
    return suffix && strcmp(suffix, ".gz") == 0;
}

bool output_open(Output *output, const char *path, bool force, Error *error)
{
    *output = (Output){.stream = stdout, .force = force};
    if (!output_check(path, force, error))
        return false;
    if (is_standard_output(path))
        return true;
    struct stat status;
    bool exists = stat(path, &status) == 0;
    bool in_place = exists && !S_ISREG(status.st_mode);
    char *target = exists && !in_place ? realpath(path, NULL) : NULL;
    output->path = target ? target : memory_format("%s", path);
    /* The temporary file is hidden. If a kill leaves it behind, readers of its folder skip it. */
    const char *name = strrchr(output->path, '/') ? strrchr(output->path, '/') + 1 : output->path;
    if (!in_place)
        output->temporary = memory_format("%.*s.%.200s.%ld.%lx", (int)(name - output->path), output->path,
                                          name, (long)getpid(), (long)time(NULL));
    output->cleanup = in_place ? NULL : cleanup_add(output->temporary);
    output->stream = in_place ? fopen(path, "we") : fopen(output->temporary, "wxe");
    if (output->stream && exists && !in_place)
        fchmod(fileno(output->stream), status.st_mode & ACCESSPERMS);
    if (output->stream && output_is_compressed(path))
        output->stream = gzip_stream_open(output->stream);
    if (output->stream)
        return true;
    error_set(error, "%s: %s", path, strerror(errno));
    cleanup_cancel(output->cleanup);
    free(output->path);
    free(output->temporary);
    return false;
}

static bool rename_to_final_name(const Output *output)
{
    if (!output->force &&
        renameat2(AT_FDCWD, output->temporary, AT_FDCWD, output->path, RENAME_NOREPLACE) == 0)
        return true;
    /* Some network file systems lack RENAME_NOREPLACE. There, only the check in output_open() protects a
     * file. */
    return (output->force || errno == EINVAL || errno == ENOSYS) &&
           rename(output->temporary, output->path) == 0;
}

static void release(Output *output)
{
    if (output->temporary)
        unlink(output->temporary);
    cleanup_cancel(output->cleanup);
    free(output->temporary);
    free(output->path);
}

static bool flush_stream(const Output *output, Error *error)
{
    if (fflush(output->stream) == 0 && !ferror(output->stream))
        return true;
    error_set(error, "%s: %s", output->path ? output->path : "standard output", strerror(errno));
    clearerr(output->stream); /* so that main() does not report the same error again */
    return false;
}

static bool close_stream(Output *output, Error *error)
{
    if (!output->path || !output->stream)
        return true;
    bool written = flush_stream(output, error);
    if (fclose(output->stream) != 0 && written)
        written = error_set(error, "%s: %s", output->path, strerror(errno));
    output->stream = NULL;
    return written;
}

bool output_finish(Output *output, Error *error)
{
    bool ok = close_stream(output, error) &&
              (!output->temporary || inputs_check_addable(output->temporary, output->path, error));
    if (ok && output->temporary && !rename_to_final_name(output))
        ok = errno == EEXIST ? refuse_existing(output->path, error)
                             : error_set(error, "%s: %s", output->path, strerror(errno));
    release(output);
    return ok;
}

void output_abandon(Output *output)
{
    if (output->path && output->stream)
        fclose(output->stream);
    release(output);
}

bool output_set_add(OutputSet *set, const char *name, Error *error)
{
    const char *folder = set->folder ? set->folder : "";
    char *path =
        memory_format("%s%s%s", folder, !*folder || folder[strlen(folder) - 1] == '/' ? "" : "/", name);
    Output output;
    bool opened = output_open(&output, path, set->force, error);
    if (opened)
        *array_push(&set->files) = output;
    free(path);
    return opened;
}

bool output_set_use_folder(OutputSet *set, const char *path, Error *error)
{
    struct stat status;
    if (is_standard_output(path) || !*path || (stat(path, &status) == 0 && !S_ISDIR(status.st_mode)))
        return error_set(error, "-o needs a folder's name here, not '%s'", path);
    set->folder = path;
    if (mkdir(path, 0777) != 0)
        return errno == EEXIST || error_set(error, "%s: %s", path, strerror(errno));
    set->made_folder = cleanup_add(path);
    return true;
}

bool output_set_close(OutputSet *set, Error *error)
{
    for (; set->closed < set->files.count; set->closed++)
        if (!close_stream(&set->files.items[set->closed], error))
            return false;
    return true;
}

bool output_set_check(OutputSet *set, Error *error)
{
    for (size_t i = set->closed; i < set->files.count; i++)
        if (!flush_stream(&set->files.items[i], error))
            return false;
    return true;
}

bool output_set_finish(OutputSet *set, Error *error)
{
    bool ok = output_set_close(set, error);
    ARRAY_FOR_EACH (file, &set->files)
        if (ok)
            ok = output_finish(file, error);
        else
            output_abandon(file);
    set->files.count = 0;
    output_set_abandon(set);
    return ok;
}

void output_set_abandon(OutputSet *set)
{
    ARRAY_FOR_EACH (file, &set->files)
        output_abandon(file);
    array_free(&set->files);
    if (set->made_folder)
        rmdir(set->folder); /* fails, as it should, if a finished file is in it */
    cleanup_cancel(set->made_folder);
}
