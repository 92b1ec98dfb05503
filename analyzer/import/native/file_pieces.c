/* Lists the pieces and segments of a file.
 *
 * A process may be writing it meanwhile, and `record` may be packing it. So the header is read first, and
 * chunks that were begun after that are left out. A raw chunk is also left out if a segment has its records.
 */
#include "import/native/columns.h"
#include "import/native/file.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

enum {
    MOST_CHUNK_BYTES = 256 << 20
};

static uint64_t next_page(uint64_t offset)
{
    return (offset + KSPAN_PAGE - 1) / KSPAN_PAGE * KSPAN_PAGE;
}

static bool chunk_is_valid(const KspanChunk *chunk)
{
    return chunk->bytes % KSPAN_PAGE == 0 && chunk->bytes <= MOST_CHUNK_BYTES &&
           chunk->header_bytes >= KSPAN_LEAST_CHUNK_HEADER_BYTES &&
           chunk->header_bytes % sizeof(uint64_t) == 0 && chunk->header_bytes <= chunk->bytes;
}

/* The start of a chunk. Only a segment has the second part. */
typedef struct {
    KspanChunk chunk;
    PackedSegment segment;
} ChunkStart;

/* Returns false if it cannot be judged yet, because one before it is still being written. */
static bool add_segment(NativeFile *file, uint64_t offset, const ChunkStart *start)
{
    const PackedSegment *head = &start->segment;
    if (head->traits & PACKED_IS_CLOSING && !file->packed)
        return true;
    if (head->number > file->segments.count + 1 && file->running)
        return false;
    bool fits = sizeof *start + (uint64_t)head->entry_count * sizeof(PackedEntry) <= start->chunk.bytes;
    file->truncated |=
        !fits ||
        head->number !=
            1 + (file->segments.count ? file->segments.items[file->segments.count - 1].head.number : 0);
    FileSegment segment = {*head, offset, .bytes = start->chunk.bytes};
    /* A damaged count would have the file cut into millions of stretches. */
    if (head->record_count > (uint64_t)head->entry_count * (PACKED_MOST_BLOCK_BYTES / sizeof(uint64_t)) ||
        head->record_count > INT32_MAX)
        segment.head.record_count = head->entry_count;
    if (fits)
        *array_push(&file->segments) = segment;
    return true;
}

static void add_chunk(NativeFile *file, uint64_t offset, const KspanChunk *chunk)
{
    uint32_t present =
        file->running || chunk->bytes < file->bytes - offset ? chunk->bytes : file->bytes - offset;
    bool counts_chunks = file->running && file->header.optional_features & KSPAN_FEATURE_RELEASES;
    bool is_reused = file->header.keep_last_bytes || file->header.reusable_releases;
    bool may_change = file->running && (is_reused || !chunk->release);
    bool is_later = counts_chunks && chunk->sequence > file->header.last_sequence;
    if (may_change || is_later)
        *array_push(&file->changing) = offset;
    if (present > chunk->header_bytes && !is_later)
        *array_push(may_change ? &file->pieces : &file->settled) =
            (FilePiece){.offset = offset + chunk->header_bytes,
                        .sequence = chunk->sequence,
                        .stored_bytes = present - chunk->header_bytes,
                        .record_bytes = present - chunk->header_bytes,
                        .release = chunk->release,
                        .thread = chunk->kind == KSPAN_CHUNK_HOST ? chunk->thread : 0,
                        .kind = chunk->kind};
}

/* Lists the chunk at *offset, if there is one, and moves past it. */
static bool list_chunk(NativeFile *file, uint64_t *offset, Error *error)
{
    ChunkStart start;
    const KspanChunk *chunk = &start.chunk;
    if (!native_file_read_at(file, *offset, &start, sizeof start, error))
        return false;
    if (chunk->magic != KSPAN_CHUNK_MAGIC || !chunk_is_valid(chunk)) {
        file->truncated |= chunk->magic == KSPAN_CHUNK_MAGIC && !file->running;
        if (file->running)
            *array_push(&file->changing) = *offset;
        /* Skip a whole hole of a sparse file at once. */
        off_t data = file->running ? -1 : lseek(file->descriptor, (off_t)*offset + KSPAN_PAGE, SEEK_DATA);
        *offset = data >= 0                          ? (uint64_t)data / KSPAN_PAGE * KSPAN_PAGE
                  : !file->running && errno == ENXIO ? file->bytes
                                                     : *offset + KSPAN_PAGE;
        return true;
    }
    file->truncated |= chunk->bytes > file->bytes - *offset && !file->running;
    if (chunk->kind != PACKED_SEGMENT)
        add_chunk(file, *offset, chunk);
    else if (!add_segment(file, *offset, &start))
        *array_push(&file->changing) = *offset;
    *offset += chunk->bytes;
    return true;
}

/* In a ring, the chunks' borders move, so it is listed from its start each time. So is a file whose chunks
 * have begun to be reused. */
