/* The process's trace file: its header, and the chunks that writers map. Space is reserved before it is
 * mapped, so a full disk is a refusal here and never a SIGBUS. As a flight recorder it hands out the oldest
 * chunk again. */
#pragma once

#include "base/system.h"
#include "kernspan_format.h"

/* Mapped from the file; or a stand-in, if there is no file. */
extern KspanFile *file_header;

/* Says so on standard error if it cannot. No chunk is to be had then. */
void file_create(const KspanFile *header);

typedef struct {
    KspanChunk *memory; /* NULL for no chunk */
    uint64_t offset;
    uint32_t bytes;
} Chunk;

/* A zeroed chunk of `wanted` bytes if possible, and at least `least`, with `header` written. */
Chunk file_take_chunk(KspanChunk header, size_t least, size_t wanted);

/* Unmaps a chunk that will not be written again. */
void file_release_chunk(Chunk chunk);

/* The longest record that a chunk can hold. */
size_t file_longest_record(void);

void file_after_fork(void);
