/* What the arguments of each kind of call add to its host event: details, memory events, and untimed work. */
#include "import/native/host_lane.h"

#include <stdio.h>

static HostDetail detail_of(const HostLane *lane, const HostEvent *event)
{
    return event->detail == NONE ? host_detail_empty() : lane->reader->trace->details.items[event->detail];
}

static void describe_collective(HostLane *lane, const KspanCollective *collective, HostEvent *event)
{
    HostDetail detail = detail_of(lane, event);
    if (collective->communicator) {
        char name[sizeof "0x" + 2 * sizeof collective->communicator];
        snprintf(name, sizeof name, "0x%llx", (unsigned long long)collective->communicator);
        detail.communicator = names_add(&lane->reader->trace->names, name);
    }
    detail.group_rank = value_max(collective->rank, -1);
    detail.group_size = value_max(collective->size, -1);
    detail.peer = value_max(collective->peer, -1);
    detail.bytes = bytes_of(collective->bytes);
    event->detail = trace_shared_detail(lane->reader->trace, &detail);

    lane->several_nccl_ranks |= collective->communicator == lane->nccl_communicator &&
                                collective->rank >= 0 && lane->nccl_size > 0 &&
                                collective->rank != lane->nccl_rank;
    /* The largest communicator stands for the job; of a process's ranks in it, the first. */
    if (collective->rank >= 0 &&
        (collective->size > lane->nccl_size ||
         (collective->size == lane->nccl_size && collective->rank < lane->nccl_rank))) {
        lane->nccl_communicator = collective->communicator;
        lane->nccl_size = collective->size;
        lane->nccl_rank = collective->rank;
    }
}

static void describe_sync(HostLane *lane, const KspanSync *sync, HostEvent *event, uint32_t index)
{
    uint8_t type = sync->call.head.type;
    if (event->flags & (HOST_CAPTURED | HOST_FAILED))
        return;
    if (sync->stream_id && sync->device >= 0 && type != KSPAN_EVENT_SYNC && type != KSPAN_DEVICE_SYNC) {
        HostDetail detail = detail_of(lane, event);
        detail.stream = lookup_stream(&lane->lookups, lane->reader, sync->device, sync->stream_id);
        event->detail = trace_shared_detail(lane->reader->trace, &detail);
    }
    if (type == KSPAN_EVENT_RECORD || type == KSPAN_STREAM_WAIT || type == KSPAN_EVENT_SYNC)
        *array_push(&lane->event_uses) = (EventUse){sync->object, index, type == KSPAN_EVENT_RECORD};
}

void host_lane_add_details(HostLane *lane, const KspanCall *call, uint32_t index)
{
    HostEvent *event = &lane->events.items[index];
    uint8_t type = call->head.type;
    const KspanCollective *collective = RECORD_AS(KspanCollective, &call->head);
    const KspanSync *sync = RECORD_AS(KspanSync, &call->head);
    if (type == KSPAN_COLLECTIVE && collective)
        describe_collective(lane, collective, event);
    else if (type >= KSPAN_EVENT_RECORD && type <= KSPAN_DEVICE_SYNC && sync)
        describe_sync(lane, sync, event, index);
}

static MemoryPlace place_of(const KspanMemory *memory)
{
    if (memory->memory == KSPAN_PINNED_MEMORY)
        return place_on_host(PLACE_PINNED);
    return place_on_gpu(value_max(memory->device, 0));
}

/* An allocation counts at its call's end and a free at its start, so that an address which one thread frees
 * and another gets is never held twice. */
static void add_memory_event(HostLane *lane, const KspanMemory *memory, const HostEvent *call)
{
    Trace *trace = lane->reader->trace;
    bool allocates = memory->call.head.type == KSPAN_ALLOCATE;
    if (!memory->address || memory->bytes > INT64_MAX)
        return;
    *array_push(&trace->memory) =
        (MemoryEvent){.time_ns = allocates ? value_max(call->start_ns, call->end_ns - 1) : call->start_ns,
                      .bytes = allocates ? (int64_t)memory->bytes : UNKNOWN,
                      .address = memory->address,
                      .totals = {UNKNOWN, UNKNOWN},
                      .place = trace_place(trace, place_of(memory)),
                      .thread = call->thread,
                      .source = MEMORY_DRIVER};
}

static void add_hold_change(HostLane *lane, const HostEvent *call, HoldChange change)
{
    change.time_ns = call->start_ns;
    change.thread = call->thread;
    change.order = lane->hold_changes.count;
    if (change.handle || change.type == KSPAN_UNMAP)
        *array_push(&lane->hold_changes) = change;
}

/* With no device record to say more, the device is not known, and the stream is the program's handle. */
static DeviceEvent *add_untimed(HostLane *lane, HostEvent *call, EventType type, uint64_t stream)
{
    DeviceEvent *event = array_push(&lane->untimed);
    *event = (DeviceEvent){.start_ns = call->start_ns,
                           .end_ns = call->start_ns,
                           .correlation = host_lane_correlate(lane, call),
                           .stream = lookup_stream(&lane->lookups, lane->reader, -1, stream & INT64_MAX),
                           .type = type,
                           .flags = DEVICE_UNTIMED};
    return event;
}

static void add_untimed_kernel(HostLane *lane, const KspanLaunch *launch, HostEvent *call)
{
    DeviceEvent *event = add_untimed(lane, call, EVENT_KERNEL, launch->stream);
    event->name = reader_name(lane->reader, launch->kernel);
    event->launch_shape = lookup_shape(&lane->lookups, lane->reader, &launch->shape, 0);
    event->detail = NONE;
}

static void add_untimed_transfer(HostLane *lane, const KspanCopy *copy, HostEvent *call)
{
    bool fills = copy->call.head.type == KSPAN_FILL;
    if (copy->bytes == 0)
        return;
    DeviceEvent *event = add_untimed(lane, call, fills ? EVENT_MEMSET : EVENT_MEMCPY, copy->stream);
    event->bytes = bytes_of(copy->bytes);
    event->direction = fills ? DIRECTION_UNKNOWN : direction_of(copy->direction);
    event->name = fills ? lane->device->memset_name : lane->device->copy_names[false][event->direction];
}

void host_lane_add_effects(HostLane *lane, const KspanCall *call, uint32_t index)
{
    HostEvent *event = &lane->events.items[index];
    const KspanHead *head = &call->head;
    const KspanLaunch *launch = RECORD_AS(KspanLaunch, head);
    const KspanCopy *copy = RECORD_AS(KspanCopy, head);
    const KspanMemory *memory = RECORD_AS(KspanMemory, head);
    const KspanMapping *mapping = RECORD_AS(KspanMapping, head);
    if (call->result != 0)
        return;
    if (head->type == KSPAN_LAUNCH && launch)
        add_untimed_kernel(lane, launch, event);
    else if ((head->type == KSPAN_COPY || head->type == KSPAN_FILL) && copy)
        add_untimed_transfer(lane, copy, event);
    else if (head->type >= KSPAN_MAP && head->type <= KSPAN_RETAIN && mapping)
        add_hold_change(lane, event,
                        (HoldChange){.type = head->type,
                                     .handle = mapping->handle,
                                     .address = mapping->address,
                                     .bytes = mapping->bytes});
    else if (head->type == KSPAN_FREE && memory && memory->memory == KSPAN_VIRTUAL_MEMORY)
        add_hold_change(lane, event, (HoldChange){.type = KSPAN_FREE, .handle = memory->address});
    else if ((head->type == KSPAN_ALLOCATE || head->type == KSPAN_FREE) && memory)
        add_memory_event(lane, memory, event);
}
