/* One process's trace file, raw or packed. It consists of a header and pieces, which hold the records and
 * can be read in any order, on any thread. The process may still be writing the file. */
#pragma once

#include "base/error.h"
#include "import/native/packed.h"
#include "import/native/records.h"

/* A piece is a raw chunk, a packed block, or some records in memory. */
typedef struct {
    uint64_t offset, sequence;
    uint32_t stored_bytes;

    /* For a chunk, record_bytes is only an upper bound and record_count is 0. */
    uint32_t record_bytes, record_count;
    uint32_t release; /* of a chunk */
    int32_t thread;
    uint16_t kind, encoding;
    bool is_block;
    const uint8_t *memory;   /* if set, this has record_bytes of records */
    uint64_t skip_before_ns; /* Carried records that began before this time are left out. */
    PackedSpan span;         /* known only in a segment */
} FilePiece;

typedef ARRAY(FilePiece) FilePieces;

/* A segment is in the file, or was made in memory as the index of pieces that had none. */
typedef struct {
    PackedSegment head;
    uint64_t offset; /* of its chunk, or 0 if it is in memory */
    uint32_t bytes;
    FilePieces pieces; /* if it is in memory */
} FileSegment;

typedef ARRAY(FileSegment) FileSegments;

typedef struct {
    int descriptor;
    const uint8_t *memory; /* if set, the bytes are here and not in a file */
    uint64_t bytes, first_piece_offset;
    KspanFile header;
    int wait_status; /* or PACKED_NO_STATUS */
    bool packed;
    bool has_chunks; /* It is raw, or packed in segments. */
    bool running;    /* Its process is alive. */
    bool truncated;  /* The file is truncated, or the header of a piece is damaged. */

    /* Sorted by kind, then by thread, then in the order of writing. */
    FilePieces pieces;
    FileSegments segments; /* Their blocks are not among the pieces. */

    /* These let native_file_list_pieces() go on where it stopped. */
    uint64_t listed_bytes;
    ARRAY(uint64_t) changing; /* the offsets of the raw chunks that may still change */
    FilePieces settled;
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

/* Reads the header again, to see how far a running process has come. */
bool native_file_refresh(NativeFile *file, Error *error);

/* Lists the pieces and the segments. A later call reads only what may have changed. */
bool native_file_list_pieces(NativeFile *file, Error *error);

/* Appends a segment's blocks. A damaged list of them gives one block that is damaged. */
bool native_file_list_blocks(const NativeFile *file, const FileSegment *segment, FilePieces *pieces,
                             Error *error);

void pieces_sort_for_reading(FilePieces *pieces);

static inline bool piece_has_events(const FilePiece *piece)
{
    return piece->kind == KSPAN_CHUNK_HOST || piece->kind == KSPAN_CHUNK_DEVICE;
}

static inline bool piece_has_definitions(const FilePiece *piece)
{
    return piece->kind == KSPAN_CHUNK_DEFINITIONS || piece->kind == KSPAN_CHUNK_LEDGER ||
           piece->kind == PACKED_SYMBOLS;
}

static inline FilePiece piece_in_memory(uint16_t kind, int32_t thread, uint64_t sequence,
                                        const uint8_t *records, size_t bytes)
{
    return (FilePiece){
        .sequence = sequence, .record_bytes = bytes, .thread = thread, .kind = kind, .memory = records};
}

/* Bytes past the end of the file are read as zeros. */
bool native_file_read_at(const NativeFile *file, uint64_t offset, void *buffer, size_t size, Error *error);

/* Whether `record` may still take raw chunks away. */
static inline bool native_file_needs_lock(const NativeFile *file)
{
    return file->running || (!file->packed && file->header.required_features & KSPAN_FEATURE_SEGMENTS);
}

/* `record` lets a running process reuse the chunks that it has packed, but not while a reader holds this lock
 * on the folder of the file at `path`. Returns a descriptor to close, or -1. */
int native_folder_lock(const char *path, int operation);

/* One thread's buffers for reading a piece. A zeroed PieceBuffer is empty. */
typedef struct {
    Bytes stored, columns, records;
    struct ZSTD_DCtx_s *decompressor;
} PieceBuffer;

typedef enum {
    PIECE_READ,
    PIECE_OVERWRITTEN, /* The process has reused the chunk since it was listed. */
    PIECE_DAMAGED,
    PIECE_FAILED /* Reading failed, and the error is set. */
} PieceResult;

/* The records are valid until the buffer is used again. They are empty unless the result is PIECE_READ. */
PieceResult native_file_read(const NativeFile *file, const FilePiece *piece, PieceBuffer *buffer,
                             Records *records, Error *error);

/* Decompresses and decodes a block's frame. Returns false if it is damaged. */
bool piece_decompress(const FilePiece *piece, const void *frame, PieceBuffer *buffer, Records *records);
void piece_buffer_free(PieceBuffer *buffer);
