#include "trace/writer.h"

#define RETRY_NS (100 * MILLISECOND_NS)

enum {
    MAX_CHUNK_BYTES = 1024 * 1024
};

bool writer_advance(Writer *writer, size_t bytes, Chunk *old)
{
    if (writer->retry_ns && now_ns() < writer->retry_ns)
        return false;
    /* The first chunk is one page, and each later one is twice as large. So a short-lived thread uses little
     * space, and a busy thread rarely needs a new chunk. */
    size_t wanted = 2 * (size_t)writer->chunk.bytes;
    KspanChunk header = {.kind = writer->kind, .dropped = writer->dropped, .thread = writer->thread};
    Chunk chunk = file_take_chunk(header, (ChunkRequest){sizeof header + bytes,
                                                         wanted < MAX_CHUNK_BYTES ? wanted : MAX_CHUNK_BYTES,
                                                         writer->life, writer->chunk.taken_at});
    writer->retry_ns = chunk.memory ? 0 : now_ns() + RETRY_NS;
    if (!chunk.memory)
        return false;
    *old = writer->chunk;
    writer->chunk = chunk;
    writer->cursor = (char *)(chunk.memory + 1);
    writer->left = chunk.bytes - sizeof header;
    writer->dropped = 0;
    return true;
}

void *writer_append(Writer *writer, size_t bytes)
{
    Chunk old;
    if (bytes > writer->left && writer_advance(writer, bytes, &old))
        file_release_chunk(old);
    return writer_reserve(writer, bytes);
}

void writer_count_dropped(Writer *writer, uint64_t events)
{
    writer->dropped += events;
    if (writer->kind == KSPAN_CHUNK_DEVICE)
        ADD(file_header->dropped_device, events);
    else
        ADD(file_header->dropped_host, events);
}

void writer_close(Writer *writer)
{
    file_release_chunk(writer->chunk);
    *writer = (Writer){.kind = writer->kind, .life = writer->life, .thread = writer->thread};
}
