#include "trace/spare_chunks.h"

#include <string.h>

enum {
    SIZE_CLASSES = 32,
    QUEUE_LENGTH = 4096 /* Without `record`, nothing is ever packed, and later chunks are forgotten. */
};

typedef struct {
    uint64_t offset;
    uint32_t release;
} Spare;

/* A circular queue for each power of two, oldest first. */
typedef struct {
    Spare *spares;
    size_t first, count;
} SpareQueue;

static SpareQueue queues[SIZE_CLASSES];

void spare_chunks_add(uint64_t offset, size_t bytes, uint32_t release)
{
    SpareQueue *queue = &queues[__builtin_ctzl(bytes)];
    if (bytes & (bytes - 1) || queue->count == QUEUE_LENGTH)
        return;
    if (queue->spares || (queue->spares = permanent_memory(QUEUE_LENGTH * sizeof(Spare))))
        queue->spares[(queue->first + queue->count++) % QUEUE_LENGTH] = (Spare){offset, release};
}

uint64_t spare_chunks_take(size_t bytes, uint32_t reusable)
{
    SpareQueue *queue = &queues[__builtin_ctzl(bytes)];
    if (queue->count == 0 || queue->spares[queue->first].release > reusable)
        return 0;
    uint64_t offset = queue->spares[queue->first].offset;
    queue->first = (queue->first + 1) % QUEUE_LENGTH;
    queue->count--;
    return offset;
}

void spare_chunks_after_fork(void)
{
    memset(queues, 0, sizeof queues);
}
