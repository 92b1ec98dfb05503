#include "import/found_files.h"

#include "base/parallel.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef ARRAY(char *) PathList;

typedef struct {
    FoundFiles *files;
    size_t previewed; /* how many of the files have their previews */
    uint32_t folder;  /* as in FoundFile */

    /* Files and folders by device and inode, so that no file counts twice and symbolic links cannot cause
     * a loop. */
    IdMap seen;
} Search;

void found_files_free(FoundFiles *files)
{
    ARRAY_FOR_EACH (file, files) {
        free(file->path);
        free(file->preview.problem);
    }
    array_free(files);
}

static bool is_first_visit(Search *search, const struct stat *status)
{
    uint32_t *seen = id_map_at(&search->seen, status->st_dev, status->st_ino);
    bool first = *seen == NONE;
    *seen = 0;
    return first;
}

static FoundFile *add_file(Search *search, const char *path, const struct stat *status)
{
    FoundFile *file = array_push(search->files);
    *file = (FoundFile){.path = memory_format("%s", path),
                        .device = status->st_dev,
                        .inode = status->st_ino,
                        .bytes = S_ISREG(status->st_mode) ? status->st_size : 0,
                        .folder = search->folder,
                        .name = file_name_parse(path),
                        .preview = preview_unknown(),
                        .original = NONE,
                        .first_cycle = NONE,
                        .next_cycle = NONE};
    return file;
}

static void preview_one(void *context, size_t index)
{
    const Search *search = context;
    FoundFile *file = &search->files->items[search->previewed + index];
    if (file->bytes > 0 && strcmp(file->path, "-") != 0)
        file->preview = preview_file(file->path, file->folder != NONE);
}

/* Returns whether one of the new files is kernspan's own. */
static bool preview_new_files(Search *search)
{
    parallel_for(search->files->count - search->previewed, preview_one, search);
    bool has_native = false;
    for (; search->previewed < search->files->count; search->previewed++)
        has_native |= search->files->items[search->previewed].preview.kind == PREVIEW_NATIVE;
    return has_native;
}

/* A file that was removed after its folder was listed, as `record` does when it packs, is not a lost one. */
static void add_unreachable(Search *search, const char *path)
{
    char *cause = memory_format("%m");
    struct stat status;
    bool is_link = lstat(path, &status) == 0;
    if (is_link ? file_name_is_like_trace(path) : errno != ENOENT && file_name_is_like_trace(path)) {
        Preview *preview = &add_file(search, path, &(struct stat){0})->preview;
        preview->kind = PREVIEW_CLOSED;
        preview->problem = memory_format("%s: %s", is_link ? "is a broken link" : "cannot be opened", cause);
    }
    free(cause);
}

/* The shell creates the file in `kernspan report run > run/report.json` before the command starts. */
static bool is_redirected_output(const struct stat *status)
{
    struct stat output;
    return status->st_size == 0 && fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == status->st_dev &&
           output.st_ino == status->st_ino;
}

/* Whether it links to a file that the same folder lists, as "latest.json" may to "epoch_9.json". Names show
 * which files are cycles or ranks, so such a file is taken under its own name. */
static bool is_link_to_sibling(const char *path, const struct stat *status)
{
    char target[PATH_MAX] = "";
    if (readlink(path, target, sizeof target - 1) < 0)
        return false;
    const char *name = basename(target);
    char *sibling = memory_format("%.*s%s", (int)(basename(path) - path), path, name);
    struct stat own;
    bool is_same = lstat(sibling, &own) == 0 && own.st_dev == status->st_dev && own.st_ino == status->st_ino;
    free(sibling);
    return is_same && *name != '.' && file_name_is_like_trace(name);
}

static void add_entry(Search *search, const char *path, PathList *folders)
{
    struct stat status;
    if (stat(path, &status) != 0)
        add_unreachable(search, path);
    else if (S_ISDIR(status.st_mode) && is_first_visit(search, &status))
        *array_push(folders) = memory_format("%s", path);
    else if (S_ISREG(status.st_mode) && !is_link_to_sibling(path, &status) &&
             is_first_visit(search, &status) && !is_redirected_output(&status))
        add_file(search, path, &status);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* Adds the folder's files in natural order (rank2 before rank10), and appends its subfolders to `folders`. */
static bool read_folder(Search *search, const char *folder, PathList *folders, Error *error)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, versionsort);
    if (count < 0)
        return error_set(error, "%s: %m", folder);
    for (int i = 0; i < count; i++) {
        char *path =
            memory_format("%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/", entries[i]->d_name);
        add_entry(search, path, folders);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return true;
}

static bool add_folder(Search *search, const char *top, Error *error)
{
    PathList folders = {0};
    preview_new_files(search);
    bool good = read_folder(search, top, &folders, error);
    /* A kernspan run is a single folder. If the top folder holds one, its subfolders are other runs and
     * are not searched. */
    bool is_run = preview_new_files(search);
    for (size_t i = 0; good && !is_run && i < folders.count; i++)
        good = read_folder(search, folders.items[i], &folders, error);
    ARRAY_FOR_EACH (folder, &folders)
        free(*folder);
    array_free(&folders);
    return good;
}

static bool add_path(Search *search, const char *path, uint32_t position, Error *error)
{
    struct stat status;
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0)
        return error_set(error, "%s: %m", path);
    if (!is_first_visit(search, &status))
        return true;
    search->folder = S_ISDIR(status.st_mode) && strcmp(path, "-") != 0 ? position : NONE;
    if (search->folder == NONE) {
        add_file(search, path, &status);
        return true;
    }
    size_t before = search->files->count;
    return add_folder(search, path, error) &&
           (search->files->count > before || error_set(error, "%s: the folder holds no trace", path));
}

bool found_files_list(char *const paths[], size_t count, FoundFiles *files, Error *error)
{
    Search search = {.files = files};
    bool good = true;
    for (size_t i = 0; good && i < count; i++)
        good = add_path(&search, paths[i], i, error);
    if (good)
        preview_new_files(&search);
    id_map_free(&search.seen);
    return good;
}
