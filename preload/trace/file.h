/* The process's trace file: its header, and the chunks that writers map into memory. Disk space is reserved
 * before it is mapped, so a full disk makes file_take_chunk() fail, and never causes a SIGBUS.
 *
 * With --keep-last, the file is a ring buffer of equal chunks. For example, --keep-last 64M gives chunks of
 * 128 KiB, and 511 of them fit after the header. When a writer asks for a 512th, it gets the space of the
 * chunk that was released first, with a new sequence number. If that chunk was released 3 s into the run, the
 * header's kept_from_ns is set to that time. This tells a reader that the trace is complete only from then
 * on. Chunks of definitions, and chunks that a writer still holds, are never reused. */
#pragma once

#include "base/system.h"
#include "kernspan_format.h"

/* The header in the mapped file. If there is no file, this points to a placeholder in memory, so it is never
 * NULL. */
extern KspanFile *file_header;

/* Creates the file. On failure it prints the reason to standard error, and every later file_take_chunk()
 * fails. */
void file_create(const KspanFile *header);

typedef struct {
    KspanChunk *memory; /* NULL if there is no chunk */
    uint64_t offset;
    uint32_t bytes;
} Chunk;

/* Maps a zeroed chunk, and writes `header` at its start. The chunk has `wanted` bytes if possible, and at
 * least `least`. On failure, its `memory` is NULL. */
Chunk file_take_chunk(KspanChunk header, size_t min_bytes, size_t wanted_bytes);

/* Unmaps a chunk that will not be written again. */
void file_release_chunk(Chunk chunk);

/* Returns the size of the largest record that a chunk can hold. */
size_t file_max_record_bytes(void);

void file_after_fork(void);
