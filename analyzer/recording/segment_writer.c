#include "recording/segment_writer.h"

#include "kernspan_python.h"
#include "kernspan_units.h"
#include "recording/pack_steps.h"

#include <fcntl.h>
#include <stdlib.h>

uint64_t segment_record_bytes(void)
{
    const char *text = getenv(PACK_EVERY_VARIABLE);
    uint64_t bytes;
    return text && kspan_parse_size(text, &bytes) && bytes > 0 && bytes <= PACK_EVERY_MOST_BYTES
               ? bytes
               : SEGMENT_RECORD_BYTES;
}

SegmentWriter segment_writer_new(const NativeFile *file, Earlier *earlier, int descriptor,
                                 uint64_t *end_bytes)
{
    const PackedSegment *last =
        file->segments.count ? &file->segments.items[file->segments.count - 1].head : &(PackedSegment){0};
    return (SegmentWriter){descriptor,
                           end_bytes,
                           .indexer = indexer_new(&file->header, earlier),
                           .count = last->number,
                           .last_release = last->last_release,
                           .next_release = last->last_release};
}

void segment_writer_free(SegmentWriter *writer)
{
    indexer_free(&writer->indexer);
    array_free(&writer->entries);
    array_free(&writer->frames);
    block_encoder_free(&writer->encoder);
    piece_buffer_free(&writer->buffer);
}

/* Takes the records of the next block from `rest`, and counts them. A KspanCaller stays with its call. */
static Records take_block(Records *rest, uint32_t *count)
{
    Records block = {.at = rest->at};
    bool may_end = false;
    for (const KspanHead *head;
         !(may_end && rest->at - block.at >= BLOCK_BYTES) && (head = records_next(rest)); ++*count)
        may_end = head->type != KSPAN_CALLER || rest->at - block.at >= 2 * BLOCK_BYTES;
    block.end = rest->at;
    return block;
}

static bool add_blocks(SegmentWriter *writer, const FilePiece *piece, Records records, Error *error)
{
    for (;;) {
        PackedEntry entry = {{.kind = piece->kind, .thread = piece->thread},
                             writer->frames.count,
                             piece->sequence,
                             EMPTY_SPAN};
        Records block = take_block(&records, &entry.block.record_count);
        if (entry.block.record_count == 0)
            return pack_check_read(piece, &records, error);
        if (!block_encode(&writer->encoder, block, &entry.block, error))
            return false;
        if (piece_has_events(piece))
            entry.span = indexer_add(&writer->indexer, piece->kind, piece->thread, block);
        bytes_append(&writer->frames, writer->encoder.frame.items, writer->encoder.frame.count);
        *array_push(&writer->entries) = entry;
    }
}

/* The order of the writes lets a kill come at any moment. The last page goes first, so the file's size stays
 * a multiple of a page, and the magic goes last, so a reader skips a chunk that is not whole. */
bool segment_writer_put(SegmentWriter *writer, Bytes *chunk, Error *error)
{
    bytes_extend(chunk, -chunk->count % KSPAN_PAGE);
    KspanChunk *header = (KspanChunk *)chunk->items;
    header->magic = 0;
    header->bytes = chunk->count;
    uint64_t offset = __atomic_fetch_add(writer->end_bytes, chunk->count, __ATOMIC_ACQ_REL);
    size_t front = chunk->count - KSPAN_PAGE;
    if (!pack_write_at(writer->descriptor, offset + front, chunk->items + front, KSPAN_PAGE, error) ||
        !pack_write_at(writer->descriptor, offset, chunk->items, front, error) ||
        !pack_write_at(writer->descriptor, offset, &(uint64_t){KSPAN_CHUNK_MAGIC}, sizeof header->magic,
                       error))
        return false;
    /* This only starts the writing, so that little is left to wait for at the end. */
    sync_file_range(writer->descriptor, (off_t)offset, (off_t)chunk->count, SYNC_FILE_RANGE_WRITE);
    return true;
}

static bool write_segment(SegmentWriter *writer, Error *error)
{
    SegmentIndex index = indexer_end_segment(&writer->indexer);
    bool good = true;
    for (int i = 0; good && i < SEGMENT_EXTRAS; i++)
        good =
            add_blocks(writer, &(FilePiece){.kind = PACKED_STEPS + i}, records_in(&index.extras[i]), error);
    PackedSegment head = index.head;
    segment_index_free(&index);
    head.number = writer->count + 1;
    head.last_release = writer->next_release;
    head.entry_count = writer->entries.count;
    head.traits |= writer->traits;

    Bytes chunk = {0};
    bytes_append(&chunk, &(KspanChunk){.header_bytes = sizeof(KspanChunk), .kind = PACKED_SEGMENT},
                 sizeof(KspanChunk));
    bytes_append(&chunk, &head, sizeof head);
    ARRAY_FOR_EACH (entry, &writer->entries) {
        entry->offset += sizeof(KspanChunk) + sizeof head + head.entry_count * sizeof *entry;
        bytes_append(&chunk, entry, sizeof *entry);
    }
    bytes_append(&chunk, writer->frames.items, writer->frames.count);
    writer->entries.count = writer->frames.count = 0;
    good = good && segment_writer_put(writer, &chunk, error);
    array_free(&chunk);
    writer->count += good;
    writer->last_release = good ? head.last_release : writer->last_release;
    return good;
}

bool segment_writer_add(SegmentWriter *writer, const NativeFile *file, const FilePiece *chunk, Error *error)
{
    Records records;
    if (!pack_read_piece(file, chunk, &writer->buffer, &records, error) ||
        !add_blocks(writer, chunk, records, error))
        return false;
    writer->next_release = chunk->release > writer->next_release ? chunk->release : writer->next_release;
    return writer->indexer.record_bytes < segment_record_bytes() || write_segment(writer, error);
}

bool segment_writer_close(SegmentWriter *writer, const Bytes *symbols, Error *error)
{
    return add_blocks(writer, &(FilePiece){.kind = PACKED_SYMBOLS}, records_in(symbols), error) &&
           write_segment(writer, error);
}
