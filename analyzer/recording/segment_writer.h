/* Packs raw chunks into segments, and adds those to a file. See docs/packed-format.md. */
#pragma once

#include "import/native/indexer.h"
#include "recording/block_encoder.h"

typedef struct {
    int descriptor;
    uint64_t *end_bytes; /* where the file ends; a running process may move it too */
    uint32_t traits;     /* for each segment from now on */
    Indexer indexer;

    uint32_t count, last_release; /* of the segments so far */
    uint32_t next_release;        /* of the one being filled */
    ARRAY(PackedEntry) entries;
    Bytes frames;
    BlockEncoder encoder;
    PieceBuffer buffer;
} SegmentWriter;

/* The bytes of records in a segment. */
uint64_t segment_record_bytes(void);

/* It continues after `file`'s segments, and takes over `earlier`, which has their records. */
SegmentWriter segment_writer_new(const NativeFile *file, Earlier *earlier, int descriptor,
                                 uint64_t *end_bytes);
void segment_writer_free(SegmentWriter *writer);

/* Adds a raw chunk, and writes the segment if that fills it. A thread's chunks must come in their order.
 * After a failure the writer can only be freed. */
bool segment_writer_add(SegmentWriter *writer, const NativeFile *file, const FilePiece *chunk, Error *error);

/* Writes the last segment, which has the symbols. */
bool segment_writer_close(SegmentWriter *writer, const Bytes *symbols, Error *error);

/* Adds a chunk that is already complete, such as a segment of another file. Its size is rounded up to pages.
 */
bool segment_writer_put(SegmentWriter *writer, Bytes *chunk, Error *error);
