/* Reads the arguments of calls, which give details, memory events, and device events for work that was not
 * timed. */
#include "import/native/host_parser.h"

#include <stdio.h>

static void describe_collective(HostParser *parser, const KspanCollective *collective, HostEvent *event)
{
    HostDetail detail = trace_detail_of(parser->import->trace, event);
    if (collective->communicator) {
        char name[sizeof "0x" + 2 * sizeof collective->communicator];
        snprintf(name, sizeof name, "0x%llx", (unsigned long long)collective->communicator);
        detail.communicator = names_add(&parser->import->trace->names, name);
    }
    detail.group_rank = value_max(collective->rank, -1);
    detail.group_size = value_max(collective->size, -1);
    detail.peer = value_max(collective->peer, -1);
    detail.source_peer = collective->source <= INT32_MAX ? (int32_t)collective->source - 1 : -1;
    detail.bytes = bytes_from_record(collective->bytes);
    event->detail = trace_shared_detail(parser->import->trace, &detail);

    parser->several_nccl_ranks |= collective->communicator == parser->nccl_communicator &&
                                  collective->rank >= 0 && parser->nccl_size > 0 &&
                                  collective->rank != parser->nccl_rank;
    /* The largest communicator is taken to be the whole job. If the process has several ranks in it, the
     * lowest is its rank. */
    if (collective->rank >= 0 &&
        (collective->size > parser->nccl_size ||
         (collective->size == parser->nccl_size && collective->rank < parser->nccl_rank))) {
        parser->nccl_communicator = collective->communicator;
        parser->nccl_size = collective->size;
        parser->nccl_rank = collective->rank;
    }
}

void host_parser_link_request(HostParser *parser, uint32_t call)
{
    Trace *trace = parser->import->trace;
    if (call == NONE)
        return;
    HostEvent *started = &parser->events.items[call], *wait = &parser->events.items[parser->events.count - 1];
    if (started == wait || started->type != EVENT_COMMUNICATION || wait->type != EVENT_COMMUNICATION)
        return;
    HostDetail detail = trace_detail_of(parser->import->trace, started);
    if (!detail.awaited)
        started->detail = trace_add_detail(trace, &detail);
    trace->details.items[started->detail].awaited = host_parser_correlate(parser, wait);
}

static void describe_sync(HostParser *parser, const KspanSync *sync, HostEvent *event, uint32_t index)
{
    uint8_t type = sync->call.head.type;
    if (event->flags & (HOST_CAPTURED | HOST_FAILED))
        return;
    if (sync->stream_id && sync->device >= 0 && type != KSPAN_EVENT_SYNC && type != KSPAN_DEVICE_SYNC) {
        HostDetail detail = trace_detail_of(parser->import->trace, event);
        detail.stream = lookup_stream(&parser->cache, parser->import, sync->device, sync->stream_id);
        event->detail = trace_shared_detail(parser->import->trace, &detail);
    }
    if (type == KSPAN_EVENT_RECORD || type == KSPAN_STREAM_WAIT || type == KSPAN_EVENT_SYNC)
        *array_push(&parser->event_uses) = (CudaEventUse){sync->object, index, type == KSPAN_EVENT_RECORD};
}

MemoryPlace place_of_memory(uint32_t memory_kind, int32_t device)
{
    if (memory_kind == KSPAN_PINNED_MEMORY)
        return place_on_host(PLACE_PINNED);
    return place_on_gpu(value_max(device, 0));
}

/* A failed call may not know its device. That of the thread's last allocation is then the best guess. */
static void add_failed_allocation(HostParser *parser, const KspanMemory *memory, const HostEvent *call)
{
    Trace *trace = parser->import->trace;
    NameId place = trace_place(trace, place_of_memory(memory->memory, memory->device));
    if (memory->device < 0 && memory->memory != KSPAN_PINNED_MEMORY && parser->last_gpu != NO_NAME)
        place = parser->last_gpu;
    AllocatorState state = allocator_state_unknown(call->start_ns, place, call->thread);
    state.requested_bytes = memory->bytes > INT64_MAX ? INT64_MAX : (int64_t)memory->bytes;
    state.source = MEMORY_DRIVER;
    *array_push(&trace->allocator_states) = state;
}

void host_parser_add_details(HostParser *parser, const KspanCall *call, uint32_t index)
{
    HostEvent *event = &parser->events.items[index];
    uint8_t type = call->head.type;
    const KspanCollective *collective = RECORD_AS(KspanCollective, &call->head);
    const KspanSync *sync = RECORD_AS(KspanSync, &call->head);
    const KspanMemory *memory = RECORD_AS(KspanMemory, &call->head);
    if (type == KSPAN_COLLECTIVE && collective)
        describe_collective(parser, collective, event);
    else if (type >= KSPAN_EVENT_RECORD && type <= KSPAN_DEVICE_SYNC && sync)
        describe_sync(parser, sync, event, index);
    else if (type == KSPAN_ALLOCATE && memory && call->result == KSPAN_NO_MEMORY && call->end_ns)
        add_failed_allocation(parser, memory, event);
}

