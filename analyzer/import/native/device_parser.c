#include "import/native/device_parser.h"

#include <stdlib.h>

DeviceParser *device_parser_new(FileImport *import)
{
    static const char *const copies[DIRECTION_COUNT] = {
        [DIRECTION_UNKNOWN] = "Memcpy",  [DIRECTION_H2D] = "Memcpy HtoD", [DIRECTION_D2H] = "Memcpy DtoH",
        [DIRECTION_D2D] = "Memcpy DtoD", [DIRECTION_P2P] = "Memcpy PtoP", [DIRECTION_H2H] = "Memcpy HtoH"};
    Names *names = &import->trace->names;
    DeviceParser *parser = memory_zeroed(1, sizeof *parser);
    parser->import = import;
    parser->events = import->trace->device;
    parser->memset_name = names_add(names, "Memset");
    for (int direction = 0; direction < DIRECTION_COUNT; direction++) {
        char *pageable = memory_format("%s (pageable)", copies[direction]);
        parser->copy_names[false][direction] = names_add(names, copies[direction]);
        parser->copy_names[true][direction] = names_add(names, pageable);
        free(pageable);
    }
    return parser;
}

static void note_graph_node(DeviceParser *parser, uint64_t node)
{
    uint32_t *index = id_map_at(&parser->node_index, node, 0);
    if (*index == NONE) {
        *index = parser->nodes.count;
        *array_push(&parser->nodes) = node;
    }
    *array_push(&parser->captures) = (CaptureLink){parser->events.count, *index};
}

/* This and describe_transfer() return the id of the event's graph node, or 0 if it is not in a graph. */
static uint64_t describe_kernel(DeviceParser *parser, const KspanKernel *kernel, DeviceEvent *event)
{
    event->type = EVENT_KERNEL;
    event->name = file_import_name(parser->import, kernel->name);
    event->launch_shape =
        lookup_shape(&parser->cache, parser->import, &kernel->shape, kernel->work.registers);
    event->detail = NONE;
    return record_bytes(&kernel->work.head) >= sizeof *kernel ? kernel->graph_node : 0;
}

static uint64_t describe_transfer(DeviceParser *parser, const KspanTransfer *transfer, DeviceEvent *event)
{
    event->bytes = bytes_from_record(transfer->bytes);
    if (transfer->work.head.type == KSPAN_MEMSET) {
        event->type = EVENT_MEMSET;
        event->name = parser->memset_name;
    } else {
        bool pageable = transfer->work.head.flags & KSPAN_PAGEABLE;
        event->type = EVENT_MEMCPY;
        event->direction = direction_from_record(transfer->direction);
        event->flags |= (pageable ? DEVICE_PAGEABLE : 0) |
                        (transfer->work.head.flags & KSPAN_MIGRATION ? DEVICE_MIGRATION : 0) |
                        (transfer->work.head.flags & KSPAN_PREFETCH ? DEVICE_PREFETCH : 0);
        event->name = parser->copy_names[pageable][event->direction];
    }
    return transfer->graph_node;
}

static void read_device_event(DeviceParser *parser, const KspanWork *work)
{
    FileImport *import = parser->import;
    bool timed = work->start_ns && work->start_ns <= work->end_ns && work->end_ns < import->time_limit_ns;
    if (timed && !file_import_keeps(import, work->start_ns, work->end_ns))
        return;
    if (timed && work->end_ns > parser->last_ns)
        parser->last_ns = work->end_ns;
    array_reserve(&parser->events, parser->events.count + 1);
    DeviceEvent *event = &parser->events.items[parser->events.count];
    *event = (DeviceEvent){.start_ns = timed ? work->start_ns + import->clock_offset_ns : 0,
                           .end_ns = timed ? work->end_ns + import->clock_offset_ns : 0,
                           .correlation = work->correlation,
                           .stream = lookup_stream(&parser->cache, import, work->device, work->stream_id),
                           .flags = (timed ? 0 : DEVICE_UNTIMED) |
                                    (work->head.flags & KSPAN_CARRIED ? DEVICE_LAUNCHED_EARLIER : 0)};
    uint64_t node = work->head.type == KSPAN_KERNEL ? describe_kernel(parser, (const void *)work, event)
                                                    : describe_transfer(parser, (const void *)work, event);
    if (node)
        note_graph_node(parser, node);
    parser->events.count++;
}

static void read_page_faults(DeviceParser *parser, const KspanPageFaults *record)
{
    const FileImport *import = parser->import;
    if (!record || record->work.start_ns > record->work.end_ns ||
        record->work.end_ns >= import->time_limit_ns)
        parser->skipped++;
    else if (file_import_keeps(import, record->work.start_ns, record->work.end_ns))
        trace_add_page_faults(import->trace,
                              (PageFaults){record->work.start_ns + import->clock_offset_ns,
                                           record->work.end_ns + import->clock_offset_ns,
                                           record->on_cpu ? -1 : record->work.device, record->count});
}

/* The fast path for most records: timed kernels that are not in a graph. Returns false for any other
 * record. */
static inline bool read_plain_kernel(DeviceParser *parser, const KspanHead *head)
{
    FileImport *import = parser->import;
    const KspanKernel *kernel = (const void *)head;
    const KspanWork *work = &kernel->work;
    if (head->type != KSPAN_KERNEL || head->flags & KSPAN_CARRIED ||
        record_bytes(head) != offsetof(KspanKernel, graph_node) || work->start_ns <= import->kept_from_ns ||
        work->start_ns > work->end_ns || work->end_ns >= import->time_limit_ns)
        return false;
    parser->last_ns = work->end_ns > parser->last_ns ? work->end_ns : parser->last_ns;
    uint32_t stream = lookup_stream(&parser->cache, import, work->device, work->stream_id);
    uint32_t shape = lookup_shape(&parser->cache, import, &kernel->shape, work->registers);
    DeviceEvent *event = array_push(&parser->events);
    *event = (DeviceEvent){.start_ns = work->start_ns + import->clock_offset_ns,
                           .end_ns = work->end_ns + import->clock_offset_ns,
                           .launch_shape = shape,
                           .detail = NONE,
                           .name = file_import_name(import, kernel->name),
                           .correlation = work->correlation,
                           .stream = stream,
                           .type = EVENT_KERNEL};
    return true;
}

void device_parser_read(DeviceParser *parser, Records *records)
{
    Records walk = *records;
    for (const KspanHead *head; (head = records_next(&walk));) {
        if (read_plain_kernel(parser, head))
            continue;
        if (head->type == KSPAN_PAGE_FAULTS)
            read_page_faults(parser, RECORD_AS(KspanPageFaults, head));
        if (!record_is_work(head->type))
            continue;
        size_t least = head->type == KSPAN_KERNEL ? offsetof(KspanKernel, graph_node) : sizeof(KspanTransfer);
        if (record_bytes(head) >= least)
            read_device_event(parser, (const void *)head);
        else
            parser->skipped++;
    }
    *records = walk;
}

void device_parser_free(DeviceParser *parser)
{
    parser->import->trace->device = parser->events;
    parser->import->trace->health[HEALTH_SKIPPED_EVENTS] += parser->skipped;
    ARRAY_FOR_EACH (stream, &parser->import->default_streams)
        trace_mark_default_stream(parser->import->trace, *stream);
    array_free(&parser->captures);
    array_free(&parser->nodes);
    id_map_free(&parser->node_index);
    free(parser);
}
