/* Compresses records into the blocks of a packed file. */
#pragma once

#include "import/native/file.h"

enum {
    BLOCK_BYTES = 256 << 10 /* of records; small enough to decompress within one core's cache */
};

/* A zeroed BlockEncoder is ready. */
typedef struct {
    struct ZSTD_CCtx_s *zstd;
    Bytes columns;
    Bytes frame; /* of the last block */
    PieceBuffer check;
} BlockEncoder;

/* `block` comes with its kind, thread and record count, and gets the rest. It fails unless the frame reads
 * back as the same records. */
bool block_encode(BlockEncoder *encoder, Records records, PackedBlock *block, Error *error);
void block_encoder_free(BlockEncoder *encoder);
