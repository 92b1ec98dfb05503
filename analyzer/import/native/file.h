/* One process's trace file, raw or packed. It consists of a header and pieces, which hold the records and
 * can be read in any order, on any thread. The process may still be writing the file. */
#pragma once

#include "base/error.h"
#include "import/native/packed.h"
#include "import/native/records.h"

/* A piece is a chunk of a raw file, or a block of a packed file. */
typedef struct {
    uint64_t offset, sequence;
    uint32_t stored_bytes;

    /* For a chunk, record_bytes is only an upper bound and record_count is 0. */
    uint32_t record_bytes, record_count;
    int32_t thread;
    uint16_t kind, encoding;
} FilePiece;

typedef struct {
    int descriptor;
    const uint8_t *memory; /* if set, the bytes are here and not in a file */
    uint64_t bytes, first_piece_offset;
    KspanFile header;
    int wait_status; /* or PACKED_NO_STATUS */
    bool packed;
    bool running;   /* Its process is alive. */
    bool truncated; /* The file is truncated, or the header of a piece is damaged. */

    /* Sorted by kind, then by thread, then in the order of writing. */
    ARRAY(FilePiece) pieces;
} NativeFile;

/* Returns the rank that the launcher gave, or -1. The rank in a job of one task, such as a batch script,
 * is ignored, because that task may start several ranks itself. */
static inline int32_t launcher_rank(const KspanFile *header)
{
    return header->rank < 0 || header->world_size == 1 ? -1 : header->rank;
}

/* Both read only the header, and their errors do not name the file. native_file_adopt() takes ownership of
 * the descriptor, and closes it on failure too. */
bool native_file_open(NativeFile *file, const char *path, Error *error);
bool native_file_adopt(NativeFile *file, int descriptor, Error *error);
void native_file_close(NativeFile *file);

bool native_file_list_pieces(NativeFile *file, Error *error);

/* One thread's buffers for reading a piece. A zeroed PieceBuffer is empty. */
typedef struct {
    Bytes stored, columns, records;
    struct ZSTD_DCtx_s *decompressor;
} PieceBuffer;

typedef enum {
    PIECE_READ,
    PIECE_OVERWRITTEN, /* --keep-last has reused the chunk since it was listed. */
    PIECE_DAMAGED,
    PIECE_FAILED /* Reading failed, and the error is set. */
} PieceResult;

/* The records are valid until the buffer is used again. They are empty unless the result is PIECE_READ. */
PieceResult native_file_read(const NativeFile *file, const FilePiece *piece, PieceBuffer *buffer,
                             Records *records, Error *error);

/* Decompresses and decodes a block's frame. Returns false if it is damaged. */
bool piece_decompress(const FilePiece *piece, const void *frame, PieceBuffer *buffer, Records *records);
void piece_buffer_free(PieceBuffer *buffer);
