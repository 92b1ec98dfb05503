#include "trace/ledger.h"

#include "trace/writer.h"

enum {
    RING_DIVISOR = 4 /* Names and stacks need the rest of the ring's permanent half. */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Writer writer = {.kind = KSPAN_CHUNK_LEDGER, .life = LIFE_OF_RUN};
static uint64_t used_bytes;

void *ledger_add(KspanType type, size_t record_bytes, size_t count)
{
    size_t bytes = record_bytes * count;
    LOCKED(&lock);
    Chunk still_mapped;
    if (bytes > writer.left &&
        ((file_header->keep_last_bytes && used_bytes >= file_header->keep_last_bytes / RING_DIVISOR) ||
         !writer_advance(&writer, bytes, &still_mapped)))
        return NULL;
    used_bytes += bytes;
    char *records = writer_reserve(&writer, bytes);
    for (size_t i = 0; i < count; i++)
        record_commit((KspanHead *)(records + i * record_bytes), type, 0, record_bytes);
    return records;
}

void ledger_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    writer = (Writer){.kind = KSPAN_CHUNK_LEDGER, .life = LIFE_OF_RUN};
    used_bytes = 0;
}
