/* The space of a --keep-last file. Once the file has its full size, a cursor goes round it and overwrites old
 * chunks. It passes over those that a writer holds, that were released only lately, or that must be kept:
 * definitions, the captures of graphs, and the stretches of --keep-slow.
 *
 * For example, a writer wants 8 pages, and the cursor is at A:
 *
 *     chunk    A         B      C         D
 *     pages    1         4      4         16
 *     state    released  held   released  released
 *
 * If one page is enough for the writer, it gets A. Otherwise it gets C and the first 4 pages of D, and the
 * rest of D is left for the next writer. If D was released 3 s into the run, the header's kept_from_ns
 * becomes that time, which tells a reader that the trace is complete only from then on.
 *
 * Chunks get smaller as writers get more, so thousands of threads hold only a small part of the ring.
 *
 * The caller holds the file's lock. */
#pragma once

#include "trace/file.h"

struct Extent;

typedef struct {
    uint64_t first_ns; /* when its first event began, or 0 if that was after the chunk was taken */
    bool has_capture;
} ChunkContent;

void ring_start(KspanFile *header);
size_t ring_largest_chunk_bytes(void);

/* Returns the size that a new chunk should have, or 0 if the ring has no room for its kind. */
size_t ring_chunk_bytes(ChunkRequest request);

/* Whether the file may grow by this much. After that, ring_add() notes the new chunk. */
bool ring_may_grow(size_t bytes);
struct Extent *ring_add(uint64_t offset, size_t bytes, ChunkLife life);

/* Finds the space of old chunks for a new one of up to *bytes, and sets its size and its offset. Returns NULL
 * if there is none. */
struct Extent *ring_overwrite(ChunkRequest request, size_t *bytes, uint64_t *offset);

void ring_release(struct Extent *extent, ChunkContent content);
void ring_expire_signatures(bool has_capture);
void ring_save(KspanSaved records[MOST_SAVED_STRETCHES], KspanSaved stretch);

/* Counts the bytes of all chunks so far, so it is a clock that runs as fast as the ring turns. Any thread may
 * call it. */
uint64_t ring_bytes_taken(void);

void ring_after_fork(void);
