/* Appends records to a chunk that one writer alone has mapped, so with no lock and no system call. What is
 * stored is in the page cache at once, and outlives a kill. */
#pragma once

#include "trace/file.h"

/* Zeroed but for `kind` and `thread`, it is ready, and takes its first chunk when it needs one. */
typedef struct {
    char *cursor;
    size_t left;
    Chunk chunk;
    uint64_t dropped;  /* since the last chunk was taken */
    uint64_t retry_ns; /* after a refusal, no chunk is asked for until then */
    uint16_t kind;     /* KspanChunkKind */
    int32_t thread;
} Writer;

/* Zeroed room in the present chunk, or NULL. `bytes` is a multiple of 8. */
static inline void *writer_reserve(Writer *writer, size_t bytes)
{
    if (UNLIKELY(bytes > writer->left))
        return NULL;
    void *room = writer->cursor;
    writer->cursor += bytes;
    writer->left -= bytes;
    return room;
}

/* Moves to a chunk with room for `bytes`, and leaves the old one to the caller to release. */
bool writer_advance(Writer *writer, size_t bytes, Chunk *old);

/* Room here or in a new chunk, or NULL. */
void *writer_append(Writer *writer, size_t bytes);

/* Counts events that had no room. */
void writer_count_dropped(Writer *writer, uint64_t events);

void writer_close(Writer *writer);

/* Makes a record visible, once the rest of it is written. */
static inline void record_commit(KspanHead *head, uint8_t type, uint8_t flags, size_t bytes)
{
    STORE(*(uint32_t *)head, type | (uint32_t)flags << 8 | (uint32_t)(bytes / 8) << 16);
}
