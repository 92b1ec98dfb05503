#include "recording/block_encoder.h"

#include "import/native/columns.h"

#include <string.h>
#include <zstd.h>

enum {
    TEXT_LEVEL = 3,
    /* At levels below 0, zstd builds no Huffman tables. A table for each plane would save a quarter of the
     * bytes, but would more than double the time to decompress. */
    COLUMNS_LEVEL = -1
};

/* Each byte plane (see import/native/columns.h) is flushed as its own zstd block. A plane of random bytes is
 * then stored uncompressed, and a plane of zeros as a single run. */
static bool compress(BlockEncoder *encoder, const uint8_t *content, size_t bytes, size_t plane_bytes,
                     Error *error)
{
    enum {
        LEAST_FLUSHED_BYTES = 256
    };
    array_reserve(&encoder->frame, ZSTD_compressBound(bytes) + 1024);
    ZSTD_outBuffer out = {encoder->frame.items, encoder->frame.capacity, 0};
    ZSTD_inBuffer in = {content, 0, 0};
    ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_compressionLevel, plane_bytes ? COLUMNS_LEVEL : TEXT_LEVEL);
    size_t result = ZSTD_CCtx_setPledgedSrcSize(encoder->zstd, bytes);
    for (size_t plane = 0; plane < COLUMN_PLANES && plane_bytes >= LEAST_FLUSHED_BYTES && result == 0;
         plane++) {
        in.size += plane_bytes;
        result = ZSTD_compressStream2(encoder->zstd, &out, &in, ZSTD_e_flush);
    }
    in.size = bytes;
    result = result == 0 ? ZSTD_compressStream2(encoder->zstd, &out, &in, ZSTD_e_end) : result;
    encoder->frame.count = out.pos;
    return result == 0 || error_set(error, "zstd: %s", ZSTD_getErrorName(result));
}

bool block_encode(BlockEncoder *encoder, Records records, PackedBlock *block, Error *error)
{
    if (!encoder->zstd && !(encoder->zstd = ZSTD_createCCtx()))
        memory_exhausted();
    ZSTD_CCtx_setParameter(encoder->zstd, ZSTD_c_checksumFlag, 1);
    bool has_events = piece_has_events(&(FilePiece){.kind = block->kind});
    block->magic = PACKED_BLOCK_MAGIC;
    block->encoding = has_events ? PACKED_COLUMNS : PACKED_RECORDS;
    block->record_bytes = records.end - records.at;
    if (has_events)
        columns_encode(records, block->record_count, &encoder->columns);
    if (!(has_events
              ? compress(encoder, encoder->columns.items, encoder->columns.count, block->record_count, error)
              : compress(encoder, records.at, block->record_bytes, 0, error)))
        return false;
    block->frame_bytes = encoder->frame.count;
    FilePiece piece = {.stored_bytes = block->frame_bytes,
                       .record_bytes = block->record_bytes,
                       .record_count = block->record_count,
                       .encoding = block->encoding};
    Records read;
    return (piece_decompress(&piece, encoder->frame.items, &encoder->check, &read) &&
            memcmp(read.at, records.at, block->record_bytes) == 0) ||
           error_set(error, "a block did not read back as it was written");
}

void block_encoder_free(BlockEncoder *encoder)
{
    ZSTD_freeCCtx(encoder->zstd);
    array_free(&encoder->columns);
    array_free(&encoder->frame);
    piece_buffer_free(&encoder->check);
}
