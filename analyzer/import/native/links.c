/* Links events to each other, which is possible only once the records of all threads have been read.
 *
 * For example, thread 2 may be read before thread 1, and yet depend on it in each of these ways:
 *
 *     thread 1                              thread 2                       result
 *     100  start of range "request", id 7   300  stop of id 7              the range lasts 100..300
 *     110  cudaEventRecord(e)               150  cudaEventSynchronize(e)   the wait awaits the call at 110
 *     120  captured launch makes node 11    160  node 21 is a copy of 11   a kernel that ran as node 21 is
 *                                                                          linked to the launch at 120
 *
 * The parsers collect these facts in lists. Each function here sorts or indexes one list, and applies it.
 * Events that still have no end then end when their window closed, or else at the end of the trace. */
#include "import/native/host_parser.h"

#include "base/sorted.h"

#include <stdlib.h>

/* A graph may be cloned and instantiated many times. This limit stops a cycle of copies in a damaged file. */
enum {
    MOST_COPIES_OF_A_NODE = 1024
};

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_id_and_time(const void *left, const void *right)
{
    const RangeEndpoint *a = left, *b = right;
    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    return a->time_ns != b->time_ns ? compare(a->time_ns, b->time_ns) : compare(a->event, b->event);
}

static void end_at(HostEvent *event, int64_t end_ns)
{
    event->end_ns = value_max(event->start_ns, end_ns);
    event->flags &= ~HOST_UNFINISHED;
}

static void stop_range(HostEvent *range, const RangeEndpoint *stop)
{
    end_at(range, stop->time_ns);
    if (range->flags & HOST_MAY_CROSS && range->thread != stop->thread)
        range->flags |= HOST_CHANGES_THREAD;
}

static void end_detached_ranges(HostParser *parser)
{
    RangeEndpoint *endpoints = parser->range_endpoints.items;
    if (parser->range_endpoints.count)
        qsort(endpoints, parser->range_endpoints.count, sizeof *endpoints, by_id_and_time);
    /* Several ranges may share an id, and one stop then ends them all. */
    const RangeEndpoint *stop = NULL;
    for (size_t i = parser->range_endpoints.count; i-- > 0;) {
        if (endpoints[i].event == NONE)
            stop = &endpoints[i];
        else if (stop && stop->id == endpoints[i].id)
            stop_range(&parser->events.items[endpoints[i].event], stop);
    }
}

/* Returns the first time at or after `time_ns` when a window closed, or UNKNOWN. */
static int64_t first_closing_from(const HostParser *parser, int64_t time_ns)
{
    size_t low =
        PARTITION_POINT(at, 0, parser->window_closings.count, parser->window_closings.items[at] < time_ns);
    return low < parser->window_closings.count ? parser->window_closings.items[low] : UNKNOWN;
}

static void end_open_events(HostParser *parser, const DeviceParser *device)
{
    FileImport *import = parser->import;
    const KspanFile *header = &import->file->header;
    if (header->window_closed_ns && header->window_closed_ns < import->time_limit_ns)
        *array_push(&parser->window_closings) = header->window_closed_ns + import->clock_offset_ns;
    if (parser->window_closings.count)
        qsort(parser->window_closings.items, parser->window_closings.count, sizeof(int64_t), value_order);
    int64_t last_ns = value_max(parser->last_ns, device->last_ns);
    if (header->alive_ns < import->time_limit_ns)
        last_ns = value_max(last_ns, header->alive_ns);
    import->last_ns = last_ns += import->clock_offset_ns;
    if (header->state == KSPAN_RUNNING && !import->helper)
        import->trace->run.alive_ns = value_max(import->trace->run.alive_ns, last_ns);

    /* Helpers are normally killed, so their open ranges do not count as unfinished. */
    bool expected = import->helper && !import->file->running;
    ARRAY_FOR_EACH (index, &parser->open) {
        HostEvent *event = &parser->events.items[*index];
        if (!(event->flags & HOST_UNFINISHED))
            continue;
        int64_t closing_ns = first_closing_from(parser, event->start_ns);
        if (closing_ns != UNKNOWN || expected)
            end_at(event, closing_ns != UNKNOWN ? closing_ns : last_ns);
        else
            event->end_ns = last_ns;
    }
}

