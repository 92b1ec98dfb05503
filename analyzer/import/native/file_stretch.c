#include "import/native/file_stretch.h"

#include "base/id_map.h"
#include "import/native/record_times.h"
#include "kernspan_python.h"

/* Correlation ids come round again after hours at the earliest. A launch's work is looked for this long after
 * it. */
#define MOST_QUEUED_NS UINT64_C(3600000000000)

typedef struct {
    FileStretch *stretch;
    const IndexedFile *indexed;
    uint64_t from_ns, until_ns;
    Earlier *earlier;
    PackedSpan calls; /* the correlation ids of the calls that start in the interval */
    PieceBuffer buffer;
    Error *error;
} Collector;

static void add_records(Collector *collector, FilePiece like, Bytes records)
{
    *array_push(&collector->stretch->memory) = records;
    FilePiece piece = piece_in_memory(like.kind, like.thread, like.sequence, records.items, records.count);
    piece.offset = like.offset;
    if (records.count > 0)
        *array_push(&collector->stretch->file.pieces) = piece;
}

typedef enum {
    SIDE_BEFORE,
    SIDE_INSIDE,
    SIDE_AFTER
} RecordSide;

/* A record without a time belongs to the one before it. Stops are few, and any of them may end a range in the
 * interval. */
static RecordSide side_of(const Collector *collector, const KspanHead *head, RecordSide previous)
{
    RecordTime time;
    if (head->type == KSPAN_WINDOW)
        return SIDE_AFTER;
    if (!record_time(head, &time))
        return previous;
    if (time.start_ns < collector->from_ns)
        return SIDE_BEFORE;
    return time.start_ns <= collector->until_ns || head->type == KSPAN_RANGE_STOP ? SIDE_INSIDE : SIDE_AFTER;
}

static Bytes split_host(Collector *collector, const FilePiece *piece, Records records)
{
    Bytes inside = {0};
    RecordSide side = piece->span.first_ns < collector->from_ns ? SIDE_BEFORE : SIDE_INSIDE;
    earlier_begin_thread(collector->earlier, piece->thread);
    const KspanHead *caller = NULL;
    for (const KspanHead *head; (head = records_next(&records));
         caller = head->type == KSPAN_CALLER ? head : NULL) {
        if (head->type == KSPAN_CALLER || (side = side_of(collector, head, side)) == SIDE_AFTER)
            continue;
        if (side == SIDE_BEFORE && caller)
            earlier_add(collector->earlier, caller);
        if (side == SIDE_BEFORE) {
            earlier_add(collector->earlier, head);
            continue;
        }
        const KspanHead *first = caller ?: head;
        bytes_append(&inside, first, records.at - (const uint8_t *)first);
        span_add_correlation(&collector->calls, record_correlation(head));
    }
    return inside;
}

static bool is_launched_inside(const Collector *collector, uint32_t first, uint32_t last)
{
    const PackedSpan *calls = &collector->calls;
    return first && calls->first_correlation && !correlation_precedes(last, calls->first_correlation) &&
           !correlation_precedes(calls->last_correlation, first);
}

static bool is_launched_earlier(const Collector *collector, uint32_t id)
{
    uint32_t first = collector->calls.first_correlation;
    return id && collector->from_ns > 0 && (!first || correlation_precedes(id, first));
}

static bool overlaps(const Collector *collector, uint64_t first_ns, uint64_t last_ns)
{
    return first_ns <= collector->until_ns && last_ns >= collector->from_ns;
}

/* Work that has no times, or whose clock is behind, is found by its id alone. */
static bool has_needed_work(const Collector *collector, const PackedSpan *span)
{
    bool is_near =
        span->first_ns > span->last_ns ||
        ((span->first_ns < collector->until_ns || span->first_ns - collector->until_ns < MOST_QUEUED_NS) &&
         span->last_ns + MOST_QUEUED_NS > collector->from_ns);
    return overlaps(collector, span->first_ns, span->last_ns) ||
           (is_near && is_launched_inside(collector, span->first_correlation, span->last_correlation));
}

static Bytes filter_device(const Collector *collector, Records records)
{
    Bytes inside = {0};
    for (const KspanHead *head; (head = records_next(&records));) {
        RecordTime time;
        uint32_t id = record_correlation(head);
        if (!is_launched_inside(collector, id, id) &&
            !(record_time(head, &time) && overlaps(collector, time.start_ns, time.end_ns)))
            continue;
        bytes_append(&inside, head, record_bytes(head));
        if (is_launched_earlier(collector, id))
            ((KspanHead *)(inside.items + inside.count - record_bytes(head)))->flags |= KSPAN_CARRIED;
    }
    return inside;
}

