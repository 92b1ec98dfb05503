/* host_lane_link(): what can be settled only once every thread's records have been read. */
#include "import/native/host_lane.h"

#include <stdlib.h>

/* A graph may be cloned and instantiated over and over, but a chain of copies must end. */
enum {
    MOST_COPIES_OF_A_NODE = 1024
};

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_id_and_time(const void *left, const void *right)
{
    const RangeEdge *a = left, *b = right;
    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    return a->time_ns != b->time_ns ? compare(a->time_ns, b->time_ns) : compare(a->event, b->event);
}

static void end_at(HostEvent *event, int64_t end_ns)
{
    event->end_ns = value_max(event->start_ns, end_ns);
    event->flags &= ~HOST_UNFINISHED;
}

static void end_detached_ranges(HostLane *lane)
{
    RangeEdge *edges = lane->range_edges.items;
    if (lane->range_edges.count)
        qsort(edges, lane->range_edges.count, sizeof *edges, by_id_and_time);
    /* Several ranges may share an id, and one stop then ends them all. */
    const RangeEdge *stop = NULL;
    for (size_t i = lane->range_edges.count; i-- > 0;) {
        if (edges[i].event == NONE)
            stop = &edges[i];
        else if (stop && stop->id == edges[i].id)
            end_at(&lane->events.items[edges[i].event], stop->time_ns);
    }
}

/* Or UNKNOWN, if no window closed from then on. */
static int64_t first_closing_from(const HostLane *lane, int64_t time_ns)
{
    size_t low = 0, high = lane->window_closings.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (lane->window_closings.items[middle] < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low < lane->window_closings.count ? lane->window_closings.items[low] : UNKNOWN;
}

static void end_open_events(HostLane *lane, const DeviceLane *device)
{
    const Reader *reader = lane->reader;
    const KspanFile *header = &reader->file->header;
    if (header->window_closed_ns && header->window_closed_ns < reader->time_limit_ns)
        *array_push(&lane->window_closings) = header->window_closed_ns + reader->clock_offset_ns;
    if (lane->window_closings.count)
        qsort(lane->window_closings.items, lane->window_closings.count, sizeof(int64_t), value_order);
    /* A run that starts paused has a closing at its very start. */
    int64_t first_ns = first_closing_from(lane, (int64_t)(header->start_ns + reader->clock_offset_ns + 1));
    if (first_ns != UNKNOWN && first_ns < lane->last_opening_ns)
        trace_add_note(reader->trace, "The trace has several windows. The time between them counts as idle, "
                                      "and as a part of the step before it.");
    int64_t last_ns = value_max(lane->last_ns, device->last_ns);
    if (header->alive_ns < reader->time_limit_ns)
        last_ns = value_max(last_ns, header->alive_ns);
    last_ns += reader->clock_offset_ns;

    /* An ended helper's open ranges are part of its ordinary end. */
    bool expected = reader->helper && !reader->file->running;
    ARRAY_FOR_EACH (index, &lane->open) {
        HostEvent *event = &lane->events.items[*index];
        if (!(event->flags & HOST_UNFINISHED))
            continue;
        int64_t closing_ns = first_closing_from(lane, event->start_ns);
        if (closing_ns != UNKNOWN || expected)
            end_at(event, closing_ns != UNKNOWN ? closing_ns : last_ns);
        else
            event->end_ns = last_ns;
    }
}

static int by_start(const void *left, const void *right, void *context)
{
    const HostEvent *events = context;
    const EventUse *a = left, *b = right;
    int order = compare(events[a->event].start_ns, events[b->event].start_ns);
    return order ? order : compare(a->event, b->event);
}

static void link_waits(HostLane *lane)
{
    EventUse *uses = lane->event_uses.items;
    HostEvent *events = lane->events.items;
    for (size_t i = 1; i < lane->event_uses.count; i++) {
        if (by_start(&uses[i - 1], &uses[i], events) > 0) {
            qsort_r(uses, lane->event_uses.count, sizeof *uses, by_start, events);
            break;
        }
    }
    Trace *trace = lane->reader->trace;
    IdMap last_records = {0};
    ARRAY_FOR_EACH (use, &lane->event_uses) {
        uint32_t *record = id_map_at(&last_records, use->object, 0);
        HostEvent *event = &events[use->event];
        if (use->records) {
            *record = use->event;
        } else if (*record != NONE) {
            HostDetail detail =
                event->detail == NONE ? host_detail_empty() : trace->details.items[event->detail];
            detail.awaited = host_lane_correlate(lane, &events[*record]);
            event->detail = trace_add_detail(trace, &detail);
        }
    }
    id_map_free(&last_records);
}

/* The call that made the node, or the one that it is a copy of; or NONE. */
static uint32_t capture_of(const HostLane *lane, uint64_t id)
{
    for (int copies = 0; copies < MOST_COPIES_OF_A_NODE; copies++) {
        uint32_t index = id_map_get(&lane->node_index, id, 0);
        if (index == NONE)
            break;
        const GraphNode *node = &lane->nodes.items[index];
        if (!node->original)
            return node->call;
        id = node->original;
    }
    return NONE;
}

static void link_captures(const HostLane *lane, const DeviceLane *device)
{
    uint32_t *calls = memory_new(device->nodes.count, sizeof *calls);
    for (size_t i = 0; i < device->nodes.count; i++)
        calls[i] = capture_of(lane, device->nodes.items[i]);
    ARRAY_FOR_EACH (link, &device->captures)
        if (calls[link->host_event] != NONE)
            *array_push(&lane->reader->trace->captures) =
                (CaptureLink){link->device_event, calls[link->host_event]};
    free(calls);
}

static void move_untimed(HostLane *lane, DeviceLane *device)
{
    if (device->events.count == 0) {
        DeviceEvents empty = device->events;
        device->events = lane->untimed;
        lane->untimed = empty;
    }
    ARRAY_FOR_EACH (event, &lane->untimed)
        *array_push(&device->events) = *event;
}

/* Where NCCL is linked statically, only the call that destroys a split communicator tells its size. */
static void complete_communicators(const Reader *reader, bool several_ranks)
{
    HostDetail *details = reader->trace->details.items;
    IdMap sized = {0};
    for (size_t i = reader->first_detail; i < reader->trace->details.count; i++)
        if (details[i].communicator != NO_NAME && details[i].group_size > 0)
            *id_map_at(&sized, details[i].communicator, 0) = i;
    for (size_t i = reader->first_detail; i < reader->trace->details.count; i++) {
        uint32_t known = details[i].group_size > 0 ? NONE : id_map_get(&sized, details[i].communicator, 0);
        if (known == NONE)
            continue;
        details[i].group_size = details[known].group_size;
        details[i].group_rank = several_ranks ? -1 : details[known].group_rank;
    }
    id_map_free(&sized);
}

void host_lane_link(HostLane *lane, DeviceLane *device)
{
    Trace *trace = lane->reader->trace;
    end_detached_ranges(lane);
    end_open_events(lane, device);
    link_waits(lane);
    link_captures(lane, device);
    move_untimed(lane, device);
    virtual_memory_add_frees(&lane->hold_changes, trace);
    complete_communicators(lane->reader, lane->several_nccl_ranks);

    /* Alone in its communicator, every process would be rank 0. */
    if (trace->rank == UNKNOWN && lane->nccl_size > 1) {
        trace->rank = lane->nccl_rank;
        /* One process may drive several of NCCL's ranks, and then their count is not that of the processes.
         */
        trace->world_size = lane->several_nccl_ranks ? 0 : lane->nccl_size;
    }
}
