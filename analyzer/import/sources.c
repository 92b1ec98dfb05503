/* Makes the sources of a run from the files that were found, and says which files were left out. */
#include "base/hash.h"
#include "base/text.h"
#include "import/found_files.h"

#include <stdlib.h>

void import_free_sources(SourceList *sources)
{
    ARRAY_FOR_EACH (source, sources) {
        ARRAY_FOR_EACH (path, &source->paths)
            free(*path);
        array_free(&source->paths);
        ARRAY_FOR_EACH (note, &source->notes)
            free(*note);
        array_free(&source->notes);
    }
    array_free(sources);
}

static void add_source(const FoundFiles *files, const FoundFile *first, SourceList *sources)
{
    Source *source = array_push(sources);
    *source = (Source){
        .optional = first->folder != NONE,
        .named_as_cycles = first->name.names_process,
        .has_events = first->preview.kind == PREVIEW_EXPORT ||
                      (first->preview.kind == PREVIEW_TRACE && first->preview.importer == &chrome_importer),
        .rank = first->preview.process.rank};
    for (const FoundFile *file = first;; file = &files->items[file->next_cycle]) {
        *array_push(&source->paths) = memory_format("%s", file->path);
        source->file_bytes += file->bytes;
        if (file->next_cycle == NONE)
            return;
    }
}

/* A group of cycles stands where the first of its files was found. */
static void add_foreign_sources(const FoundFiles *files, SourceList *sources)
{
    bool *is_added = memory_zeroed(files->count, sizeof *is_added);
    for (uint32_t i = 0; i < files->count; i++) {
        const FoundFile *file = &files->items[i];
        uint32_t first = file->first_cycle == NONE ? i : file->first_cycle;
        if (file->role != FILE_READ || file->preview.kind == PREVIEW_NATIVE || is_added[first])
            continue;
        is_added[first] = true;
        add_source(files, &files->items[first], sources);
    }
    free(is_added);
}

static bool add_native_sources(const FoundFiles *files, SourceList *sources, Error *error)
{
    ARRAY_FOR_EACH (file, files)
        if (file->preview.kind == PREVIEW_NATIVE && file->preview.problem)
            return error_set(error, "%s: %s", file->path, file->preview.problem);
    ARRAY(NativeMember) members = {0};
    ARRAY_FOR_EACH (file, files)
        if (file->role == FILE_READ && file->preview.kind == PREVIEW_NATIVE)
            *array_push(&members) = (NativeMember){file->path, &file->preview.native.header, file->bytes};
    native_group(members.items, members.count, sources);
    array_free(&members);
    return true;
}

/* What the first file of a role is, as in "a.json is empty". The caller frees it. */
static char *describe(const FoundFiles *files, const FoundFile *file)
{
    switch (file->role) {
    case FILE_UNREADABLE:
        return memory_format("%s", file->preview.problem);
    case FILE_COPY:
        return memory_format("is a copy of %s", files->items[file->original].path);
    case FILE_PICKLE:
        return memory_format("is a %s, which is read only when it is named or has a folder of its own",
                             file->preview.kind == PREVIEW_DUMP ? "Flight Recorder dump" : "memory snapshot");
    default:
        return memory_format("is %s", file->role == FILE_EMPTY    ? "empty"
                                      : file->role == FILE_EXPORT ? "an export"
                                                                  : "a summary");
    }
}

/* The caller frees the result. import_empty_files_in_note() reads the wording for empty files. */
static char *note_left_out(const FoundFiles *files, const FoundFile *first, int64_t count)
{
    static const char *const PLURALS[FILE_ROLE_COUNT] = {[FILE_UNREADABLE] =
                                                             "files that are named like traces",
                                                         [FILE_EXPORT] = "exports",
                                                         [FILE_SUMMARY] = "summaries",
                                                         [FILE_COPY] = "copies",
                                                         [FILE_PICKLE] = "snapshots and dumps"};
    char *what = describe(files, first), *note;
    if (first->role == FILE_EMPTY && count > 1)
        note =
            memory_format("%s and %lld more are empty, and are left out.", first->path, (long long)count - 1);
    else if (first->role == FILE_EMPTY)
        note = memory_format("%s is empty, and is left out.", first->path);
    else if (count > 1)
        note = memory_format("%s is left out: it %s. In all, %lld %s are left out.", first->path, what,
                             (long long)count, PLURALS[first->role]);
    else
        note = memory_format("%s is left out: it %s.", first->path, what);
    char *visible = text_visible(note);
    free(what);
    free(note);
    return visible;
}