/* An allocation takes effect at the end of its call, and a free at the start. So when one thread frees an
 * address and another thread allocates it, the address is never counted twice. */
static void add_memory_event(HostParser *parser, const KspanMemory *memory, const HostEvent *call)
{
    Trace *trace = parser->import->trace;
    bool allocates = memory->call.head.type == KSPAN_ALLOCATE;
    if (!memory->address || memory->bytes > INT64_MAX)
        return;
    NameId place = trace_place(trace, place_of_memory(memory->memory, memory->device));
    if (allocates && memory->device >= 0)
        parser->last_gpu = place;
    *array_push(&trace->memory) =
        (MemoryEvent){.time_ns = allocates ? value_max(call->start_ns, call->end_ns - 1) : call->start_ns,
                      .bytes = allocates ? (int64_t)memory->bytes : UNKNOWN,
                      .address = memory->address,
                      .totals = {UNKNOWN, UNKNOWN},
                      .place = place,
                      .thread = call->thread,
                      .source = MEMORY_DRIVER};
}

static void add_reference_change(HostParser *parser, const HostEvent *call, ReferenceChange change)
{
    change.time_ns = call->start_ns;
    change.thread = call->thread;
    change.order = parser->reference_changes.count;
    if (change.handle || change.type == KSPAN_UNMAP)
        *array_push(&parser->reference_changes) = change;
}

/* Without a device record, the device is unknown (-1), and the program's stream handle serves as the
 * stream's id. */
static DeviceEvent *add_untimed(HostParser *parser, HostEvent *call, EventType type, uint64_t stream)
{
    DeviceEvent *event = array_push(&parser->untimed);
    *event = (DeviceEvent){.start_ns = call->start_ns,
                           .end_ns = call->start_ns,
                           .correlation = host_parser_correlate(parser, call),
                           .stream = lookup_stream(&parser->cache, parser->import, -1, stream & INT64_MAX),
                           .type = type,
                           .flags = DEVICE_UNTIMED};
    return event;
}

static void add_untimed_kernel(HostParser *parser, const KspanLaunch *launch, HostEvent *call)
{
    DeviceEvent *event = add_untimed(parser, call, EVENT_KERNEL, launch->stream);
    event->name = file_import_name(parser->import, launch->kernel);
    event->launch_shape = lookup_shape(&parser->cache, parser->import, &launch->shape, 0);
    event->detail = NONE;
}

static void add_untimed_transfer(HostParser *parser, const KspanCopy *copy, HostEvent *call)
{
    bool fills = copy->call.head.type == KSPAN_FILL;
    if (copy->bytes == 0)
        return;
    DeviceEvent *event = add_untimed(parser, call, fills ? EVENT_MEMSET : EVENT_MEMCPY, copy->stream);
    event->bytes = bytes_from_record(copy->bytes);
    event->direction = fills ? DIRECTION_UNKNOWN : direction_from_record(copy->direction);
    event->name = fills ? parser->device->memset_name : parser->device->copy_names[false][event->direction];
}

void host_parser_add_effects(HostParser *parser, const KspanCall *call, uint32_t index)
{
    HostEvent *event = &parser->events.items[index];
    const KspanHead *head = &call->head;
    const KspanLaunch *launch = RECORD_AS(KspanLaunch, head);
    const KspanCopy *copy = RECORD_AS(KspanCopy, head);
    const KspanMemory *memory = RECORD_AS(KspanMemory, head);
    const KspanMapping *mapping = RECORD_AS(KspanMapping, head);
    if (call->result != 0)
        return;
    if (head->type == KSPAN_LAUNCH && launch)
        add_untimed_kernel(parser, launch, event);
    else if ((head->type == KSPAN_COPY || head->type == KSPAN_FILL) && copy)
        add_untimed_transfer(parser, copy, event);
    else if (head->type >= KSPAN_MAP && head->type <= KSPAN_RETAIN && mapping)
        add_reference_change(parser, event,
                             (ReferenceChange){.type = head->type,
                                               .handle = mapping->handle,
                                               .address = mapping->address,
                                               .bytes = mapping->bytes});
    else if (head->type == KSPAN_FREE && memory && memory->memory == KSPAN_VIRTUAL_MEMORY)
        add_reference_change(parser, event, (ReferenceChange){.type = KSPAN_FREE, .handle = memory->address});
    else if ((head->type == KSPAN_ALLOCATE || head->type == KSPAN_FREE) && memory)
        add_memory_event(parser, memory, event);
}
