#include "recording/packed_segments.h"

#include "import/native/indexed_file.h"
#include "recording/pack_steps.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

static int in_order_of_writing(const void *left, const void *right)
{
    const FilePiece *a = left, *b = right;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

/* Packs the raw chunks that are in no segment yet. */
static bool add_the_rest(SegmentWriter *writer, const NativeFile *file, const PackOptions *options,
                         Error *error)
{
    FilePieces chunks = {0};
    ARRAY_FOR_EACH (piece, &file->pieces)
        if (piece_has_events(piece))
            *array_push(&chunks) = *piece;
    if (chunks.count)
        qsort(chunks.items, chunks.count, sizeof(FilePiece), in_order_of_writing);
    bool good = true;
    ARRAY_FOR_EACH (chunk, &chunks)
        good = good && pack_may_go_on(options, error) && segment_writer_add(writer, file, chunk, error);
    Bytes symbols = {0};
    good = good && pack_find_symbols(file, &symbols, error) && segment_writer_close(writer, &symbols, error);
    array_free(&symbols);
    array_free(&chunks);
    return good;
}

/* Definitions stay raw, without the unused end of each chunk. */
static bool copy_definitions(SegmentWriter *writer, const NativeFile *file, Error *error)
{
    Bytes chunk = {0};
    bool good = true;
    ARRAY_FOR_EACH (piece, &file->pieces) {
        Records records;
        if (!good || piece_has_events(piece) ||
            !(good = pack_read_piece(file, piece, &writer->buffer, &records, error)))
            continue;
        const uint8_t *first = records.at;
        while (records_next(&records))
            continue;
        chunk.count = 0;
        bytes_append(&chunk,
                     &(KspanChunk){.header_bytes = sizeof(KspanChunk),
                                   .kind = piece->kind,
                                   .sequence = piece->sequence},
                     sizeof(KspanChunk));
        bytes_append(&chunk, first, records.at - first);
        good = pack_check_read(piece, &records, error) && segment_writer_put(writer, &chunk, error);
    }
    array_free(&chunk);
    return good;
}

static bool copy_segments(SegmentWriter *writer, const NativeFile *file, const PackOptions *options,
                          Error *error)
{
    Bytes chunk = {0};
    bool good = true;
    for (size_t i = 0; good && i < file->segments.count; i++) {
        const FileSegment *segment = &file->segments.items[i];
        array_reserve(&chunk, segment->bytes);
        chunk.count = segment->bytes;
        good = pack_may_go_on(options, error) &&
               native_file_read_at(file, segment->offset, chunk.items, chunk.count, error) &&
               segment_writer_put(writer, &chunk, error);
    }
    array_free(&chunk);
    return good;
}

static bool write_header(const NativeFile *file, const SegmentWriter *writer, uint32_t header_bytes,
                         const PackOptions *options, Error *error)
{
    return pack_write_header(file, writer->descriptor,
                             (PackedFile){.version = PACKED_IN_SEGMENTS,
                                          .header_bytes = header_bytes,
                                          .wait_status = options->wait_status,
                                          .file_bytes = *writer->end_bytes},
                             error);
}

bool packed_segments_write(const NativeFile *file, int descriptor, const PackOptions *options, Error *error)
{
    Earlier *earlier = segments_replay(file, &file->segments, error);
    if (!earlier)
        return false;
    uint64_t end_bytes = KSPAN_PAGE;
    SegmentWriter writer = segment_writer_new(file, earlier, descriptor, &end_bytes);
    bool written = copy_definitions(&writer, file, error) && copy_segments(&writer, file, options, error) &&
                   add_the_rest(&writer, file, options, error) &&
                   write_header(file, &writer, KSPAN_PAGE, options, error);
    segment_writer_free(&writer);
    return written;
}

/* A reader that opened the file before it was packed may still need the raw chunks. They are then left. */
static void remove_raw_events(const NativeFile *file, const char *path)
{
    int lock = native_folder_lock(path, LOCK_EX | LOCK_NB);
    KspanChunk chunk;
    Error unused;
    for (uint64_t offset = file->first_piece_offset;
         lock >= 0 && offset < file->bytes &&
         native_file_read_at(file, offset, &chunk, sizeof chunk, &unused);) {
        bool is_chunk = chunk.magic == KSPAN_CHUNK_MAGIC && chunk.bytes > 0;
        if (is_chunk && piece_has_events(&(FilePiece){.kind = chunk.kind}))
            fallocate(file->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                      chunk.bytes);
        offset += is_chunk ? chunk.bytes : KSPAN_PAGE;
    }
    if (lock >= 0)
        close(lock);
}

bool packed_segments_close_in_place(const NativeFile *file, const char *path, const PackOptions *options,
                                    Error *error)
{
    Earlier *earlier = segments_replay(file, &file->segments, error);
    if (!earlier)
        return false;
    uint64_t end_bytes = file->bytes;
    SegmentWriter writer = segment_writer_new(file, earlier, file->descriptor, &end_bytes);
    writer.traits = PACKED_IS_CLOSING;
    bool closed = add_the_rest(&writer, file, options, error) && pack_sync(file->descriptor, error) &&
                  write_header(file, &writer, file->first_piece_offset, options, error);
    segment_writer_free(&writer);
    if (!closed || !pack_sync(file->descriptor, error))
        return false;
    remove_raw_events(file, path);
    return true;
}
