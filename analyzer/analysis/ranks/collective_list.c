#include "analysis/ranks/collective_list.h"

#include <stdlib.h>

typedef struct {
    const Model *model;
    const HostEvent *events;
    CollectiveList list;
    IdMap by_event; /* a host event -> the collective that it belongs to */
    ARRAY(GroupKernel) group_kernels;
} Lister;

static Collective *add_collective(Lister *lister, int64_t made_ns, uint32_t step)
{
    Collective *collective = array_push(&lister->list);
    *collective = (Collective){.made_ns = made_ns,
                               .start_ns = UNKNOWN,
                               .end_ns = UNKNOWN,
                               .bytes = UNKNOWN,
                               .id = UNKNOWN,
                               .device = UNKNOWN,
                               .event = NONE,
                               .step = step,
                               .previous = NONE,
                               .group_rank = -1,
                               .group_size = -1,
                               .peer = -1,
                               .operation = OPERATION_OTHER};
    return collective;
}

static const HostDetail *detail_at(const Lister *lister, uint32_t index)
{
    return index == NONE ? NULL : &lister->model->trace->details.items[index];
}

/* What the framework states counts for more than the event's own name. */
static Operation operation_told(const Lister *lister, NameId name, const HostDetail *detail)
{
    Operation stated =
        detail ? model_name_kind(lister->model, detail->collective).operation : OPERATION_OTHER;
    return stated != OPERATION_OTHER ? stated : model_name_kind(lister->model, name).operation;
}

/* Some NCCL calls give the size of what one rank receives. Their input is that times the number of ranks. */
static int64_t input_bytes(const Model *model, NameId name, const HostDetail *detail)
{
    bool per_rank = model_name_is(model, name, NAME_COUNTS_OUTPUT);
    int64_t bytes = detail->bytes;
    return per_rank && (detail->group_size < 1 || __builtin_mul_overflow(bytes, detail->group_size, &bytes))
               ? UNKNOWN
               : bytes;
}

/* PyTorch's arguments give the peer as a rank of the job, so the other end is this trace's rank. The two ends
 * must come from one event, because other events count ranks within the group. */
static void describe_ends(const Lister *lister, Collective *collective, const HostDetail *detail)
{
    if (collective->peer >= 0 && collective->group_rank >= 0)
        return;
    bool counts_in_job = detail->collective != NO_NAME && detail->peer >= 0;
    collective->peer = value_max(collective->peer, detail->peer);
    collective->group_rank = counts_in_job ? (int32_t)value_min(lister->model->trace->rank, INT32_MAX)
                                           : value_max(collective->group_rank, detail->group_rank);
}

static void describe_size(const Lister *lister, Collective *collective, NameId name, const HostDetail *detail)
{
    Operation operation = operation_told(lister, name, detail);
    /* An all-to-all may be made of one send and one receive for each peer. */
    if (collective->operation == OPERATION_ALL_TO_ALL && operation == OPERATION_SEND)
        collective->bytes = value_add(value_max(collective->bytes, 0), detail->bytes);
    else if (collective->bytes == UNKNOWN &&
             (operation != OPERATION_RECV || collective->operation == operation))
        collective->bytes = input_bytes(lister->model, name, detail);
}

/* Adds what one event knows. The first event that knows a fact decides it. */
static void describe(const Lister *lister, Collective *collective, NameId name, uint32_t detail_index)
{
    const HostDetail *detail = detail_at(lister, detail_index);
    if (collective->operation == OPERATION_OTHER)
        collective->operation = operation_told(lister, name, detail);
    if (!detail)
        return;
    if (collective->communicator == NO_NAME)
        collective->communicator = detail->communicator;
    if (collective->members == NO_NAME)
        collective->members = detail->members;
    if (collective->id == UNKNOWN)
        collective->id = detail->collective_id;
    collective->group_size = value_max(collective->group_size, detail->group_size);
    describe_ends(lister, collective, detail);
    if (detail->bytes >= 0)
        describe_size(lister, collective, name, detail);
}

