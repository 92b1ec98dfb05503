#include "import/native/indexed_file.h"

#include "base/text.h"
#include "import/native/record_times.h"
#include "import/native/stacks.h"

#include <stdlib.h>

IndexedFile indexed_file_new(NativeFile file, const char *path)
{
    return (IndexedFile){.file = file,
                         .path = memory_format("%s", path),
                         .indexer = indexer_new(&file.header, earlier_new(NO_END_NS)),
                         .stacks = memory_zeroed(1, sizeof(RecordedStacks))};
}

static void drop_segments_from(IndexedFile *indexed, size_t first_segment, size_t first_block)
{
    while (indexed->segments.count > first_segment)
        array_free(&indexed->segments.items[indexed->segments.count - 1].pieces), indexed->segments.count--;
    while (indexed->blocks.count > first_block)
        free(indexed->blocks.items[--indexed->blocks.count]);
}

void indexed_file_free(IndexedFile *indexed)
{
    drop_segments_from(indexed, 0, 0);
    array_free(&indexed->segments);
    array_free(&indexed->blocks);
    array_free(&indexed->definitions);
    array_free(&indexed->windows);
    array_free(&indexed->symbols);
    id_map_free(&indexed->capture_releases);
    indexer_free(&indexed->indexer);
    stacks_free(indexed->stacks);
    free(indexed->stacks);
    free(indexed->path);
    native_file_close(&indexed->file);
}

/* Appends the whole records of a piece, and counts them. Returns false if reading fails. */
static bool append_piece(const NativeFile *file, const FilePiece *piece, PieceBuffer *buffer, Bytes *bytes,
                         size_t *count, Error *error)
{
    Records records;
    PieceResult result = native_file_read(file, piece, buffer, &records, error);
    const uint8_t *first = records.at;
    while (records_next(&records))
        ++*count;
    bytes_append(bytes, first, records.at - first);
    return result != PIECE_FAILED;
}

bool segment_read(const NativeFile *file, const FileSegment *segment, uint16_t kind, Bytes *records,
                  Error *error)
{
    FilePieces pieces = {0};
    PieceBuffer buffer = {0};
    bool good = native_file_list_blocks(file, segment, &pieces, error);
    ARRAY_FOR_EACH (piece, &pieces)
        good =
            good && (piece->kind != kind || append_piece(file, piece, &buffer, records, &(size_t){0}, error));
    piece_buffer_free(&buffer);
    array_free(&pieces);
    return good;
}

size_t segments_load_checkpoint(const NativeFile *file, const FileSegments *segments, uint64_t time_ns,
                                Earlier *earlier, Error *error)
{
    size_t after = 0;
    for (size_t i = 0; i < segments->count && segments->items[i].head.host.last_ns < time_ns; i++)
        after = segments->items[i].head.traits & PACKED_HAS_CHECKPOINT ? i + 1 : after;
    Bytes records = {0};
    bool good =
        after == 0 || segment_read(file, &segments->items[after - 1], PACKED_CHECKPOINT, &records, error);
    earlier_add_all(earlier, 0, records_in(&records));
    array_free(&records);
    return good ? after : NONE;
}

/* Each stretch would otherwise open the binaries again. */
static void add_symbols(IndexedFile *indexed)
{
    size_t known_sites = indexed->stacks->sites.count, seen = 0;
    Records records = records_in(&indexed->definitions);
    for (const KspanHead *head; (head = records_next(&records));)
        if ((head->type == KSPAN_OBJECT || head->type == KSPAN_STACK) && seen++ >= indexed->stack_definitions)
            stacks_define(indexed->stacks, head);
    indexed->stack_definitions = seen;
    for (size_t site = known_sites; site < indexed->stacks->sites.count; site++)
        stacks_store_site(indexed->stacks, site, &indexed->symbols);
    bytes_append(&indexed->definitions, indexed->symbols.items, indexed->symbols.count);
}

static bool read_definitions(IndexedFile *indexed, Error *error)
{
    const NativeFile *file = &indexed->file;
    PieceBuffer buffer = {0};
    bool good = true;
    indexed->definitions.count = indexed->definition_count = 0;
    ARRAY_FOR_EACH (piece, &file->pieces)
        good = good &&
               (!piece_has_definitions(piece) ||
                append_piece(file, piece, &buffer, &indexed->definitions, &indexed->definition_count, error));
    piece_buffer_free(&buffer);
    if (!file->packed)
        add_symbols(indexed);
    else if (file->segments.count > 0)
        good = good && segment_read(file, &file->segments.items[file->segments.count - 1], PACKED_SYMBOLS,
                                    &indexed->definitions, error);
    return good;
}

static FilePiece keep_in_memory(IndexedFile *indexed, FilePiece like, const uint8_t *records, size_t bytes)
{
    uint8_t *copy = *array_push(&indexed->blocks) = memcpy(memory_new(bytes, 1), records, bytes);
    return piece_in_memory(like.kind, like.thread, like.sequence, copy, bytes);
}