static void forget_what_may_have_moved(NativeFile *file)
{
    bool has_raw_events = false;
    ARRAY_FOR_EACH (piece, &file->settled)
        has_raw_events |= piece_has_events(piece);
    if (file->listed_bytes == 0 || file->header.keep_last_bytes ||
        (has_raw_events && file->header.reusable_releases)) {
        file->listed_bytes = next_page(file->first_piece_offset);
        file->changing.count = file->settled.count = file->segments.count = 0;
    }
}

static void drop_packed_chunks(NativeFile *file)
{
    uint32_t packed =
        file->segments.count ? file->segments.items[file->segments.count - 1].head.last_release : 0;
    size_t kept = 0;
    ARRAY_FOR_EACH (piece, &file->pieces)
        if (!piece_has_events(piece) || !(file->packed || (piece->release && piece->release <= packed)))
            file->pieces.items[kept++] = *piece;
    file->pieces.count = kept;
}

static bool list_chunks(NativeFile *file, Error *error)
{
    forget_what_may_have_moved(file);
    __auto_type again = file->changing;
    file->changing = (__typeof__(file->changing)){0};
    bool good = true;
    uint64_t offset = 0;
    ARRAY_FOR_EACH (known, &again) {
        if (good && *known >= offset) {
            offset = *known;
            good = list_chunk(file, &offset, error);
        }
    }
    array_free(&again);
    file->listed_bytes = offset > file->listed_bytes ? offset : file->listed_bytes;
    for (; good && file->listed_bytes < file->bytes;)
        good = list_chunk(file, &file->listed_bytes, error);
    ARRAY_FOR_EACH (piece, &file->settled)
        *array_push(&file->pieces) = *piece;
    drop_packed_chunks(file);
    return good;
}

static bool block_is_valid(const PackedBlock *block)
{
    return block->magic == PACKED_BLOCK_MAGIC && block->record_bytes <= PACKED_MOST_BLOCK_BYTES &&
           block->record_count <= block->record_bytes / sizeof(uint64_t) &&
           block->frame_bytes <= ZSTD_compressBound(columns_most_bytes(PACKED_MOST_BLOCK_BYTES));
}

static FilePiece piece_of(const PackedBlock *block, uint64_t offset, uint64_t sequence)
{
    return (FilePiece){.offset = offset,
                       .sequence = sequence,
                       .stored_bytes = block->frame_bytes,
                       .record_bytes = block->record_bytes,
                       .record_count = block->record_count,
                       .thread = block->thread,
                       .kind = block->kind,
                       .encoding = block->encoding,
                       .is_block = true};
}

static bool list_blocks(NativeFile *file, Error *error)
{
    for (uint64_t offset = file->first_piece_offset; offset < file->bytes;) {
        PackedBlock block;
        if (!native_file_read_at(file, offset, &block, sizeof block, error))
            return false;
        offset += sizeof block;
        if (!block_is_valid(&block) || offset + block.frame_bytes > file->bytes) {
            file->truncated = true;
            break;
        }
        *array_push(&file->pieces) = piece_of(&block, offset, offset);
        offset += block.frame_bytes;
    }
    return true;
}

bool native_file_list_blocks(const NativeFile *file, const FileSegment *segment, FilePieces *pieces,
                             Error *error)
{
    ARRAY_FOR_EACH (piece, &segment->pieces)
        *array_push(pieces) = *piece;
    size_t count = segment->offset ? segment->head.entry_count : 0;
    PackedEntry *entries = memory_new(count, sizeof *entries);
    bool good = native_file_read_at(file, segment->offset + sizeof(ChunkStart), entries,
                                    count * sizeof *entries, error);
    for (const PackedEntry *entry = entries; good && entry < entries + count; entry++) {
        bool is_valid = block_is_valid(&entry->block) && entry->offset < segment->bytes;
        FilePiece *piece = array_push(pieces);
        *piece = piece_of(is_valid ? &entry->block
                                   : &(PackedBlock){.kind = KSPAN_CHUNK_DEVICE, .encoding = UINT16_MAX},
                          segment->offset + (is_valid ? entry->offset : 0), entry->sequence);
        piece->span = is_valid ? entry->span : segment->head.device;
    }
    free(entries);
    return good;
}

static int in_reading_order(const void *left, const void *right)
{
    const FilePiece *a = left, *b = right;
    if (a->kind != b->kind)
        return a->kind - b->kind;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    if (a->sequence != b->sequence)
        return a->sequence < b->sequence ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

void pieces_sort_for_reading(FilePieces *pieces)
{
    if (pieces->count)
        qsort(pieces->items, pieces->count, sizeof(FilePiece), in_reading_order);
}

bool native_file_list_pieces(NativeFile *file, Error *error)
{
    file->pieces.count = 0;
    if (!(file->has_chunks ? list_chunks(file, error) : list_blocks(file, error)))
        return false;
    pieces_sort_for_reading(&file->pieces);

    /* --keep-last may have overwritten more events while the chunks were listed. */
    return !file->running ||
           native_file_read_at(file, offsetof(KspanFile, kept_from_ns), &file->header.kept_from_ns,
                               sizeof file->header.kept_from_ns, error);
}
