#include "cmd/inputs.h"

#include "import/found_files.h"

#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    char *path;
    struct stat status;
    char *real_folder; /* NULL for a file */

    /* A folder's files are listed only if an output may be one of them, or may join them. */
    bool is_listed;
    FoundFiles files;
} CommandInput;

static ARRAY(CommandInput) inputs;

void inputs_add(char *const paths[], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        CommandInput input = {.path = paths[i]};
        bool is_standard = strcmp(paths[i], "-") == 0;
        if ((is_standard ? fstat(STDIN_FILENO, &input.status) : stat(paths[i], &input.status)) != 0)
            continue;
        input.real_folder = S_ISDIR(input.status.st_mode) && !is_standard ? realpath(paths[i], NULL) : NULL;
        *array_push(&inputs) = input;
    }
}

static FoundFiles *files_of(CommandInput *folder)
{
    Error ignored; /* reading the run reports it */
    if (!folder->is_listed && found_files_list(&folder->path, 1, &folder->files, &ignored))
        file_roles_assign(&folder->files, 1);
    folder->is_listed = true;
    return &folder->files;
}

/* An earlier report, export or summary beside the traces may be replaced. */
static bool belongs_to_run(FoundFile *file)
{
    if (file->role == FILE_READ)
        return file->preview.kind == PREVIEW_SUMMARY || file_holds_trace(file);
    return file->role == FILE_TWIN || file->role == FILE_COPY || file->role == FILE_UNREADABLE;
}

static const char *input_that_is(CommandInput *input, const struct stat *status, bool search_folders)
{
    if (!input->real_folder)
        return input->status.st_dev == status->st_dev && input->status.st_ino == status->st_ino ? input->path
                                                                                                : NULL;
    if (!search_folders)
        return NULL;
    FoundFiles *files = files_of(input);
    ARRAY_FOR_EACH (file, files)
        if (file->device == status->st_dev && file->inode == status->st_ino && belongs_to_run(file))
            return file->path;
    return NULL;
}

bool inputs_check_replaceable(const char *path, Error *error)
{
    struct stat status;
    if ((path ? stat(path, &status) : fstat(STDOUT_FILENO, &status)) != 0 || !S_ISREG(status.st_mode) ||
        status.st_size == 0)
        return true;
    ARRAY_FOR_EACH (input, &inputs) {
        const char *name = input_that_is(input, &status, path != NULL);
        if (name)
            return error_set(error, "%s would overwrite the input %s; write to another file",
                             path ? path : "standard output",
                             strcmp(name, "-") == 0 ? "on standard input" : name);
    }
    return true;
}

/* The caller frees the result, which is NULL if not even the path's folder exists. */
static char *real_place(const char *path)
{
    char *real = realpath(path, NULL), *copy = memory_format("%s", path);
    real = real ? real : realpath(dirname(copy), NULL);
    free(copy);
    return real;
}

static bool is_around(const CommandInput *input, const char *real)
{
    size_t length = input->real_folder ? strlen(input->real_folder) : 0;
    return real && length && strncmp(real, input->real_folder, length) == 0 && strchr("/", real[length]);
}

const char *inputs_folder_around(const char *path)
{
    char *real = real_place(path);
    const char *folder = NULL;
    ARRAY_FOR_EACH (input, &inputs)
        folder = !folder && is_around(input, real) ? input->path : folder;
    free(real);
    return folder;
}

static bool check_addable(CommandInput *folder, const char *written, const char *path, Error *error)
{
    Preview preview = preview_file(written, true);
    free(preview.problem);
    if (preview.kind == PREVIEW_FOREIGN && file_name_is_like_trace(path))
        return error_set(
            error, "%s is named like a trace, so %s would seem to have lost a rank; choose another name",
            path, folder->path);
    bool is_readable = preview.kind == PREVIEW_EXPORT || preview.kind == PREVIEW_SUMMARY;
    return !is_readable || file_roles_leave_out(files_of(folder), preview.kind) ||
           error_set(error, "%s would be added to the run in %s; write it outside that folder", path,
                     folder->path);
}

bool inputs_check_addable(const char *written, const char *path, Error *error)
{
    char *real = real_place(path);
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    bool good = true;
    ARRAY_FOR_EACH (input, &inputs)
        if (good && *name != '.' && is_around(input, real) &&
            !strstr(real + strlen(input->real_folder), "/."))
            good = check_addable(input, written, path, error);
    free(real);
    return good;
}