static void end_segment(IndexedFile *indexed, Indexer *indexer, FilePieces *pieces)
{
    SegmentIndex index = indexer_end_segment(indexer);
    for (int i = 0; i < SEGMENT_EXTRAS; i++)
        if (index.extras[i].count > 0)
            *array_push(pieces) = keep_in_memory(indexed, (FilePiece){.kind = PACKED_STEPS + i},
                                                 index.extras[i].items, index.extras[i].count);
    *array_push(&indexed->segments) = (FileSegment){index.head, .pieces = *pieces};
    *pieces = (FilePieces){0};
    segment_index_free(&index);
}

static bool add_segments(IndexedFile *indexed, Indexer *indexer, const FilePieces *pieces, Error *error)
{
    PieceBuffer buffer = {0};
    FilePieces own = {0};
    bool good = true;
    for (size_t i = 0; good && i < pieces->count; i++) {
        FilePiece piece = pieces->items[i];
        Records records;
        PieceResult result = native_file_read(&indexed->file, &piece, &buffer, &records, error);
        good = result != PIECE_FAILED;
        piece.span = indexer_add(indexer, piece.kind, piece.thread, records);
        if (indexer->saw_capture && indexer->is_ring)
            *id_map_at(&indexed->capture_releases, piece.release, 0) = 0;
        /* Some stretch must meet a damaged piece, to count it. */
        if (result == PIECE_DAMAGED) {
            span_add_time(&piece.span, indexer->segment.head.last_event_ns,
                          indexer->segment.head.last_event_ns);
            span_include(piece.kind == KSPAN_CHUNK_HOST ? &indexer->segment.head.host
                                                        : &indexer->segment.head.device,
                         &piece.span);
        }
        *array_push(&own) = piece;
        if (indexer->record_bytes >= SEGMENT_RECORD_BYTES || i + 1 == pieces->count)
            end_segment(indexed, indexer, &own);
    }
    array_free(&own);
    piece_buffer_free(&buffer);
    return good;
}

/* Gives each run of one thread's records a piece, whose span says only when the thread has got how far. */
static void split_by_thread(IndexedFile *indexed, FilePiece piece, Records records, FilePieces *runs)
{
    FilePiece *previous = runs->count ? &runs->items[runs->count - 1] : NULL;
    uint64_t reached_ns = previous && previous->kind == piece.kind && previous->thread == piece.thread
                              ? previous->span.last_ns
                              : 0;
    const uint8_t *block = records.at, *first = block;
    for (bool goes_on = true; goes_on;) {
        const KspanHead *head = records_next(&records);
        RecordTime time;
        goes_on = head != NULL;
        if (head && head->type != PACKED_THREAD) {
            reached_ns = record_time(head, &time) && time.start_ns > reached_ns ? time.start_ns : reached_ns;
            continue;
        }
        FilePiece *run = array_push(runs);
        *run = !head && first == block ? piece
                                       : keep_in_memory(indexed, piece, first,
                                                        (head ? (const uint8_t *)head : records.at) - first);
        run->span.last_ns = reached_ns;
        piece.thread = head ? ((const PackedThread *)head)->thread : 0;
        first = records.at;
        reached_ns = 0;
    }
}