static bool can_read_twice(const Source *source)
{
    return source->native || (source->file_bytes > 0 && strcmp(source->paths.items[0], "-") != 0);
}

/* A count reaches the report only through a trace, and a folder may also hold files such as config.json. A
 * pipe cannot be tested, so it is the last choice. Returns NULL if no source is a trace. */
static Source *first_trace_source(const SourceList *sources)
{
    Error ignored;
    ARRAY_FOR_EACH (source, sources)
        if (source->native || source->has_events ||
            (can_read_twice(source) &&
             import_holds_trace(source->paths.items[0], source->optional, &ignored)))
            return source;
    ARRAY_FOR_EACH (source, sources)
        if (!can_read_twice(source))
            return source;
    return NULL;
}

typedef struct {
    int64_t counts[FILE_ROLE_COUNT], total;
    const FoundFile *firsts[FILE_ROLE_COUNT];
} LeftOut;

static LeftOut count_left_out(const FoundFiles *files)
{
    LeftOut left = {0};
    ARRAY_FOR_EACH (file, files) {
        if (file->role >= FILE_EMPTY && left.counts[file->role]++ == 0)
            left.firsts[file->role] = file;
        left.total += file->role >= FILE_EMPTY;
    }
    return left;
}

static void report_left_out(const FoundFiles *files, const LeftOut *left, Source *source)
{
    source->empty_files = left->counts[FILE_EMPTY];
    source->unreadable_files = left->counts[FILE_UNREADABLE];
    ARRAY_FOR_EACH (file, files)
        if (file->role >= FILE_EMPTY)
            source->left_out_id +=
                hash_bytes(basename(file->path), strlen(basename(file->path))) * file->role;
    for (FileRole role = FILE_EMPTY; role < FILE_ROLE_COUNT; role++)
        if (left->firsts[role])
            *array_push(&source->notes) = note_left_out(files, left->firsts[role], left->counts[role]);
}

/* Refuses a folder in which nothing is left to read, and says why if a file was meant to be a trace. */
static bool check_folder(const FoundFiles *files, size_t first, size_t end, const char *path, Error *error)
{
    const FoundFile *lost = NULL;
    bool has_source = false;
    for (const FoundFile *file = &files->items[first]; file < &files->items[end]; file++) {
        if (file->role == FILE_COPY || file->role == FILE_TWIN ||
            (file->role == FILE_READ && file->preview.kind != PREVIEW_FOREIGN))
            return true;
        has_source |= file->role == FILE_READ;
        lost = !lost && file->role == FILE_UNREADABLE ? file : lost;
    }
    if (lost)
        return error_set(error, "%s: the folder holds no trace; %s %s", path, lost->path,
                         lost->preview.problem);
    return has_source || error_set(error, "%s: the folder holds no trace", path);
}

static bool check_folders(const FoundFiles *files, char *const paths[], Error *error)
{
    for (size_t first = 0, end = 0; first < files->count; first = end) {
        uint32_t folder = files->items[first].folder;
        while (end < files->count && files->items[end].folder == folder)
            end++;
        if (folder != NONE && !check_folder(files, first, end, paths[folder], error))
            return false;
    }
    return true;
}

static bool make_sources(FoundFiles *files, SourceList *sources, Error *error)
{
    cycle_groups_link(files);
    add_foreign_sources(files, sources);
    if (!add_native_sources(files, sources, error))
        return false;
    LeftOut left = count_left_out(files);
    Source *carrier = left.total ? first_trace_source(sources) : NULL;
    if (carrier)
        report_left_out(files, &left, carrier);
    return true;
}

bool import_find_sources(char *const paths[], size_t count, SourceList *sources, Error *error)
{
    FoundFiles files = {0};
    bool good = found_files_list(paths, count, &files, error);
    if (good)
        file_roles_assign(&files, count);
    good = good && check_folders(&files, paths, error) && make_sources(&files, sources, error);
    found_files_free(&files);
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
