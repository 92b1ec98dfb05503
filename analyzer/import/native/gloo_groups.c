#include "import/native/gloo_groups.h"

#include "base/text.h"
#include "kernspan_framework.h"
#include "model/collective.h"
#include "model/operator_inputs.h"

#include <stdlib.h>

enum {
    PEER_INPUT = 2,    /* of c10d::send and c10d::recv_ */
    MOST_WAITING = 256 /* An operator that is older than this many others will get no range. */
};

typedef enum {
    NOT_SEEN,
    UNRELATED,
    C10D_OPERATOR,
    GLOO_RANGE,
    OTHER_BACKEND
} GlooRole;

/* An operator that has no range yet. */
typedef struct {
    const HostEvent *event;
    uint32_t group;
    Operation operation;
} QueuedWork;

typedef struct {
    const GlooGroups *groups;
    Trace *trace;
    ARRAY(QueuedWork) waiting;
    IdMap group_of_values, group_of_worker;
    IdMap details; /* from an operator's detail to that of its range */
} Linker;

void gloo_groups_add(GlooGroups *groups, const Trace *trace, NameId name, NameId members, uint32_t size)
{
    GlooGroup group = {name, members, (int32_t)value_min(size, INT32_MAX),
                       group_ranks_parse(names_text(&trace->names, members))};
    *id_map_at(&groups->by_name, name, 0) = groups->list.count;
    *array_push(&groups->list) = group;
}

void gloo_groups_free(GlooGroups *groups)
{
    ARRAY_FOR_EACH (group, &groups->list)
        array_free(&group->ranks);
    array_free(&groups->list);
    id_map_free(&groups->by_name);
}

static GlooRole role_of(const Trace *trace, const HostEvent *event)
{
    const char *name = names_text(&trace->names, event->name);
    if (event->type == EVENT_COMMUNICATION)
        return text_starts_with(name, "gloo:") ? GLOO_RANGE : OTHER_BACKEND;
    return text_starts_with(name, "c10d::") ? C10D_OPERATOR : UNRELATED;
}

static uint32_t group_of(Linker *linker, const HostEvent *event)
{
    NameId values = trace_detail_of(linker->trace, event).values;
    uint32_t *known = id_map_at(&linker->group_of_values, values, 0);
    const char *name =
        *known == NONE ? strstr(names_text(&linker->trace->names, values), KSPAN_GROUP_PREFIX) : NULL;
    if (name && text_skip(&name, KSPAN_GROUP_PREFIX))
        *known = id_map_get(&linker->groups->by_name,
                            names_intern(&linker->trace->names, name, strcspn(name, "\"")), 0);
    return *known;
}

static void drop_waiting(Linker *linker, size_t index)
{
    QueuedWork *items = linker->waiting.items;
    memmove(items + index, items + index + 1, (--linker->waiting.count - index) * sizeof *items);
}

static void add_operator(Linker *linker, const HostEvent *event)
{
    uint32_t group = group_of(linker, event);
    if (group == NONE)
        return;
    if (linker->waiting.count == MOST_WAITING)
        drop_waiting(linker, 0);
    *array_push(&linker->waiting) =
        (QueuedWork){event, group, operation_of(names_text(&linker->trace->names, event->name))};
}

/* The size of the first tensor. Only for these operations is that the rank's input. */
static int64_t input_bytes(const Trace *trace, const QueuedWork *work, const Operands *inputs, NameId types)
{
    const char *type = strchr(names_text(&trace->names, types), '"');
    bool is_first = work->operation == OPERATION_ALL_REDUCE || work->operation == OPERATION_BROADCAST ||
                    work->operation == OPERATION_REDUCE || operation_is_point_to_point(work->operation);
    Amount bytes =
        is_first && type ? inputs->of[0].elements * element_type_bytes[element_type_at(type + 1)] : 0;
    return bytes > 0 && bytes < (Amount)INT64_MAX ? (int64_t)bytes : UNKNOWN;
}

static int32_t rank_in_job(const GlooGroup *group, int64_t rank)
{
    if (rank < 0 || rank >= group->size)
        return -1;
    if (group->members == NO_NAME)
        return (int32_t)rank;
    return (size_t)rank < group->ranks.count ? (int32_t)group->ranks.items[rank] : -1;
}

