/* Lists a rank's collectives in the order in which it made them, each with the times of its kernels. */
#include "analysis/ranks/arrivals.h"

#include "analysis/tally.h"

#include <stdlib.h>

static const Column columns[] = {
    [ARRIVAL_RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [ARRIVAL_COMMUNICATOR] = {"communicator", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [ARRIVAL_ROUND] = {"round", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [ARRIVAL_STEP] = {"step", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [ARRIVAL_POSITION] = {"position", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [ARRIVAL_OPERATION] = {"operation", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [ARRIVAL_START] = {"start_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [ARRIVAL_END] = {"end_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [ARRIVAL_BYTES] = {"bytes", CELL_BYTES, MERGE_MAX, SHOW_ALWAYS},
    [ARRIVAL_GROUP_SIZE] = {"group_size", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS},
};

/* A collective is an outermost communication event on the host, or a communication kernel that was launched
 * outside any such event, as the kernels of a CUDA graph are. */
typedef struct {
    int64_t made_ns;          /* when the host made the call */
    int64_t start_ns, end_ns; /* when the data moved */
    int64_t bytes;
    uint32_t event; /* on the host, or NONE */
    uint32_t step;
    uint32_t previous; /* the previous collective of the same thread, or NONE */
    NameId communicator;
    int32_t group_rank, group_size, peer;
    Operation operation;
} Collective;

typedef struct {
    const Model *model;
    ARRAY(Collective) list;
    IdMap by_event; /* a communication event -> the collective that it belongs to */
} Lister;

static Collective *add_collective(Lister *lister, NameId name, int64_t made_ns, uint32_t step)
{
    Collective *collective = array_push(&lister->list);
    *collective = (Collective){.made_ns = made_ns,
                               .start_ns = UNKNOWN,
                               .end_ns = UNKNOWN,
                               .bytes = UNKNOWN,
                               .event = NONE,
                               .step = step,
                               .previous = NONE,
                               .group_rank = -1,
                               .group_size = -1,
                               .peer = -1,
                               .operation = model_name_kind(lister->model, name).operation};
    return collective;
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

/* Adds what one event knows. A collective may be spread over nested events and kernels that each know a part.
 */
static void describe(Lister *lister, Collective *collective, NameId name, uint32_t detail_index)
{
    Operation operation = model_name_kind(lister->model, name).operation;
    if (collective->operation == OPERATION_OTHER)
        collective->operation = operation;
    if (detail_index == NONE)
        return;
    const HostDetail *detail = &lister->model->trace->details.items[detail_index];
    if (collective->communicator == NO_NAME)
        collective->communicator = detail->communicator;
    collective->group_rank = value_max(collective->group_rank, detail->group_rank);
    collective->group_size = value_max(collective->group_size, detail->group_size);
    collective->peer = value_max(collective->peer, detail->peer);
    /* An all-to-all may be made of one send for each peer. */
    bool is_part = collective->operation == OPERATION_ALL_TO_ALL && operation == OPERATION_SEND;
    if (detail->bytes >= 0 && is_part)
        collective->bytes = value_add(value_max(collective->bytes, 0), detail->bytes);
    else if (detail->bytes >= 0 && collective->bytes == UNKNOWN && operation != OPERATION_RECV)
        collective->bytes = input_bytes(lister->model, name, detail);
}

/* The collective that contains this host event, or NONE. */
static uint32_t collective_above(const Lister *lister, uint32_t event)
{
    const HostNode *nodes = lister->model->host;
    for (; event != NONE && nodes[event].flags & NODE_IN_COMMUNICATION; event = nodes[event].parent) {
        uint32_t found = lister->model->trace->host.items[event].type == EVENT_COMMUNICATION
                             ? id_map_get(&lister->by_event, event, 0)
                             : NONE;
        if (found != NONE)
            return found;
    }
    return NONE;
}

/* Gloo and MPI move the data on the host, so the times of the host event are the times of the collective. */
static bool runs_on_host(const Lister *lister, const HostEvent *event)
{
    return !(event->flags & HOST_UNFINISHED) &&
           model_name_is(lister->model, event->name, NAME_HOST_COLLECTIVE);
}

static void list_calls(Lister *lister)
{
    const Model *model = lister->model;
    uint32_t *last_of_thread = memory_new(model->trace->threads.count, sizeof *last_of_thread);
    memset(last_of_thread, 0xff, model->trace->threads.count * sizeof *last_of_thread);
    ARRAY_FOR_EACH (event, &model->trace->host) {
        if (event->type != EVENT_COMMUNICATION || event->flags & (HOST_CAPTURED | HOST_FAILED))
            continue;
        uint32_t index = event - model->trace->host.items;
        uint32_t outer = collective_above(lister, model->host[index].parent);
        if (outer >= lister->list.count) {
            outer = lister->list.count;
            Collective *collective =
                add_collective(lister, event->name, event->start_ns, model->host[index].step);
            collective->event = index;
            collective->previous = last_of_thread[event->thread];
            last_of_thread[event->thread] = outer;
            if (runs_on_host(lister, event)) {
                collective->start_ns = event->start_ns;
                collective->end_ns = event->end_ns;
            }
        }
        *id_map_at(&lister->by_event, index, 0) = outer;
        describe(lister, &lister->list.items[outer], event->name, event->detail);
    }
    free(last_of_thread);
}

static void add_kernel_time(Collective *collective, const DeviceEvent *kernel)
{
    if (kernel->flags & DEVICE_UNTIMED)
        return;
    if (collective->start_ns == UNKNOWN)
        collective->start_ns = kernel->start_ns;
    collective->end_ns = value_max(collective->end_ns, kernel->end_ns);
}

/* ncclGroupEnd launches one kernel for all the calls of its group, so each of them gets that kernel's times.
 */
static void time_group(Lister *lister, const Collective *end, const DeviceEvent *kernel)
{
    for (uint32_t i = end->previous; i != NONE && lister->list.items[i].operation != OPERATION_OTHER;
         i = lister->list.items[i].previous)
        add_kernel_time(&lister->list.items[i], kernel);
}

static bool ends_group(const Lister *lister, const Collective *collective)
{
    return model_name_is(lister->model, lister->model->trace->host.items[collective->event].name,
                         NAME_ENDS_GROUP);
}

static void list_kernels(Lister *lister)
{
    const Model *model = lister->model;
    for (size_t i = 0; i < model->trace->device.count; i++) {
        const DeviceEvent *kernel = &model->trace->device.items[i];
        const DeviceNode *node = &model->device[i];
        if (!node->communicates || node->launch == NONE)
            continue;
        uint32_t outer = collective_above(lister, node->launch);
        Collective *collective =
            outer < lister->list.count
                ? &lister->list.items[outer]
                : add_collective(lister, kernel->name, model->trace->host.items[node->launch].start_ns,
                                 node->step);
        if (collective->event != NONE && collective->operation == OPERATION_OTHER &&
            ends_group(lister, collective)) {
            time_group(lister, collective, kernel);
            continue;
        }
        uint32_t captured_in = node->capture == NONE ? NONE : model->host[node->capture].parent;
        if (captured_in != NONE && model->trace->host.items[captured_in].type == EVENT_COMMUNICATION)
            describe(lister, collective, model->trace->host.items[captured_in].name,
                     model->trace->host.items[captured_in].detail);
        describe(lister, collective, kernel->name, kernel->detail);
        add_kernel_time(collective, kernel);
    }
}

static int compare_call_times(const void *left, const void *right)
{
    const Collective *a = left, *b = right;
    if (a->made_ns != b->made_ns)
        return a->made_ns < b->made_ns ? -1 : 1;
    if (a->event != b->event)
        return a->event < b->event ? -1 : 1;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* A send pairs with one receive, so each sender and receiver get a communicator of their own, such as "0
 * 1>2". This returns NULL for a send or a receive whose peer is not known. */
static const char *communicator_of(Tally *tally, Collective *collective)
{
    const char *name = model_name(tally->model, collective->communicator);
    bool sends = collective->operation == OPERATION_SEND;
    if (!sends && collective->operation != OPERATION_RECV)
        return table_text(tally->table, name);
    if (collective->peer < 0 || collective->group_rank < 0)
        return NULL;
    char *pair = memory_format("%s %d>%d", name, sends ? collective->group_rank : collective->peer,
                               sends ? collective->peer : collective->group_rank);
    name = table_text(tally->table, pair);
    free(pair);
    collective->operation = OPERATION_SEND_RECV;
    collective->group_size = 2;
    return name;
}

static void add_row(Tally *tally, Collective *collective, IdMap *positions)
{
    const Model *model = tally->model;
    bool is_collective = collective->operation != OPERATION_OTHER || collective->start_ns != UNKNOWN;
    const char *communicator = is_collective ? communicator_of(tally, collective) : NULL;
    if (!communicator || !model_selects(model, collective->step))
        return;
    const Step *step = collective->step == NONE ? NULL : &model->steps.items[collective->step];
    /* A new entry holds NONE, so the first increment gives position 0. */
    uint32_t *position = id_map_at(positions, (uintptr_t)communicator, collective->step);
    Cell keys[] = {{.integer = model->trace->rank},
                   {.text = communicator},
                   {.integer = step ? step->round : 0},
                   {.integer = step ? step->number : UNKNOWN},
                   {.integer = ++*position},
                   {.text = operation_names[collective->operation]}};
    Cell *row = tally_keyed(tally, NOWHERE, keys);
    row[ARRIVAL_START].integer = collective->start_ns;
    row[ARRIVAL_END].integer = collective->end_ns;
    row[ARRIVAL_BYTES].integer = collective->bytes;
    row[ARRIVAL_GROUP_SIZE].integer = collective->group_size > 0 ? collective->group_size : UNKNOWN;
}

static void collect(Tally *tally, const Model *model)
{
    Lister lister = {.model = model};
    if (model_has(model, EVENT_COMMUNICATION))
        list_calls(&lister);
    size_t calls = lister.list.count;
    list_kernels(&lister);
    if (lister.list.count > calls)
        qsort(lister.list.items, lister.list.count, sizeof *lister.list.items, compare_call_times);
    IdMap positions = {0};
    ARRAY_FOR_EACH (collective, &lister.list)
        add_row(tally, collective, &positions);
    id_map_free(&positions);
    id_map_free(&lister.by_event);
    array_free(&lister.list);
}

const View arrivals_view = {
    .title = "Each rank's collectives",
    VIEW_COLUMNS(columns),
    .internal = true,
    .collect = collect,
};
