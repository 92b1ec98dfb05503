#include "import/native/long_rank.h"

#include "import/limits.h"
#include "import/native/file_stretch.h"
#include "import/native/native.h"
#include "import/native/rank_import.h"
#include "kernspan_units.h"

#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    LEAST_LONG_BYTES = 1 << 20,
    LEAST_LONG_RECORDS = 2000000,
    LEAST_RECORDS_TO_INDEX = 8000000, /* Indexing them takes a pass of its own. */
    RAW_RECORD_BYTES = 48,
    MOST_ENDED_HELPERS =
        64 /* A rank with more, as from many epochs' workers, loads each only for its own time. */
};

int64_t long_rank_asked_records(void)
{
    const char *setting = getenv("KERNSPAN_STRETCH_EVENTS");
    int64_t records;
    return setting && kspan_parse_limit(setting, &records) ? records : 0;
}

typedef struct {
    int64_t indexed, others;
} RecordCounts;

static bool count_records(const char *path, RecordCounts *counts)
{
    NativeFile file;
    Error ignored;
    if (!native_file_open(&file, path, &ignored))
        return false;
    bool good = native_file_list_pieces(&file, &ignored);
    ARRAY_FOR_EACH (segment, &file.segments)
        counts->indexed = value_add(counts->indexed, (int64_t)segment->head.record_count);
    ARRAY_FOR_EACH (piece, &file.pieces)
        if (piece_has_events(piece))
            counts->others += piece->is_block ? piece->record_count : piece->record_bytes / RAW_RECORD_BYTES;
    native_file_close(&file);
    return good;
}

bool source_is_long(const Source *source, bool is_partly_wanted)
{
    int64_t asked = long_rank_asked_records();
    if (!source->native || (source->file_bytes < LEAST_LONG_BYTES && !asked))
        return false;
    RecordCounts counts = {0};
    ARRAY_FOR_EACH (path, &source->paths)
        if (!count_records(*path, &counts))
            return false;
    int64_t all = value_add(counts.indexed, counts.others);
    if (asked)
        return all > asked;
    return counts.indexed > counts.others ? is_partly_wanted || all > LEAST_LONG_RECORDS
                                          : all > LEAST_RECORDS_TO_INDEX;
}

int64_t long_rank_offset_ns(const LongRank *rank, const IndexedFile *file)
{
    return (int64_t)rank_clock_offset_ns(&rank->files.items[0].file.header, &file->file.header);
}

/* Events from before this time have been overwritten, or are in the background. */
static uint64_t first_kept_ns(const IndexedFile *file)
{
    uint64_t first_ns = file->file.header.kept_from_ns;
    Records records = records_in(&file->definitions);
    for (const KspanHead *head; first_ns && (head = records_next(&records));) {
        const KspanSaved *saved = head->type == KSPAN_SAVED ? RECORD_AS(KspanSaved, head) : NULL;
        first_ns = saved && saved->to_ns && saved->from_ns < first_ns ? saved->from_ns : first_ns;
    }
    return first_ns;
}

static int64_t time_in(const LongRank *rank, const IndexedFile *file, uint64_t time_ns)
{
    int64_t offset_ns = long_rank_offset_ns(rank, file);
    return time_ns < (uint64_t)(TIME_LIMIT_NS - offset_ns) ? (int64_t)time_ns + offset_ns : TIME_LIMIT_NS - 1;
}

static void add_up_segments(LongRank *rank)
{
    rank->extent = (Range){TIME_LIMIT_NS, -TIME_LIMIT_NS};
    rank->records = rank->step_count = rank->step_cause = 0;
    ARRAY_FOR_EACH (file, &rank->files) {
        ARRAY_FOR_EACH (segment, &file->segments) {
            const PackedSegment *head = &segment->head;
            rank->records += head->record_count;
            if (head->first_event_ns <= head->last_event_ns)
                rank->extent =
                    (Range){value_min(rank->extent.start_ns, time_in(rank, file, head->first_event_ns)),
                            value_max(rank->extent.end_ns, time_in(rank, file, head->last_event_ns))};
            if (head->step_count == 0 || head->step_cause < rank->step_cause)
                continue;
            rank->step_count =
                (head->step_cause == rank->step_cause ? rank->step_count : 0) + head->step_count;
            rank->step_cause = head->step_cause;
        }
    }
    if (rank->extent.start_ns > rank->extent.end_ns)
        rank->extent = (Range){0, 0};
    int64_t kept_ns = time_in(rank, rank->files.items, first_kept_ns(rank->files.items));
    if (rank->files.items[0].file.header.kept_from_ns)
        rank->extent.start_ns = value_min(value_max(rank->extent.start_ns, kept_ns), rank->extent.end_ns);
}

bool long_rank_runs(const LongRank *rank)
{
    ARRAY_FOR_EACH (file, &rank->files)
        if (file->file.running)
            return true;
    return false;
}

void long_rank_unlock(LongRank *rank)
{
    if (rank->lock >= 0)
        close(rank->lock);
    rank->lock = -1;
}

/* The limits are for what is in memory at once. But a file without an index is first read from end to end,
 * and a limit that the user has lowered is meant for the whole. */