static bool states_collective(const Lister *lister, const HostEvent *event)
{
    const HostDetail *detail = event->type == EVENT_OPERATOR ? detail_at(lister, event->detail) : NULL;
    return detail && detail->collective != NO_NAME;
}

/* Adds what the operators at and above a host event know. */
static void describe_from_operators(const Lister *lister, Collective *collective, uint32_t index)
{
    for (int level = 0; index != NONE && level < MOST_LEVELS_IN_A_COLLECTIVE; level++) {
        const HostEvent *event = &lister->events[index];
        if (event->type == EVENT_COMMUNICATION)
            return;
        if (states_collective(lister, event) || model_communicates(lister->model, event))
            describe(lister, collective, event->name, event->detail);
        index = lister->model->host[index].parent;
    }
}

/* The collective that contains this host event, or NONE. PyTorch's range may stay open while the thread goes
 * on, so what an operator does under that range is not a part of it. */
static uint32_t collective_above(const Lister *lister, uint32_t index)
{
    bool in_operator = false;
    for (int level = 0; index != NONE && level < MOST_LEVELS_IN_A_COLLECTIVE; level++) {
        const HostEvent *event = &lister->events[index];
        if (in_operator && model_name_is(lister->model, event->name, NAME_PYTORCH_COLLECTIVE))
            return NONE;
        uint32_t found = event->type == EVENT_COMMUNICATION || states_collective(lister, event)
                             ? id_map_get(&lister->by_event, index, 0)
                             : NONE;
        if (found != NONE)
            return found;
        in_operator |=
            event->type == EVENT_OPERATOR || model_call_kind(lister->model, event) == CALL_GRAPH_LAUNCH;
        index = lister->model->host[index].parent;
    }
    return NONE;
}

/* In a batch of sends and receives, each has only an operator, and one range follows for all of them. */
static bool states_send_or_receive(const Lister *lister, const HostEvent *event)
{
    if (!states_collective(lister, event))
        return false;
    Operation operation = operation_told(lister, event->name, detail_at(lister, event->detail));
    return operation == OPERATION_SEND || operation == OPERATION_RECV;
}

/* The collective that a call is a part of, or NONE if it begins one. */
static uint32_t collective_joined(const Lister *lister, uint32_t index)
{
    const HostEvent *event = &lister->events[index];
    uint32_t outer = event->type == EVENT_COMMUNICATION
                         ? collective_above(lister, lister->model->host[index].parent)
                         : NONE;
    if (outer >= lister->list.count)
        return NONE;
    bool begins = model_name_is(lister->model, event->name, NAME_PYTORCH_COLLECTIVE) &&
                  !lister->list.items[outer].awaits_group;
    return begins ? NONE : outer;
}

static void add_call(Lister *lister, uint32_t index, uint32_t *last_of_thread)
{
    const Model *model = lister->model;
    const HostEvent *event = &lister->events[index];
    uint32_t found = collective_joined(lister, index);
    if (found == NONE) {
        found = lister->list.count;
        Collective *added = add_collective(lister, event->start_ns, model->host[index].step);
        added->event = index;
        added->previous = *last_of_thread;
        *last_of_thread = found;
    }
    *id_map_at(&lister->by_event, index, 0) = found;
    Collective *collective = &lister->list.items[found];
    collective->awaits_group = event->type == EVENT_OPERATOR;
    describe(lister, collective, event->name, event->detail);
    if (model_name_is(model, event->name, NAME_PYTORCH_COLLECTIVE))
        describe_from_operators(lister, collective, model->host[index].parent);
    /* Gloo and MPI move the data on the host, so the times of the event are the times of the collective. */
    if (!(event->flags & HOST_UNFINISHED) && model_name_is(model, event->name, NAME_HOST_COLLECTIVE)) {
        collective->start_ns = event->start_ns;
        collective->end_ns = event->end_ns;
    }
}

static void list_calls(Lister *lister)
{
    const Trace *trace = lister->model->trace;
    uint32_t *last_of_thread = memory_new_indexes(trace->threads.count);
    ARRAY_FOR_EACH (event, &trace->host)
        if ((event->type == EVENT_COMMUNICATION || states_send_or_receive(lister, event)) &&
            !(event->flags & (HOST_CAPTURED | HOST_FAILED)))
            add_call(lister, event - trace->host.items, &last_of_thread[event->thread]);
    free(last_of_thread);
}

