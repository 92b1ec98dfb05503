/* Decides what each file in a folder is to the run. A file that the user names is always read, unless it is
 * a copy of another. */
#include "import/found_files.h"

#include <stdlib.h>

bool file_holds_trace(FoundFile *file)
{
    Preview *preview = &file->preview;
    if (preview->kind == PREVIEW_UNKNOWN && file->bytes > 0 && !preview->problem &&
        strcmp(file->path, "-") != 0) {
        Error error;
        if (import_holds_trace(file->path, file->folder != NONE, &error))
            preview->kind = PREVIEW_TRACE;
        else
            preview->problem = memory_format("is %s", error.text);
    }
    return preview->kind == PREVIEW_TRACE || preview->kind == PREVIEW_NATIVE ||
           preview->kind == PREVIEW_EXPORT || preview->kind == PREVIEW_SNAPSHOT ||
           preview->kind == PREVIEW_DUMP;
}

/* What an interrupted writer leaves may have any suffix after the extension, as in "a.json.tmp". */
static bool mentions_extension(const char *path)
{
    for (const Importer *const *importer = all_importers; *importer; importer++)
        if ((*importer)->extension && strstr(basename(path), (*importer)->extension))
            return true;
    return file_name_is_like_trace(path);
}

static FileRole role_by_itself(const FoundFile *file)
{
    switch (file->preview.kind) {
    case PREVIEW_CLOSED:
        return file_name_is_like_trace(file->path) ? FILE_UNREADABLE : FILE_READ;
    case PREVIEW_FOREIGN:
        return file_name_is_like_trace(file->path) || file->preview.importer ? FILE_UNREADABLE : FILE_READ;
    case PREVIEW_REPORT:
        return FILE_UNRELATED;
    case PREVIEW_VIEW_EXPORT:
        return FILE_EXPORT;
    default:
        return file->bytes > 0 ? FILE_READ : mentions_extension(file->path) ? FILE_EMPTY : FILE_UNRELATED;
    }
}

/* Any program may write JSON, so such a file with no events is a lost rank only if its name says
 * that it should have some: "rank3.json" beside the trace "rank2.json", but not "config.json". */
static void mark_without_events(FoundFiles *files)
{
    IdMap patterns = {0};
    ARRAY_FOR_EACH (file, files)
        if (file->preview.kind == PREVIEW_TRACE || file->preview.kind == PREVIEW_EXPORT)
            *id_map_at(&patterns, file->name.pattern, 0) = 0;
    ARRAY_FOR_EACH (file, files) {
        bool is_open =
            file->folder != NONE && file->role == FILE_READ && file->preview.kind == PREVIEW_UNKNOWN;
        bool is_promised =
            file_name_is_only_for_traces(file->path) ||
            (file->preview.importer == &chrome_importer && file_name_is_like_trace(file->path) &&
             id_map_get(&patterns, file->name.pattern, 0) != NONE);
        if (is_open && is_promised && !file_holds_trace(file))
            file->role = FILE_UNREADABLE;
    }
    id_map_free(&patterns);
}

/* What a folder holds, from the least complete to the most. */
typedef enum {
    HOLDS_NOTHING,
    HOLDS_SNAPSHOT,
    HOLDS_DUMP,
    HOLDS_SUMMARY,
    HOLDS_EXPORT,
    HOLDS_ORIGINAL
} Holding;

static Holding holding_of(PreviewKind kind)
{
    switch (kind) {
    case PREVIEW_SNAPSHOT:
        return HOLDS_SNAPSHOT;
    case PREVIEW_DUMP:
        return HOLDS_DUMP;
    case PREVIEW_SUMMARY:
        return HOLDS_SUMMARY;
    case PREVIEW_EXPORT:
        return HOLDS_EXPORT;
    case PREVIEW_TRACE:
    case PREVIEW_NATIVE:
        return HOLDS_ORIGINAL;
    default:
        return HOLDS_NOTHING;
    }
}

/* Exports and summaries are the run only in a folder that holds nothing that they could be made from.
 * Snapshots and dumps are the run only in a folder that holds nothing else. */
static void mark_derived(FoundFiles *files, size_t folder_count)
{
    Holding *best = memory_zeroed(folder_count, sizeof *best);
    ARRAY_FOR_EACH (file, files)
        if (file->folder != NONE)
            best[file->folder] = value_max(best[file->folder], holding_of(file->preview.kind));
    ARRAY_FOR_EACH (file, files) {
        Holding held = file->folder == NONE ? HOLDS_NOTHING : best[file->folder];
        if (held != HOLDS_NOTHING && held != HOLDS_ORIGINAL && file_holds_trace(file))
            best[file->folder] = value_max(held, holding_of(file->preview.kind));
    }
    ARRAY_FOR_EACH (file, files) {
        Holding own = holding_of(file->preview.kind);
        if (file->folder != NONE && own != HOLDS_NOTHING && own < best[file->folder])
            file->role = own == HOLDS_EXPORT    ? FILE_EXPORT
                         : own == HOLDS_SUMMARY ? FILE_SUMMARY
                                                : FILE_PICKLE;
    }
    free(best);
}

bool file_roles_leave_out(FoundFiles *files, PreviewKind kind)
{
    ARRAY_FOR_EACH (file, files)
        if (file->role == FILE_READ && file_holds_trace(file) &&
            holding_of(file->preview.kind) > holding_of(kind))
            return true;
    return false;
}

void file_roles_assign(FoundFiles *files, size_t folder_count)
{
    ARRAY_FOR_EACH (file, files)
        file->role = file->folder == NONE ? FILE_READ : role_by_itself(file);
    mark_without_events(files);
    mark_derived(files, folder_count);
    twins_mark(files);
    copies_mark(files);
}
