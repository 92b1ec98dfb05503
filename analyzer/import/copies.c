/* Finds the files that hold the same events as another file of the run. There are two kinds:
 *
 *   - kernspan's own files with the same process and start in their headers, whether raw, packed or
 * compressed
 *   - other files with the same bytes once they are decompressed; only those that begin alike are read whole
 */
#include "base/hash.h"
#include "base/parallel.h"
#include "import/found_files.h"

#include <stdlib.h>

enum {
    BLOCK_BYTES = 1 << 18
};

static void mark_copy(FoundFiles *files, uint32_t copy, uint32_t original)
{
    files->items[copy].role = FILE_COPY;
    files->items[copy].original = original;
}

/* A copy that was taken while the process ran is older. A packed file has the names of its stacks. */
static bool is_better_native(const NativeHead *a, const NativeHead *b)
{
    return a->header.alive_ns != b->header.alive_ns ? a->header.alive_ns > b->header.alive_ns
                                                    : a->packed > b->packed;
}

static uint64_t process_key(const KspanFile *header)
{
    const uint64_t facts[] = {
        header->run_start_unix_ns, header->start_ns, header->start_unix_ns,          header->pid,
        header->parent_pid,        header->rank,     header->state == KSPAN_REPLACED};
    return hash_bytes(facts, sizeof facts);
}

static void mark_native(FoundFiles *files)
{
    IdMap kept = {0};
    for (int marking = 0; marking <= 1; marking++) {
        for (uint32_t i = 0; i < files->count; i++) {
            const Preview *preview = &files->items[i].preview;
            if (preview->kind != PREVIEW_NATIVE || preview->problem)
                continue;
            uint32_t *best = id_map_at(&kept, process_key(&preview->native.header), 0);
            if (*best == NONE || is_better_native(&preview->native, &files->items[*best].preview.native))
                *best = i;
            if (marking && *best != i)
                mark_copy(files, i, *best);
        }
    }
    id_map_free(&kept);
}

/* Files can be copies of each other only within one scope. The user may name equal files on purpose, so a
 * named file is compared only with its compressed forms. */
static uint64_t scope_of(const FoundFile *file)
{
    return file->folder == NONE ? hash_bytes(file->path, file_name_plain_length(file->path)) : file->folder;
}

/* Equal files that state no rank are distinct if their names say so, as "rank0.json" and "rank1.json" do.
 * Returns 0 for a file whose name does not count. */
static uint64_t label_of(const FoundFile *file)
{
    return file->preview.process.rank == UNKNOWN ? file_name_parse(basename(file->path)).labels : 0;
}

typedef struct {
    uint32_t file;
    bool has_label;
    uint32_t kin;     /* how many other files have its name, except for numbers */
    uint64_t content; /* a hash, or 0 if the file cannot be read */
} Suspect;

typedef struct {
    FoundFiles *files;
    ARRAY(Suspect) list;
} Suspects;

static void hash_content(void *context, size_t index)
{
    Suspects *suspects = context;
    Suspect *suspect = &suspects->list.items[index];
    ImportOptions options = import_default_options();
    Error ignored;
    Input *input = input_open(suspects->files->items[suspect->file].path, &options, &ignored);
    char *block = memory_new(BLOCK_BYTES, 1);
    int64_t count = -1;
    while (input && (count = input_read(input, block, BLOCK_BYTES, &ignored)) > 0)
        suspect->content = XXH3_64bits_withSeed(block, count, suspect->content);
    suspect->content = count < 0 ? 0 : suspect->content;
    free(block);
    input_close(input);
}

static bool may_have_copy(const FoundFile *file)
{
    return file->role == FILE_READ && file->preview.importer && file->preview.kind != PREVIEW_NATIVE;
}

/* The stated rank is a part of the key, because it may stand at the end of the file. */
static uint32_t *count_of_head(IdMap *heads, const FoundFile *file)
{
    return id_map_at(heads, file->preview.head_hash + file->preview.process.rank, scope_of(file));
}

static Suspects find_suspects(FoundFiles *files)
{
    Suspects suspects = {.files = files};
    IdMap others = {0}; /* for each head, how many files have it besides the first */
    IdMap kin = {0};    /* the same for each pattern of names */
    ARRAY_FOR_EACH (file, files) {
        if (!may_have_copy(file))
            continue;
        ++*count_of_head(&others, file);
        ++*id_map_at(&kin, file->name.pattern, 0);
    }
    ARRAY_FOR_EACH (file, files)
        if (may_have_copy(file) && *count_of_head(&others, file) > 0 && file_holds_trace(file))
            *array_push(&suspects.list) = (Suspect){.file = file - files->items,
                                                    .has_label = label_of(file) != 0,
                                                    .kin = id_map_get(&kin, file->name.pattern, 0)};
    id_map_free(&kin);
    id_map_free(&others);
    return suspects;
}

static void keep_first_or_mark(FoundFiles *files, const Suspect *suspect, IdMap *firsts)
{
    const FoundFile *file = &files->items[suspect->file];
    uint32_t *first = id_map_at(firsts, suspect->content, scope_of(file) + label_of(file));
    if (*first != NONE) {
        mark_copy(files, suspect->file, *first);
        return;
    }
    *first = suspect->file;
    *id_map_at(firsts, suspect->content, scope_of(file)) = suspect->file;
}

/* The files with labels go first, so that a file without one can be a copy of any of them. Names also show
 * which files are cycles, so beside "epoch_0.json", the copy is "best.json" and not "epoch_1.json". */
static int originals_first(const void *left, const void *right)
{
    const Suspect *a = left, *b = right;
    if (a->has_label != b->has_label)
        return a->has_label ? -1 : 1;
    if (a->kin != b->kin)
        return a->kin > b->kin ? -1 : 1;
    return (a->file > b->file) - (a->file < b->file);
}

static void mark_equal(FoundFiles *files)
{
    Suspects suspects = find_suspects(files);
    parallel_for(suspects.list.count, hash_content, &suspects);
    IdMap firsts = {0};
    if (suspects.list.count > 1)
        qsort(suspects.list.items, suspects.list.count, sizeof(Suspect), originals_first);
    ARRAY_FOR_EACH (suspect, &suspects.list)
        if (suspect->content)
            keep_first_or_mark(files, suspect, &firsts);
    id_map_free(&firsts);
    array_free(&suspects.list);
}

void copies_mark(FoundFiles *files)
{
    mark_native(files);
    mark_equal(files);
}