static bool ends_group(const Lister *lister, const Collective *collective)
{
    return collective->operation == OPERATION_OTHER &&
           model_name_is(lister->model, lister->events[collective->event].name, NAME_ENDS_GROUP);
}

/* A barrier before or after a collective's main kernel has the same operator, but moves none of its data. */
static Collective *add_lone_kernel(Lister *lister, const DeviceEvent *kernel, const DeviceNode *node)
{
    const Model *model = lister->model;
    Collective *collective = add_collective(
        lister, node->launch == NONE ? kernel->start_ns : lister->events[node->launch].start_ns, node->step);
    uint32_t captured_in = node->capture == NONE ? NONE : model->host[node->capture].parent;
    if (captured_in != NONE && lister->events[captured_in].type == EVENT_COMMUNICATION)
        describe(lister, collective, lister->events[captured_in].name, lister->events[captured_in].detail);
    describe_from_operators(lister, collective, device_node_call(node));
    if (model_name_kind(model, kernel->name).operation == OPERATION_BARRIER) {
        collective->operation = OPERATION_BARRIER;
        collective->bytes = 0;
    }
    return collective;
}

static void add_kernel(Lister *lister, uint32_t index)
{
    const Model *model = lister->model;
    const DeviceEvent *kernel = &model->trace->device.items[index];
    const DeviceNode *node = &model->device[index];
    uint32_t outer = collective_above(lister, node->launch);
    Collective *collective = outer < lister->list.count ? &lister->list.items[outer] : NULL;
    if (collective && ends_group(lister, collective) &&
        grouped_calls_exist(model, &lister->list, collective)) {
        *array_push(&lister->group_kernels) = (GroupKernel){outer, node->launch, index};
        return;
    }
    bool is_batch = collective && ends_group(lister, collective);
    collective = collective ? collective : add_lone_kernel(lister, kernel, node);
    describe(lister, collective, kernel->name, kernel->detail);
    collective_add_kernel(collective, model->trace, kernel);
    /* RCCL has one kernel for all operations, and a batch that names none is one of sends and receives. */
    if (is_batch && collective->operation == OPERATION_OTHER)
        collective->operation = OPERATION_SEND_RECV;
}

/* A kernel with no launch was launched before the trace began, so its position is not known. The exception is
 * a trace that has no launch for any of them. */
static void list_kernels(Lister *lister)
{
    const Model *model = lister->model;
    bool has_launches = false;
    for (size_t i = 0; i < model->trace->device.count && !has_launches; i++)
        has_launches = model->device[i].communicates && model->device[i].launch != NONE;
    for (size_t i = 0; i < model->trace->device.count; i++)
        if (model->device[i].communicates && (model->device[i].launch != NONE || !has_launches))
            add_kernel(lister, i);
    grouped_calls_time(model, &lister->list, lister->group_kernels.items, lister->group_kernels.count);
}

static int compare_call_times(const void *left, const void *right)
{
    const Collective *a = left, *b = right;
    if (a->made_ns != b->made_ns)
        return a->made_ns < b->made_ns ? -1 : 1;
    if (a->event != b->event)
        return a->event < b->event ? -1 : 1;
    int order = value_order(&a->start_ns, &b->start_ns);
    return order ? order : (int)a->operation - (int)b->operation;
}

CollectiveList collective_list_of(const Model *model)
{
    Lister lister = {.model = model, .events = model->trace->host.items};
    if (model_has(model, EVENT_COMMUNICATION) || model->kernels_communicate)
        list_calls(&lister);
    size_t calls = lister.list.count;
    if (model->kernels_communicate)
        list_kernels(&lister);
    mpi_calls_complete(model, &lister.list);
    if (lister.list.count > calls)
        qsort(lister.list.items, lister.list.count, sizeof *lister.list.items, compare_call_times);
    collective_devices_measure(model, &lister.list);
    id_map_free(&lister.by_event);
    array_free(&lister.group_kernels);
    return lister.list;
}
