/* The process's trace file: its header, and the chunks that writers map into memory. Disk space is reserved
 * before it is mapped, so a full disk makes file_take_chunk() fail, and never causes a SIGBUS.
 *
 * The space of old chunks is used again: with --keep-last in a ring (ring.h), and otherwise once `record` has
 * packed them (spare_chunks.h). */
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
    bool is_reused;
    bool has_capture; /* Its writer sets this for the calls that made a graph, which the ring then keeps. */
    struct Extent *extent; /* its place in the ring, or NULL */
    uint64_t taken_at;     /* ring_bytes_taken() when it was taken */
} Chunk;

/* When --keep-last may overwrite a chunk. */
typedef enum {
    LIFE_OF_EVENTS,     /* once it is released */
    LIFE_OF_SIGNATURES, /* after the next file_expire_signatures() */
    LIFE_OF_RUN         /* never */
} ChunkLife;

typedef struct {
    size_t least_bytes, wanted_bytes;
    ChunkLife life;
    uint64_t previous_taken_at; /* of the writer's last chunk */
} ChunkRequest;

/* Maps a zeroed chunk, and writes `header` at its start. On failure, the chunk's `memory` is NULL. */
Chunk file_take_chunk(KspanChunk header, ChunkRequest request);

/* Unmaps a chunk that will not be written again. */
void file_release_chunk(Chunk chunk);

/* Tells the ring that no later event will refer to the signatures in the chunks that are released so far. */
void file_expire_signatures(bool has_capture);

enum {
    MOST_SAVED_STRETCHES = 100
};

/* Keeps the ring from overwriting a stretch. `records` are in the file, and are the same in each call. */
void file_save_stretch(KspanSaved records[MOST_SAVED_STRETCHES], KspanSaved stretch);

/* Returns the size of the largest record that a chunk can hold. */
size_t file_max_record_bytes(void);

void file_after_fork(void);