static bool lies_inside(const Collector *collector, const FilePiece *piece)
{
    const PackedSpan *span = &piece->span;
    return span->first_ns >= collector->from_ns && span->last_ns <= collector->until_ns &&
           span->first_ns <= span->last_ns &&
           (piece->kind == KSPAN_CHUNK_HOST || !is_launched_earlier(collector, span->first_correlation));
}

/* A piece that cannot be used is left to the importer, which counts what it loses. */
static bool add_piece(Collector *collector, FilePiece piece)
{
    bool is_host = piece.kind == KSPAN_CHUNK_HOST;
    Records records;
    bool is_whole = lies_inside(collector, &piece);
    PieceResult result = is_whole ? PIECE_READ
                                  : native_file_read(&collector->indexed->file, &piece, &collector->buffer,
                                                     &records, collector->error);
    if (!is_whole && result == PIECE_READ) {
        add_records(collector, piece,
                    is_host ? split_host(collector, &piece, records) : filter_device(collector, records));
    } else if (piece.span.last_ns >= collector->from_ns) {
        piece.skip_before_ns = is_host ? collector->from_ns : 0;
        *array_push(&collector->stretch->file.pieces) = piece;
        if (is_host)
            span_include(&collector->calls, &piece.span);
    }
    return result != PIECE_FAILED;
}

static bool is_needed(const Collector *collector, uint16_t kind, const PackedSpan *span)
{
    return kind == KSPAN_CHUNK_HOST ? span->first_ns <= collector->until_ns
                                    : has_needed_work(collector, span);
}

static bool add_segments(Collector *collector, uint16_t kind, size_t first)
{
    const IndexedFile *indexed = collector->indexed;
    FilePieces pieces = {0};
    bool good = true;
    for (const FileSegment *segment = indexed->segments.items + first;
         good && segment < indexed->segments.items + indexed->segments.count; segment++) {
        if (!is_needed(collector, kind,
                       kind == KSPAN_CHUNK_HOST ? &segment->head.host : &segment->head.device))
            continue;
        pieces.count = 0;
        good = native_file_list_blocks(&indexed->file, segment, &pieces, collector->error);
        ARRAY_FOR_EACH (piece, &pieces)
            if (good && piece->kind == kind && is_needed(collector, kind, &piece->span))
                good = add_piece(collector, *piece);
    }
    array_free(&pieces);
    return good;
}

/* Each thread's earlier records come just before its others. */
static void add_earlier(Collector *collector)
{
    Bytes *all = array_push(&collector->stretch->memory);
    *all = (Bytes){0};
    earlier_write(collector->earlier, all);
    Records records = records_in(all);
    FilePieces *pieces = &collector->stretch->file.pieces;
    for (const KspanHead *head; (head = records_next(&records));) {
        if (head->type == PACKED_THREAD)
            *array_push(pieces) =
                piece_in_memory(KSPAN_CHUNK_HOST, ((const PackedThread *)head)->thread, 0, records.at, 0);
        else
            pieces->items[pieces->count - 1].record_bytes += record_bytes(head);
    }
}

static void add_shared(FileStretch *stretch, uint16_t kind, int32_t thread, const Bytes *records)
{
    if (records->count > 0)
        *array_push(&stretch->file.pieces) =
            piece_in_memory(kind, thread, UINT64_MAX, records->items, records->count);
}

bool file_stretch_collect(FileStretch *stretch, const IndexedFile *indexed, uint64_t from_ns,
                          uint64_t until_ns, Error *error)
{
    *stretch = (FileStretch){.file = indexed->file};
    stretch->file.pieces = (FilePieces){0};
    Collector collector = {stretch,    indexed,       from_ns, until_ns, earlier_new(from_ns),
                           EMPTY_SPAN, .error = error};
    size_t first =
        segments_load_checkpoint(&indexed->file, &indexed->segments, from_ns, collector.earlier, error);
    bool good = first != NONE && add_segments(&collector, KSPAN_CHUNK_HOST, first) &&
                add_segments(&collector, KSPAN_CHUNK_DEVICE, 0);
    add_earlier(&collector);
    add_shared(stretch, KSPAN_CHUNK_DEFINITIONS, 0, &indexed->definitions);
    add_shared(stretch, KSPAN_CHUNK_HOST, indexed->file.header.pid, &indexed->windows);
    pieces_sort_for_reading(&stretch->file.pieces);
    earlier_free(collector.earlier);
    piece_buffer_free(&collector.buffer);
    return good;
}

void file_stretch_free(FileStretch *stretch)
{
    ARRAY_FOR_EACH (records, &stretch->memory)
        array_free(records);
    array_free(&stretch->memory);
    array_free(&stretch->file.pieces);
}
