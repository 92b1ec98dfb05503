#include "device/output.h"

#include "trace/writer.h"

#include <string.h>

pthread_mutex_t output_lock = PTHREAD_MUTEX_INITIALIZER;

static Writer writer = {.kind = KSPAN_CHUNK_DEVICE};
static uint64_t count;

void output_write(const DeviceRecord *record)
{
    KspanHead head = record->work.head;
    size_t bytes = head.type != KSPAN_KERNEL   ? sizeof(KspanTransfer)
                   : record->kernel.graph_node ? sizeof(KspanKernel)
                                               : offsetof(KspanKernel, graph_node);
    KspanHead *room = writer_append(&writer, bytes);
    if (!room) {
        output_count_dropped(1);
        return;
    }
    memcpy(room + 1, &record->work.head + 1, bytes - sizeof head);
    record_commit(room, head.type, head.flags, bytes);
    STORE(count, count + 1);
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
