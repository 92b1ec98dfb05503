#include "cmd/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_UNFINISHED = 64
};

/* Files, and the folders made for them. */
static _Atomic(const char *) unfinished[MOST_UNFINISHED];

void output_remove_unfinished(void)
{
    int (*const removers[])(const char *) = {unlink, rmdir};
    for (size_t kind = 0; kind < COUNT_OF(removers); kind++)
        for (size_t i = 0; i < MOST_UNFINISHED; i++) {
            const char *path = unfinished[i];
            if (path)
                removers[kind](path);
        }
}

static void end_by_signal(int number)
{
    output_remove_unfinished();
    signal(number, SIG_DFL);
    raise(number);
}

/* A signal that is ignored, as under nohup, stays so. */
static void catch_signals(void)
{
    static const int FATAL[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};
    for (size_t i = 0; i < COUNT_OF(FATAL); i++) {
        struct sigaction action;
        if (sigaction(FATAL[i], NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaction(FATAL[i], &(struct sigaction){.sa_handler = end_by_signal}, NULL);
    }
    /* A file-size limit is then an error that we clean up after, not a death. */
    signal(SIGXFSZ, SIG_IGN);
}

static void replace_unfinished(const char *before, const char *after)
{
    for (size_t i = 0; before != after && i < MOST_UNFINISHED; i++)
        if (atomic_compare_exchange_strong(&unfinished[i], &(const char *){before}, after))
            return;
}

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
    catch_signals();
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
    replace_unfinished(NULL, output->temporary);
    output->stream = in_place ? fopen(path, "we") : fopen(output->temporary, "wxe");
    if (output->stream)
        return true;
    error_set(error, "%s: %s", path, strerror(errno));
    replace_unfinished(output->temporary, NULL);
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
    replace_unfinished(output->temporary, NULL);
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

static bool add_file(OutputSet *set, const char *path, bool force, Error *error)
{
    Output output;
    if (!output_open(&output, path, force, error))
        return false;
    *array_push(&set->files) = output;
    return true;
}

static bool open_folder(OutputSet *set, const char *path, Error *error)
{
    struct stat status;
    if (is_standard(path) || !*path || (stat(path, &status) == 0 && !S_ISDIR(status.st_mode)))
        return error_set(error, "-o needs a folder's name here, not '%s'", path);
    catch_signals();
    if (mkdir(path, 0777) != 0)
        return errno == EEXIST || error_set(error, "%s: %s", path, strerror(errno));
    set->made_folder = memory_format("%s", path);
    replace_unfinished(NULL, set->made_folder);
    return true;
}

bool output_set_open(OutputSet *set, const char *path, const char *const names[], size_t name_count,
                     bool force, Error *error)
{
    *set = (OutputSet){0};
    bool ok = name_count ? open_folder(set, path, error) : add_file(set, path, force, error);
    for (size_t i = 0; ok && i < name_count; i++) {
        char *file = memory_format("%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/", names[i]);
        ok = add_file(set, file, force, error);
        free(file);
    }
    return ok;
}

bool output_set_check(OutputSet *set, Error *error)
{
    ARRAY_FOR_EACH (file, &set->files)
        if (fflush(file->stream) != 0 || ferror(file->stream))
            return error_set(error, "%s: %s", file->path ? file->path : "standard output", strerror(errno));
    return true;
}

bool output_set_finish(OutputSet *set, Error *error)
{
    bool ok = output_set_check(set, error);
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
        rmdir(set->made_folder); /* one that holds a finished file stays */
    replace_unfinished(set->made_folder, NULL);
    free(set->made_folder);
    set->made_folder = NULL;
}
