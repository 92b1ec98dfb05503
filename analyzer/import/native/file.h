/* One process's trace file, raw or packed, as a header and pieces of records that can be read in any order,
 * on any thread. The file may still be being written. */
#pragma once

#include "base/error.h"
#include "import/native/packed.h"
#include "import/native/records.h"

/* A raw file's chunk, or a packed file's block. */
typedef struct {
    uint64_t offset, sequence;
    uint32_t stored_bytes;
    uint32_t record_bytes, record_count; /* a chunk's are an upper bound, and 0 */
    int32_t thread;
    uint16_t kind, encoding;
} FilePiece;

typedef struct {
    int descriptor;
    uint64_t bytes, first_piece_offset;
    KspanFile header;
    int wait_status; /* or PACKED_NO_STATUS */
    bool packed;
    bool running; /* its process is alive */
    bool cut;     /* bytes are missing at its end, or its pieces cannot be followed to there */

    /* By kind, then by thread, then in the order of writing. */
    ARRAY(FilePiece) pieces;
} NativeFile;

/* Or -1. A job of one task, such as a batch script, says nothing of the ranks that it goes on to start. */
static inline int32_t launcher_rank(const KspanFile *header)
{
    return header->rank < 0 || header->world_size == 1 ? -1 : header->rank;
}

/* Both read the header alone. Errors do not name the file. The descriptor is closed with the file, or on
 * failure.
 */
bool native_file_open(NativeFile *file, const char *path, Error *error);
bool native_file_adopt(NativeFile *file, int descriptor, Error *error);
void native_file_close(NativeFile *file);

bool native_file_list_pieces(NativeFile *file, Error *error);

/* A thread's room for one piece. Empty when zeroed. */
typedef struct {
    Bytes stored, columns, records;
    struct ZSTD_DCtx_s *unpacker;
} PieceBuffer;

typedef enum {
    PIECE_READ,
    PIECE_OVERWRITTEN, /* by the flight recorder, since it was listed */
    PIECE_DAMAGED,
    PIECE_FAILED /* with the error set */
} PieceResult;

/* The records stay in the buffer until its next use. Unless the piece is read, there are none. */
PieceResult native_file_read(const NativeFile *file, const FilePiece *piece, PieceBuffer *buffer,
                             Records *records, Error *error);

/* Unpacks a block's frame. False if it is damaged. */
bool piece_unpack(const FilePiece *piece, const void *frame, PieceBuffer *buffer, Records *records);
void piece_buffer_free(PieceBuffer *buffer);