static int by_start(const void *left, const void *right, void *context)
{
    const HostEvent *events = context;
    const CudaEventUse *a = left, *b = right;
    int order = compare(events[a->event].start_ns, events[b->event].start_ns);
    return order ? order : compare(a->event, b->event);
}

static void link_waits(HostParser *parser)
{
    CudaEventUse *uses = parser->event_uses.items;
    HostEvent *events = parser->events.items;
    for (size_t i = 1; i < parser->event_uses.count; i++) {
        if (by_start(&uses[i - 1], &uses[i], events) > 0) {
            qsort_r(uses, parser->event_uses.count, sizeof *uses, by_start, events);
            break;
        }
    }
    Trace *trace = parser->import->trace;
    IdMap last_records = {0};
    ARRAY_FOR_EACH (use, &parser->event_uses) {
        uint32_t *record = id_map_at(&last_records, use->object, 0);
        HostEvent *event = &events[use->event];
        if (use->records) {
            *record = use->event;
        } else if (*record != NONE) {
            HostDetail detail = trace_detail_of(trace, event);
            detail.awaited = host_parser_correlate(parser, &events[*record]);
            event->detail = trace_add_detail(trace, &detail);
        }
    }
    id_map_free(&last_records);
}

/* Returns the call that made a node, following copies back to their original. Returns NONE if it is not
 * known. */
static uint32_t capture_of(const HostParser *parser, uint64_t id)
{
    for (int copies = 0; copies < MOST_COPIES_OF_A_NODE; copies++) {
        uint32_t index = id_map_get(&parser->node_index, id, 0);
        if (index == NONE)
            break;
        const GraphNode *node = &parser->nodes.items[index];
        if (!node->original)
            return node->call;
        id = node->original;
    }
    return NONE;
}

static void link_captures(const HostParser *parser, const DeviceParser *device)
{
    uint32_t *calls = memory_new(device->nodes.count, sizeof *calls);
    for (size_t i = 0; i < device->nodes.count; i++)
        calls[i] = capture_of(parser, device->nodes.items[i]);
    ARRAY_FOR_EACH (link, &device->captures)
        if (calls[link->host_event] != NONE)
            *array_push(&parser->import->trace->captures) =
                (CaptureLink){link->device_event, calls[link->host_event]};
    free(calls);
}

static void move_untimed(HostParser *parser, DeviceParser *device)
{
    if (device->events.count == 0) {
        DeviceEvents empty = device->events;
        device->events = parser->untimed;
        parser->untimed = empty;
    }
    ARRAY_FOR_EACH (event, &parser->untimed)
        *array_push(&device->events) = *event;
}

/* If NCCL is linked statically, only the call that destroys a split communicator records its size. This
 * copies the size and the rank to the communicator's other calls. */
static void complete_communicators(const FileImport *import, bool several_ranks)
{
    HostDetail *details = import->trace->details.items;
    IdMap sized = {0};
    for (size_t i = import->first_detail; i < import->trace->details.count; i++)
        if (details[i].communicator != NO_NAME && details[i].group_size > 0)
            *id_map_at(&sized, details[i].communicator, 0) = i;
    for (size_t i = import->first_detail; i < import->trace->details.count; i++) {
        uint32_t known = details[i].group_size > 0 ? NONE : id_map_get(&sized, details[i].communicator, 0);
        if (known == NONE)
            continue;
        details[i].group_size = details[known].group_size;
        details[i].group_rank = several_ranks ? -1 : details[known].group_rank;
    }
    id_map_free(&sized);
}

void host_parser_link(HostParser *parser, DeviceParser *device)
{
    Trace *trace = parser->import->trace;
    host_parser_end_thread(parser);
    end_detached_ranges(parser);
    end_open_events(parser, device);
    operators_finish(&parser->operators, parser->events.items);
    link_waits(parser);
    link_captures(parser, device);
    move_untimed(parser, device);
    virtual_memory_add_frees(&parser->reference_changes, trace);
    complete_communicators(parser->import, parser->several_nccl_ranks);
    host_parser_keep_recorded_part(parser);

    /* A communicator of size 1 says nothing about the job: every process would be rank 0. */
    if (trace->rank == UNKNOWN && parser->nccl_size > 1) {
        trace->rank = parser->nccl_rank;
        /* If one process drives several NCCL ranks, the communicator's size is not the number of
         * processes. */
        trace->world_size = parser->several_nccl_ranks ? 0 : parser->nccl_size;
    }
}
