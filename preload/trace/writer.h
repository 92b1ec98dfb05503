/* A writer appends records to a chunk of the trace file that only it has mapped, so it needs no lock and no
 * system call. The data is in the page cache as soon as it is stored, and survives a kill. */
#pragma once

#include "trace/file.h"

/* To initialize a writer, set `kind`, `life` and `thread`, and zero the rest. It gets its first chunk on
 * first use. */
typedef struct {
    char *cursor;
    size_t left;
    Chunk chunk;
    uint64_t dropped;  /* events dropped since the current chunk was started */
    uint64_t retry_ns; /* after a failure to get a chunk, the writer does not try again until this time */
    uint16_t kind;     /* KspanChunkKind */
    uint16_t life;     /* ChunkLife */
    int32_t thread;
} Writer;

/* Returns zeroed space in the current chunk, or NULL if it does not fit. `bytes` is a multiple of 8. */
static inline void *writer_reserve(Writer *writer, size_t bytes)
{
    if (UNLIKELY(bytes > writer->left))
        return NULL;
    void *room = writer->cursor;
    writer->cursor += bytes;
    writer->left -= bytes;
    return room;
}

/* Switches to a new chunk with room for `bytes`, or returns false if there is none. The caller releases the
 * previous chunk, which is returned in `old`. */
bool writer_advance(Writer *writer, size_t bytes, Chunk *old);

/* Returns zeroed space in the current chunk or in a new one, or NULL if the trace has no room. */
void *writer_append(Writer *writer, size_t bytes);

/* Counts events that were lost because the trace had no room. */
void writer_count_dropped(Writer *writer, uint64_t events);

void writer_close(Writer *writer);

/* Writes a record's head, which makes it visible to readers. Call it after the rest of the record is
 * written. */
static inline void record_commit(KspanHead *head, uint8_t type, uint8_t flags, size_t bytes)
{
    STORE(*(uint32_t *)head, type | (uint32_t)flags << 8 | (uint32_t)(bytes / 8) << 16);
}
