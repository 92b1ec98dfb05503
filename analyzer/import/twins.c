/* Some profilers write one run in two formats, side by side, under names that differ only in their suffix. */
#include "base/hash.h"
#include "base/text.h"
#include "import/found_files.h"

/* The first of each pair is skipped if the second is there. */
static const struct {
    const char *lesser, *better;
} TWINS[] = {
    {".trace.json", ".xplane.pb"},    /* XLA's JSON lacks launch shapes, and may be cut at a million events */
    {"_results.json", "_results.db"}, /* only rocprofv3's database states the rank */
    {".nsys-rep", ".sqlite"},
    {".qdrep", ".sqlite"},
};

/* JAX's copy of a folder's JSON, for Perfetto. It has no host in its name. */
#define PERFETTO_TRACE "perfetto_trace.json"

static uint64_t stem_of(const char *path, const char *suffix)
{
    return hash_bytes(path, file_name_plain_length(path) - strlen(suffix));
}

static uint64_t folder_of(const char *path)
{
    return hash_bytes(path, basename(path) - path);
}

static bool is_read_with_suffix(const FoundFile *file, const char *suffix)
{
    return file->role == FILE_READ && file_name_ends_with(file->path, suffix);
}

enum {
    STEM_ALONE,
    STEM_PAIRED
};

static void mark_pairs(FoundFiles *files, const char *lesser, IdMap *stems)
{
    ARRAY_FOR_EACH (file, files) {
        if (file_name_ends_with(file->path, lesser) &&
            id_map_get(stems, stem_of(file->path, lesser), 0) != NONE) {
            file->role = FILE_TWIN;
            *id_map_at(stems, stem_of(file->path, lesser), 0) = STEM_PAIRED;
        }
    }
}

/* Another program's database is no export. */
static bool is_export_alone(FoundFile *file, const char *better, const IdMap *stems)
{
    return is_read_with_suffix(file, better) &&
           id_map_get(stems, stem_of(file->path, better), 0) == STEM_ALONE && file_holds_trace(file);
}

/* `nsys export -o` can give an export any name. So each report that Nsight's naming does not pair is taken to
 * be the origin of an export that it does not pair either, for as long as there are such exports. */
static void mark_renamed(FoundFiles *files, const char *lesser, const char *better, const IdMap *stems)
{
    size_t next = 0;
    ARRAY_FOR_EACH (file, files) {
        if (file->role != FILE_UNREADABLE || file->preview.importer != &nsys_report_importer ||
            !file_name_ends_with(file->path, lesser))
            continue;
        while (next < files->count && !is_export_alone(&files->items[next], better, stems))
            next++;
        if (next++ < files->count)
            file->role = FILE_TWIN;
    }
}

static void mark_twins(FoundFiles *files, const char *lesser, const char *better)
{
    IdMap stems = {0};
    ARRAY_FOR_EACH (file, files)
        if (is_read_with_suffix(file, better))
            *id_map_at(&stems, stem_of(file->path, better), 0) = STEM_ALONE;
    mark_pairs(files, lesser, &stems);
    mark_renamed(files, lesser, better, &stems);
    id_map_free(&stems);
}

static bool is_perfetto_trace(const char *path)
{
    return file_name_ends_with(path, PERFETTO_TRACE) &&
           file_name_plain_length(basename(path)) == strlen(PERFETTO_TRACE);
}

static void mark_perfetto_traces(FoundFiles *files)
{
    IdMap folders = {0};
    ARRAY_FOR_EACH (file, files)
        if (is_read_with_suffix(file, TWINS[0].lesser) || is_read_with_suffix(file, TWINS[0].better))
            *id_map_at(&folders, folder_of(file->path), 0) = 0;
    ARRAY_FOR_EACH (file, files)
        if (is_perfetto_trace(file->path) && id_map_get(&folders, folder_of(file->path), 0) != NONE)
            file->role = FILE_TWIN;
    id_map_free(&folders);
}

/* SGLang writes "merged-ID.trace.json.gz" beside the files that it was merged from, which have names such as
 * "ID-TP-0.trace.json.gz". Only those state their ranks. */
static void mark_merged_traces(FoundFiles *files)
{
    static const char MERGED[] = "merged-";
    IdMap profiles = {0};
    ARRAY_FOR_EACH (file, files) {
        const char *name = basename(file->path), *end = strstr(name, "-TP-");
        if (end && is_read_with_suffix(file, TWINS[0].lesser))
            *id_map_at(&profiles, folder_of(file->path), hash_bytes(name, end - name)) = 0;
    }
    ARRAY_FOR_EACH (file, files) {
        const char *name = basename(file->path);
        if (text_starts_with(name, MERGED) && file_name_ends_with(name, TWINS[0].lesser) &&
            id_map_get(&profiles, folder_of(file->path), stem_of(name + strlen(MERGED), TWINS[0].lesser)) !=
                NONE)
            file->role = FILE_TWIN;
    }
    id_map_free(&profiles);
}

void twins_mark(FoundFiles *files)
{
    for (size_t i = 0; i < COUNT_OF(TWINS); i++)
        mark_twins(files, TWINS[i].lesser, TWINS[i].better);
    mark_perfetto_traces(files);
    mark_merged_traces(files);
}
