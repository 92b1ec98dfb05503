/* Finds the sources for the paths that the user names. It searches folders, and groups kernspan's own
 * files by rank. */
#include "base/text.h"
#include "import/format.h"
#include "import/native/native.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

typedef ARRAY(char *) PathList;

typedef struct {
    SourceList *sources;
    PathList native;
    char *first_empty; /* the first empty file in a folder that is named like a trace */
    size_t empty_count;
    /* Files and folders by device and inode, so that no file counts twice and symbolic links cannot cause
     * a loop. */
    IdMap seen;
} Search;

static void free_paths(PathList *paths)
{
    ARRAY_FOR_EACH (path, paths)
        free(*path);
    array_free(paths);
}

void import_free_sources(SourceList *sources)
{
    ARRAY_FOR_EACH (source, sources) {
        ARRAY_FOR_EACH (path, &source->paths)
            free(*path);
        array_free(&source->paths);
        free(source->note);
    }
    array_free(sources);
}

static bool is_first_visit(Search *search, const struct stat *status)
{
    uint32_t *seen = id_map_at(&search->seen, status->st_dev, status->st_ino);
    bool first = *seen == NONE;
    *seen = 0;
    return first;
}

static bool is_native(const char *path)
{
    uint8_t head[NATIVE_RECOGNIZE_BYTES];
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false; /* the import reports the error later */
    ssize_t length = read(descriptor, head, sizeof head);
    close(descriptor);
    return length > 0 && native_recognize(head, (size_t)length);
}

static void add_file(Search *search, const char *path, const struct stat *status, bool optional)
{
    char *copy = memory_copy_text(path, strlen(path));
    if (S_ISREG(status->st_mode) && strcmp(path, "-") != 0 && is_native(path)) {
        *array_push(&search->native) = copy;
        return;
    }
    Source *source = array_push(search->sources);
    *source = (Source){.file_bytes = S_ISREG(status->st_mode) ? status->st_size : 0, .optional = optional};
    *array_push(&source->paths) = copy;
}

static bool is_named_like_trace(const char *name)
{
    for (const Importer *const *importer = all_importers; *importer; importer++)
        if ((*importer)->extension && strstr(name, (*importer)->extension))
            return true;
    return false;
}

/* An empty file is not a trace, but it may be all that is left of a rank. */
static void count_empty_file(Search *search, const char *path, const char *name)
{
    if (is_named_like_trace(name) && search->empty_count++ == 0)
        search->first_empty = memory_copy_text(path, strlen(path));
}

static char *describe_empty(const Search *search)
{
    char *path = text_visible(search->first_empty);
    char *note = search->empty_count == 1 ? memory_format("%s is empty, and is left out.", path)
                                          : memory_format("%s and %zu more are empty, and are left out.",
                                                          path, search->empty_count - 1);
    free(path);
    return note;
}

static bool can_read_twice(const Source *source)
{
    return source->native || (source->file_bytes > 0 && strcmp(source->paths.items[0], "-") != 0);
}

/* A count reaches the report only through a trace, and a folder may also hold files such as config.json. A
 * pipe cannot be tested, so it is the last choice. Returns NULL if no source is a trace. */
static Source *first_trace_source(const SourceList *sources)
{
    ARRAY_FOR_EACH (source, sources)
        if (can_read_twice(source) && import_holds_trace(source))
            return source;
    ARRAY_FOR_EACH (source, sources)
        if (!can_read_twice(source))
            return source;
    return NULL;
}

static void report_empty_files(const Search *search)
{
    ARRAY_FOR_EACH (source, search->sources)
        source->note = describe_empty(search);
    Source *first = first_trace_source(search->sources);
    if (first)
        first->empty_files = (int64_t)search->empty_count;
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
        struct stat status;
        bool usable = stat(path, &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) &&
                      is_first_visit(search, &status);
        if (usable && S_ISREG(status.st_mode) && status.st_size == 0)
            count_empty_file(search, path, entries[i]->d_name);
        else if (usable && S_ISREG(status.st_mode))
            add_file(search, path, &status, true);
        if (usable && S_ISDIR(status.st_mode))
            *array_push(folders) = path;
        else
            free(path);
        free(entries[i]);
    }
    free(entries);
    return true;
}

static bool add_folder(Search *search, const char *top, Error *error)
{
    size_t before = search->sources->count + search->native.count, native_before = search->native.count;
    PathList folders = {0};
    bool good = read_folder(search, top, &folders, error);
    /* A kernspan run is a single folder. If the top folder holds one, its subfolders are other runs and
     * are not searched. */
    for (size_t i = 0; good && i < folders.count && (i > 0 || search->native.count == native_before); i++)
        good = read_folder(search, folders.items[i], &folders, error);
    free_paths(&folders);
    if (good && search->sources->count + search->native.count == before)
        return error_set(error, "%s: the folder holds no trace", top);
    return good;
}

static bool add_path(Search *search, const char *path, Error *error)
{
    struct stat status;
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0)
        return error_set(error, "%s: %m", path);
    if (!is_first_visit(search, &status))
        return true;
    if (S_ISDIR(status.st_mode) && strcmp(path, "-") != 0)
        return add_folder(search, path, error);
    add_file(search, path, &status, false);
    return true;
}

bool import_find_sources(char *const paths[], size_t count, SourceList *sources, Error *error)
{
    Search search = {.sources = sources};
    bool good = true;
    for (size_t i = 0; good && i < count; i++)
        good = add_path(&search, paths[i], error);
    if (good && search.native.count > 0)
        good = native_group(search.native.items, search.native.count, sources, error);
    if (good && search.empty_count > 0)
        report_empty_files(&search);
    free(search.first_empty);
    free_paths(&search.native);
    id_map_free(&search.seen);
    return good;
}

int64_t import_empty_files_in_note(const char *note)
{
    const char *end = strstr(note, " more are empty, and");
    if (!end)
        return strstr(note, " is empty, and") != NULL;
    while (end > note && end[-1] != ' ')
        end--;
    return value_add(value_max(strtoll(end, NULL, 10), 0), 1);
}