static int in_order_of_time(const void *left, const void *right)
{
    const FilePiece *a = left, *b = right;
    if (a->span.last_ns != b->span.last_ns)
        return a->span.last_ns < b->span.last_ns ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

/* A file that is packed in blocks has all of one thread before the next. */
static bool order_blocks(IndexedFile *indexed, FilePieces *pieces, Error *error)
{
    FilePieces runs = {0};
    PieceBuffer buffer = {0};
    bool good = true;
    ARRAY_FOR_EACH (piece, pieces) {
        Records records;
        good = good && native_file_read(&indexed->file, piece, &buffer, &records, error) != PIECE_FAILED;
        if (good)
            split_by_thread(indexed, *piece, records, &runs);
    }
    piece_buffer_free(&buffer);
    array_free(pieces);
    *pieces = runs;
    return good;
}

static bool is_forgotten(const IndexedFile *indexed, const FilePiece *piece)
{
    return piece->release && piece->release <= indexed->forgotten_release &&
           id_map_get(&indexed->capture_releases, piece->release, 0) == NONE;
}

void indexed_file_forget_before(IndexedFile *indexed, uint64_t time_ns)
{
    if (!indexed->file.header.keep_last_bytes || time_ns <= indexed->forgotten_until_ns)
        return;
    uint32_t last = indexed->forgotten_release, first_wanted = UINT32_MAX;
    ARRAY_FOR_EACH (segment, &indexed->segments)
        ARRAY_FOR_EACH (piece, &segment->pieces) {
            last = piece->release > last ? piece->release : last;
            if (piece->release && piece->release < first_wanted && piece->span.last_ns >= time_ns)
                first_wanted = piece->release;
        }
    indexed->forgotten_release = last < first_wanted ? last : first_wanted - 1;
    indexed->forgotten_until_ns = time_ns;
}

static bool index_pieces(IndexedFile *indexed, bool settled, Indexer *indexer, Error *error)
{
    const NativeFile *file = &indexed->file;
    bool are_reused = file->header.keep_last_bytes || file->segments.count > 0;
    FilePieces pieces = {0};
    uint32_t last_release = indexed->settled_release;
    ARRAY_FOR_EACH (piece, &file->pieces) {
        bool is_settled = !file->running || (!are_reused && piece->release);
        if (!piece_has_events(piece) || is_settled != settled || is_forgotten(indexed, piece) ||
            (piece->release && piece->release <= indexed->settled_release))
            continue;
        *array_push(&pieces) = *piece;
        last_release = settled && piece->release > last_release ? piece->release : last_release;
    }
    indexed->settled_release = last_release;
    bool good = file->has_chunks || order_blocks(indexed, &pieces, error);
    if (pieces.count)
        qsort(pieces.items, pieces.count, sizeof(FilePiece), in_order_of_time);
    good = good && add_segments(indexed, indexer, &pieces, error);
    array_free(&pieces);
    return good;
}

/* After `record` was killed, the pieces that follow the stored segments may be many. */
static bool continue_stored_segments(IndexedFile *indexed, Error *error)
{
    earlier_free(indexed->indexer.earlier);
    indexed->indexer.earlier = segments_replay(&indexed->file, &indexed->segments, error);
    return indexed->indexer.earlier != NULL;
}

Earlier *segments_replay(const NativeFile *file, const FileSegments *segments, Error *error)
{
    Earlier *earlier = earlier_new(NO_END_NS);
    size_t first = segments_load_checkpoint(file, segments, NO_END_NS, earlier, error);
    bool good = first != NONE;
    FilePieces pieces = {0};
    PieceBuffer buffer = {0};
    for (size_t i = first; good && i < segments->count; i++)
        good = native_file_list_blocks(file, &segments->items[i], &pieces, error);
    for (size_t i = 0; good && i < pieces.count; i++) {
        Records records = {0};
        good = pieces.items[i].kind != KSPAN_CHUNK_HOST ||
               native_file_read(file, &pieces.items[i], &buffer, &records, error) != PIECE_FAILED;
        earlier_add_all(earlier, pieces.items[i].thread, records);
    }
    piece_buffer_free(&buffer);
    array_free(&pieces);
    if (!good)
        earlier_free(earlier);
    return good ? earlier : NULL;
}

/* Once `record` has packed the pieces that were indexed in memory, their space may be reused. */
static void take_stored_segments(IndexedFile *indexed)
{
    const NativeFile *file = &indexed->file;
    bool starts_again =
        indexed->settled_count > indexed->stored_count && file->segments.count > indexed->stored_count;
    if (starts_again || (!file->running && file->header.keep_last_bytes))
        indexed->settled_count = indexed->stored_count = indexed->settled_blocks = indexed->settled_release =
            0;
    drop_segments_from(indexed, indexed->settled_count, indexed->settled_blocks);
    for (; indexed->stored_count < file->segments.count; indexed->stored_count++)
        *array_push(&indexed->segments) = file->segments.items[indexed->stored_count];
}

static bool read_windows(IndexedFile *indexed, Error *error)
{
    bool good = true;
    indexed->windows.count = 0;
    ARRAY_FOR_EACH (segment, &indexed->segments)
        if (good && segment->head.traits & PACKED_HAS_WINDOWS)
            good = segment_read(&indexed->file, segment, PACKED_WINDOWS, &indexed->windows, error);
    return good;
}

bool indexed_file_update(IndexedFile *indexed, Error *error)
{
    const NativeFile *file = &indexed->file;
    if (indexed->forgotten_release && indexed->forgotten_until_ns > file->header.kept_from_ns)
        indexed->file.header.kept_from_ns = indexed->forgotten_until_ns;
    take_stored_segments(indexed);
    bool has_raw_rest = !file->running && !file->packed && file->segments.count > 0;
    if (!read_definitions(indexed, error) || (has_raw_rest && !continue_stored_segments(indexed, error)) ||
        !index_pieces(indexed, true, &indexed->indexer, error))
        return false;
    indexed->settled_count = indexed->segments.count;
    indexed->settled_blocks = indexed->blocks.count;
    Indexer of_rest = indexer_new(&file->header, NULL);
    bool good = index_pieces(indexed, false, &of_rest, error) && read_windows(indexed, error);
    if (of_rest.last_launch_ns > indexed->indexer.last_launch_ns)
        indexed->indexer.last_launch_ns = of_rest.last_launch_ns;
    indexer_free(&of_rest);
    return good;
}