/* With `collective` set, the peer is a rank of the job, as in torch.profiler's traces. */
static uint32_t detail_for(Linker *linker, const QueuedWork *work)
{
    Trace *trace = linker->trace;
    const GlooGroup *group = &linker->groups->list.items[work->group];
    HostDetail given = trace_detail_of(trace, work->event), detail = host_detail_empty();
    detail.communicator = group->name;
    detail.members = group->members;
    detail.group_size = group->size;
    detail.call_site = given.call_site;
    detail.source = given.source;
    Operands inputs;
    if (operands_parse(&inputs, names_text(&trace->names, given.shape),
                       names_text(&trace->names, given.values))) {
        detail.bytes = input_bytes(trace, work, &inputs, given.types);
        bool has_peer = operation_is_point_to_point(work->operation) && inputs.count > PEER_INPUT + 1 &&
                        inputs.of[PEER_INPUT].has_value;
        detail.peer = has_peer ? rank_in_job(group, inputs.of[PEER_INPUT].value.items[0]) : -1;
        detail.collective = has_peer ? names_add(&trace->names, operation_names[work->operation]) : NO_NAME;
    }
    return trace_shared_detail(trace, &detail);
}

/* A worker serves one group. That is known once it has taken work that no other group was waiting with. */
static uint32_t find_work(Linker *linker, const HostEvent *range)
{
    Operation operation = operation_of(names_text(&linker->trace->names, range->name));
    const QueuedWork *items = linker->waiting.items;
    uint32_t served = id_map_get(&linker->group_of_worker, range->thread, 0), found = NONE;
    bool is_sure = true;
    for (size_t i = 0; i < linker->waiting.count; i++) {
        bool is_inside = items[i].event->thread == range->thread;
        if (items[i].operation != operation || (served != NONE && items[i].group != served) ||
            is_inside != operation_is_point_to_point(operation))
            continue;
        if (found == NONE || is_inside)
            found = i;
        is_sure &= items[i].group == items[found].group;
    }
    if (found != NONE && is_sure && !operation_is_point_to_point(operation))
        *id_map_at(&linker->group_of_worker, range->thread, 0) = items[found].group;
    return found;
}

static void describe_range(Linker *linker, HostEvent *range)
{
    uint32_t found = find_work(linker, range);
    if (found == NONE)
        return;
    const QueuedWork *work = &linker->waiting.items[found];
    uint32_t *detail = id_map_at(&linker->details, work->event->detail, work->operation);
    if (*detail == NONE)
        *detail = detail_for(linker, work);
    range->detail = *detail;
    drop_waiting(linker, found);
}

/* A group may use NCCL for the tensors that are on a GPU. */
static void drop_enclosing_operator(Linker *linker, const HostEvent *range)
{
    size_t count = linker->waiting.count;
    const HostEvent *last = count ? linker->waiting.items[count - 1].event : NULL;
    if (last && last->thread == range->thread && last->end_ns >= range->start_ns)
        linker->waiting.count--;
}

static int by_start(const void *left, const void *right)
{
    const HostEvent *a = *(HostEvent *const *)left, *b = *(HostEvent *const *)right;
    return value_order(&a->start_ns, &b->start_ns) ?: (a > b) - (a < b);
}

void gloo_groups_describe_ranges(const GlooGroups *groups, Trace *trace, size_t first_event)
{
    if (groups->list.count == 0)
        return;
    uint8_t *roles = memory_zeroed(names_limit(&trace->names), 1);
    ARRAY(HostEvent *) events = {0};
    for (HostEvent *event = trace->host.items + first_event; event < trace->host.items + trace->host.count;
         event++) {
        roles[event->name] = roles[event->name] ?: role_of(trace, event);
        if (roles[event->name] != UNRELATED)
            *array_push(&events) = event;
    }
    if (events.count > 0)
        qsort((void *)events.items, events.count, sizeof(HostEvent *), by_start);
    Linker linker = {.groups = groups, .trace = trace};
    ARRAY_FOR_EACH (each, &events) {
        if (roles[(*each)->name] == C10D_OPERATOR)
            add_operator(&linker, *each);
        else if (roles[(*each)->name] == GLOO_RANGE)
            describe_range(&linker, *each);
        else
            drop_enclosing_operator(&linker, *each);
    }
    array_free(&linker.waiting);
    id_map_free(&linker.group_of_values);
    id_map_free(&linker.group_of_worker);
    id_map_free(&linker.details);
    array_free(&events);
    free(roles);
}
