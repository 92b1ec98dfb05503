#include "import/native/device_lane.h"

#include <stdlib.h>

DeviceLane *device_lane_new(Reader *reader)
{
    static const char *const copies[DIRECTION_COUNT] = {
        [DIRECTION_UNKNOWN] = "Memcpy",  [DIRECTION_H2D] = "Memcpy HtoD", [DIRECTION_D2H] = "Memcpy DtoH",
        [DIRECTION_D2D] = "Memcpy DtoD", [DIRECTION_P2P] = "Memcpy PtoP", [DIRECTION_H2H] = "Memcpy HtoH"};
    Names *names = &reader->trace->names;
    DeviceLane *lane = memory_zeroed(1, sizeof *lane);
    lane->reader = reader;
    lane->events = reader->trace->device;
    lane->memset_name = names_add(names, "Memset");
    for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
        char *pageable = memory_format("%s (pageable)", copies[direction]);
        lane->copy_names[false][direction] = names_add(names, copies[direction]);
        lane->copy_names[true][direction] = names_add(names, pageable);
        free(pageable);
    }
    return lane;
}

static void note_graph_node(DeviceLane *lane, uint64_t node)
{
    uint32_t *index = id_map_at(&lane->node_index, node, 0);
    if (*index == NONE) {
        *index = lane->nodes.count;
        *array_push(&lane->nodes) = node;
    }
    *array_push(&lane->captures) = (CaptureLink){lane->events.count, *index};
}

/* Returns the graph's node, or 0. */
static uint64_t describe_kernel(DeviceLane *lane, const KspanKernel *kernel, DeviceEvent *event)
{
    event->type = EVENT_KERNEL;
    event->name = reader_name(lane->reader, kernel->name);
    event->launch_shape = lookup_shape(&lane->lookups, lane->reader, &kernel->shape, kernel->work.registers);
    event->detail = NONE;
    return record_bytes(&kernel->work.head) >= sizeof *kernel ? kernel->graph_node : 0;
}

static uint64_t describe_transfer(DeviceLane *lane, const KspanTransfer *transfer, DeviceEvent *event)
{
    event->bytes = bytes_of(transfer->bytes);
    if (transfer->work.head.type == KSPAN_MEMSET) {
        event->type = EVENT_MEMSET;
        event->name = lane->memset_name;
    } else {
        bool pageable = transfer->work.head.flags & KSPAN_PAGEABLE;
        event->type = EVENT_MEMCPY;
        event->direction = direction_of(transfer->direction);
        event->flags |= pageable ? DEVICE_PAGEABLE : 0;
        event->name = lane->copy_names[pageable][event->direction];
    }
    return transfer->graph_node;
}

static void read_work(DeviceLane *lane, const KspanWork *work)
{
    Reader *reader = lane->reader;
    bool timed = work->start_ns && work->start_ns <= work->end_ns && work->end_ns < reader->time_limit_ns;
    if (timed && work->end_ns <= reader->file->header.kept_from_ns)
        return;
    if (timed && work->end_ns > lane->last_ns)
        lane->last_ns = work->end_ns;
    array_reserve(&lane->events, lane->events.count + 1);
    DeviceEvent *event = &lane->events.items[lane->events.count];
    *event = (DeviceEvent){.start_ns = timed ? work->start_ns + reader->clock_offset_ns : 0,
                           .end_ns = timed ? work->end_ns + reader->clock_offset_ns : 0,
                           .correlation = work->correlation,
                           .stream = lookup_stream(&lane->lookups, reader, work->device, work->stream_id),
                           .flags = timed ? 0 : DEVICE_UNTIMED};
    uint64_t node = work->head.type == KSPAN_KERNEL ? describe_kernel(lane, (const void *)work, event)
                                                    : describe_transfer(lane, (const void *)work, event);
    if (node)
        note_graph_node(lane, node);
    lane->events.count++;
}

/* Most records are timed kernels of no graph. False for any other. */
static inline bool read_plain_kernel(DeviceLane *lane, const KspanHead *head)
{
    Reader *reader = lane->reader;
    const KspanKernel *kernel = (const void *)head;
    const KspanWork *work = &kernel->work;
    if (head->type != KSPAN_KERNEL || record_bytes(head) != offsetof(KspanKernel, graph_node) ||
        work->start_ns <= reader->file->header.kept_from_ns || work->start_ns > work->end_ns ||
        work->end_ns >= reader->time_limit_ns)
        return false;
    lane->last_ns = work->end_ns > lane->last_ns ? work->end_ns : lane->last_ns;
    uint32_t stream = lookup_stream(&lane->lookups, reader, work->device, work->stream_id);
    uint32_t shape = lookup_shape(&lane->lookups, reader, &kernel->shape, work->registers);
    DeviceEvent *event = array_push(&lane->events);
    *event = (DeviceEvent){.start_ns = work->start_ns + reader->clock_offset_ns,
                           .end_ns = work->end_ns + reader->clock_offset_ns,
                           .launch_shape = shape,
                           .detail = NONE,
                           .name = reader_name(reader, kernel->name),
                           .correlation = work->correlation,
                           .stream = stream,
                           .type = EVENT_KERNEL};
    return true;
}

void device_lane_read(DeviceLane *lane, Records *records)
{
    Records walk = *records;
    for (const KspanHead *head; (head = records_next(&walk));) {
        if (read_plain_kernel(lane, head) || !record_is_work(head->type))
            continue;
        size_t least = head->type == KSPAN_KERNEL ? offsetof(KspanKernel, graph_node) : sizeof(KspanTransfer);
        if (record_bytes(head) >= least)
            read_work(lane, (const void *)head);
        else
            lane->skipped++;
    }
    *records = walk;
}

void device_lane_free(DeviceLane *lane)
{
    lane->reader->trace->device = lane->events;
    lane->reader->trace->health[HEALTH_SKIPPED_EVENTS] += lane->skipped;
    array_free(&lane->captures);
    array_free(&lane->nodes);
    id_map_free(&lane->node_index);
    free(lane);
}