static bool check_limits(const NativeFile *file, const ImportOptions *options, Error *error)
{
    int64_t indexed = 0;
    ARRAY_FOR_EACH (segment, &file->segments)
        indexed += (int64_t)segment->head.record_count;
    if (indexed > options->limits.events && options->limits.events < import_default_options().limits.events)
        return limits_refuse(&options->limits, LIMIT_EVENTS, error);
    return native_check_limits(file, options, error);
}

static bool update_files(LongRank *rank, const ImportOptions *options, Error *error)
{
    ARRAY_FOR_EACH (indexed, &rank->files) {
        NativeFile *file = &indexed->file;
        if (!options && !file->running)
            continue;
        if (native_file_needs_lock(file) && rank->lock < 0)
            rank->lock = native_folder_lock(indexed->path, LOCK_SH);
        if (!native_file_refresh(file, error) || !native_file_list_pieces(file, error) ||
            (options && !check_limits(file, options, error)) || !indexed_file_update(indexed, error))
            return error_prefix(error, "%s", indexed->path);
    }
    add_up_segments(rank);
    return true;
}

bool long_rank_update(LongRank *rank, Error *error)
{
    return update_files(rank, NULL, error);
}

/* Without a launcher, the rank is that in the largest communicator, which not every stretch uses. */
static bool find_rank(LongRank *rank, const ImportOptions *options, Error *error)
{
    bool has_collectives = false;
    ARRAY_FOR_EACH (segment, &rank->files.items[0].segments)
        has_collectives |= segment->head.traits & PACKED_HAS_COLLECTIVES;
    const KspanFile *header = &rank->files.items[0].file.header;
    rank->rank = launcher_rank(header) >= 0 ? header->rank : UNKNOWN;
    if (rank->rank != UNKNOWN || !has_collectives)
        return true;
    Range after_end = {rank->extent.end_ns + 1, rank->extent.end_ns + 1};
    Trace *trace = long_rank_import(rank, after_end, (TraceStretch){.cut = after_end}, options, error);
    if (trace) {
        rank->rank = trace->rank;
        rank->world_size = trace->world_size;
    }
    trace_free(trace);
    return trace != NULL;
}

static void allow_many_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

bool long_rank_open(LongRank *rank, const Source *source, const ImportOptions *options, Error *error)
{
    *rank = (LongRank){.lock = -1};
    if (source->paths.count > MOST_ENDED_HELPERS)
        allow_many_descriptors();
    ARRAY_FOR_EACH (path, &source->paths) {
        NativeFile file;
        if (!native_file_open(&file, *path, error))
            return error_prefix(error, "%s", *path);
        *array_push(&rank->files) = indexed_file_new(file, *path);
    }
    return update_files(rank, options, error) && find_rank(rank, options, error);
}

void long_rank_free(LongRank *rank)
{
    long_rank_unlock(rank);
    ARRAY_FOR_EACH (file, &rank->files)
        indexed_file_free(file);
    array_free(&rank->files);
}

static uint64_t file_time_ns(int64_t time_ns, int64_t offset_ns)
{
    return time_ns >= TIME_LIMIT_NS ? NO_END_NS - 1
           : time_ns > offset_ns    ? (uint64_t)(time_ns - offset_ns)
                                    : 0;
}

void long_rank_forget_before(LongRank *rank, int64_t time_ns)
{
    ARRAY_FOR_EACH (file, &rank->files)
        indexed_file_forget_before(file, file_time_ns(time_ns, long_rank_offset_ns(rank, file)));
}

static bool add_file(RankImport *import, const LongRank *rank, const IndexedFile *file, Range loaded,
                     const ImportOptions *options, Error *error)
{
    int64_t offset_ns = long_rank_offset_ns(rank, file);
    uint64_t from_ns = file_time_ns(loaded.start_ns, offset_ns),
             until_ns = file_time_ns(loaded.end_ns, offset_ns);
    const KspanFile *header = &file->file.header;
    if (import->processes > 0 && rank->files.count > MOST_ENDED_HELPERS &&
        !(header->flags & KSPAN_FILE_USED_DEVICE) &&
        (header->start_ns > until_ns || header->alive_ns + UINT64_C(1000000000) < from_ns)) {
        import->processes++;
        return true;
    }
    FileStretch stretch;
    WholeFile whole = {.has_symbols = true, .step_cause = rank->step_cause};
    bool good = file_stretch_collect(&stretch, file, from_ns, until_ns, error) &&
                rank_import_add(import, &stretch.file, whole, options, error);
    file_stretch_free(&stretch);
    return good || error_prefix(error, "%s", file->path);
}

Trace *long_rank_import(const LongRank *rank, Range loaded, TraceStretch stretch,
                        const ImportOptions *options, Error *error)
{
    RankImport import = {.trace = trace_new()};
    stretch.is_part = true;
    stretch.extent = rank->extent;
    stretch.loaded_from_ns = loaded.start_ns;
    import.trace->stretch = stretch;
    ImportOptions silent = {.limits = options->limits};
    bool good = true;
    ARRAY_FOR_EACH (file, &rank->files)
        good = good && add_file(&import, rank, file, loaded, &silent, error);
    return rank_import_finish(&import, good);
}
