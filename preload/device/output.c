#include "device/output.h"

#include <string.h>

pthread_mutex_t output_lock = PTHREAD_MUTEX_INITIALIZER;

static Writer writer = {.kind = KSPAN_CHUNK_DEVICE};
static uint64_t count;

void *output_reserve(size_t bytes)
{
    void *room = writer_append(&writer, bytes);
    if (!room)
        writer_count_dropped(&writer, 1);
    STORE(count, count + 1);
    return room;
}

void output_write(const DeviceRecord *record)
{
    KspanHead head = record->work.head;
    size_t bytes = head.type == KSPAN_KERNEL        ? output_kernel_bytes(record->kernel.graph_node)
                   : head.type == KSPAN_PAGE_FAULTS ? sizeof(KspanPageFaults)
                                                    : sizeof(KspanTransfer);
    KspanHead *room = output_reserve(bytes);
    if (room) {
        memcpy(room + 1, &record->work.head + 1, bytes - sizeof head);
        record_commit(room, head.type, head.flags, bytes);
    }
}

void output_count_dropped(uint64_t events)
{
    writer_count_dropped(&writer, events);
    STORE(count, count + events);
}

uint64_t output_count(void)
{
    return LOAD(count);
}

void output_after_fork(void)
{
    pthread_mutex_init(&output_lock, NULL);
    writer = (Writer){.kind = KSPAN_CHUNK_DEVICE};
}
