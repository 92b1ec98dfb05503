#include "live/followed_ranks.h"

#include "base/text.h"
#include "import/native/indexed_steps.h"
#include "pipeline/models.h"

#include <stdlib.h>

#define DELAY_NS INT64_C(1000000000) /* The recorder collects finished device work within this time. */
#define MOST_WORK_DELAY_NS (60 * DELAY_NS)

static bool uses_device(const char *path)
{
    NativeFile file;
    Error unused;
    if (!native_file_open(&file, path, &unused))
        return false;
    bool used = file.header.flags & KSPAN_FILE_USED_DEVICE;
    native_file_close(&file);
    return used;
}

static bool has_path(const Source *source, const char *path)
{
    ARRAY_FOR_EACH (known, &source->paths)
        if (text_equal(*known, path))
            return true;
    return false;
}

static void free_paths(Source *source)
{
    ARRAY_FOR_EACH (path, &source->paths)
        free(*path);
    array_free(&source->paths);
}

static void close_rank(FollowedRank *followed)
{
    long_rank_free(&followed->rank);
    free_paths(&followed->source);
}

static FollowedRank *find_or_add(FollowedRanks *ranks, const Source *source)
{
    ARRAY_FOR_EACH (followed, ranks)
        if (!followed->is_listed && has_path(source, followed->source.paths.items[0]))
            return followed;
    FollowedRank *added = array_push(ranks);
    *added = (FollowedRank){.rank.lock = -1,
                            .source.native = true,
                            .cursor_ns = UNKNOWN,
                            .shown_ns = UNKNOWN,
                            .last_step_ns = UNKNOWN,
                            .last_step_end_ns = UNKNOWN};
    return added;
}

/* A rank is opened again only if it has a new main process, or a new one that uses a device. */
static bool update_rank(FollowedRank *followed, const Source *source, const ImportOptions *options,
                        Error *error)
{
    Source chosen = {.native = true};
    bool has_changed = followed->source.paths.count == 0 ||
                       !text_equal(followed->source.paths.items[0], source->paths.items[0]);
    ARRAY_FOR_EACH (path, &source->paths) {
        bool is_known = has_path(&followed->source, *path);
        if (path != source->paths.items && !is_known && !uses_device(*path))
            continue;
        *array_push(&chosen.paths) = memory_format("%s", *path);
        has_changed |= !is_known;
    }
    followed->is_listed = true;
    if (!has_changed) {
        free_paths(&chosen);
        return long_rank_update(&followed->rank, error);
    }
    close_rank(followed);
    followed->source = chosen;
    bool opened = long_rank_open(&followed->rank, &chosen, options, error);
    followed->rank.is_followed = true;
    return opened;
}

static bool update_sources(FollowedRanks *ranks, const SourceList *sources, const ImportOptions *options,
                           Error *error)
{
    Positions positions = {0};
    ARRAY_FOR_EACH (source, sources) {
        if (!source->native && !source->optional)
            return error_set(error,
                             "%s: only a trace that kernspan records can be watched; try 'kernspan report'",
                             source->paths.items[0]);
        if (!source->native)
            continue;
        FollowedRank *followed = find_or_add(ranks, source);
        if (!update_rank(followed, source, options, error))
            return false;
        followed->number =
            positions_add(&positions, followed->rank.rank != UNKNOWN ? followed->rank.rank : source->rank);
    }
    return true;
}

bool followed_ranks_update(FollowedRanks *ranks, const char *path, const ImportOptions *options, Error *error)
{
    ARRAY_FOR_EACH (followed, ranks)
        followed->is_listed = false;
    SourceList sources = {0};
    bool good = import_find_sources((char *[]){(char *)path}, 1, &sources, error) &&
                update_sources(ranks, &sources, options, error);
    import_free_sources(&sources);
    size_t kept = 0;
    ARRAY_FOR_EACH (followed, ranks)
        if (followed->is_listed || !good)
            ranks->items[kept++] = *followed;
        else
            close_rank(followed);
    ranks->count = kept;
    return good;
}

void followed_ranks_unlock(FollowedRanks *ranks)
{
    ARRAY_FOR_EACH (followed, ranks)
        long_rank_unlock(&followed->rank);
}

void followed_ranks_free(FollowedRanks *ranks)
{
    ARRAY_FOR_EACH (followed, ranks)
        close_rank(followed);
    array_free(ranks);
}

/* CUPTI holds back a buffer while any of its work is unfinished. So the work of a GPU that is never idle
 * comes only as the buffers fill. Returns the end of what has come, or NO_END_NS if none is awaited. */
static uint64_t work_delivered_ns(const IndexedFile *file)
{
    uint64_t end_ns = 0;
    ARRAY_FOR_EACH (segment, &file->segments)
        end_ns = segment->head.device.last_ns > end_ns ? segment->head.device.last_ns : end_ns;
    return file->file.header.timings && file->indexer.last_launch_ns > end_ns ? end_ns : NO_END_NS;
}

SettledTimes followed_rank_settled(const FollowedRank *followed)
{
    const LongRank *rank = &followed->rank;
    int64_t end_ns = long_rank_runs(&followed->rank) ? TIME_LIMIT_NS : rank->extent.end_ns + 1;
    SettledTimes settled = {end_ns, end_ns};
    ARRAY_FOR_EACH (file, &rank->files) {
        if (!file->file.running)
            continue;
        int64_t offset_ns = long_rank_offset_ns(rank, file);
        int64_t host_ns = index_time_ns(file->file.header.alive_ns, offset_ns) - DELAY_NS;
        int64_t work_ns =
            value_max(index_time_ns(work_delivered_ns(file), offset_ns), host_ns - MOST_WORK_DELAY_NS);
        settled = (SettledTimes){value_min(settled.host_ns, host_ns),
                                 value_min(settled.all_ns, value_min(host_ns, work_ns))};
    }
    return settled;
}
