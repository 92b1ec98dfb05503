#include "import/native/host_lane.h"

#include "kernspan.h"

#include <stdlib.h>

/* How many open events of one start are tried for a carried one. Only a coarse clock gives more than one. */
enum {
    MOST_EQUAL_STARTS = 256
};

HostLane *host_lane_new(Reader *reader, const DeviceLane *device)
{
    HostLane *lane = memory_zeroed(1, sizeof *lane);
    lane->reader = reader;
    lane->device = device;
    lane->events = reader->trace->host;
    lane->thread = NONE;
    lane->kept_from_ns = reader->file->header.kept_from_ns;
    lane->plain_call_types = reader->file->header.timings ? KSPAN_FILL - KSPAN_CALL + 1 : 1;
    return lane;
}

static void begin_thread(HostLane *lane, int32_t id)
{
    uint32_t thread = trace_thread(lane->reader->trace, lane->reader->process, id);
    lane->too_many_threads |= thread == NONE;
    if (thread == lane->thread)
        return;
    lane->thread = thread;
    lane->thread_first_event = lane->events.count;
    lane->thread_first_open = lane->open.count;
    lane->outer_call = NONE;
    operators_begin_thread(&lane->operators, lane->events.items, thread);
}

/* A host event before it has its place. It has no bit-fields, so that it can stay in registers. */
typedef struct {
    int64_t start_ns, end_ns;
    NameId name;
    uint32_t correlation, detail;
    EventType type;
    unsigned flags;
} Draft;

#define INLINED static inline __attribute__((always_inline))

/* False if the times are impossible. An end of 0 is none yet. */
INLINED bool set_times(HostLane *lane, Draft *draft, uint64_t start_ns, uint64_t end_ns)
{
    const Reader *reader = lane->reader;
    uint64_t last_ns = end_ns ? end_ns : start_ns;
    if (last_ns < start_ns || last_ns >= reader->time_limit_ns) {
        lane->skipped++;
        return false;
    }
    lane->last_ns = last_ns > lane->last_ns ? last_ns : lane->last_ns;
    draft->start_ns = start_ns + reader->clock_offset_ns;
    draft->end_ns = last_ns + reader->clock_offset_ns;
    draft->flags |= end_ns ? 0 : HOST_UNFINISHED;
    return true;
}

static bool is_overwritten(const HostLane *lane, uint64_t end_ns)
{
    return end_ns - 1 < lane->kept_from_ns;
}

/* The thread's open event that a carried record repeats, or NONE. */
static uint32_t find_open(const HostLane *lane, int64_t start_ns, EventType type, NameId name)
{
    size_t low = lane->thread_first_open, high = lane->open.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (lane->events.items[lane->open.items[middle]].start_ns < start_ns)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low; i < lane->open.count && i < low + MOST_EQUAL_STARTS; i++) {
        const HostEvent *open = &lane->events.items[lane->open.items[i]];
        if (open->start_ns != start_ns)
            break;
        bool is_call = type == EVENT_RUNTIME;
        if (open->flags & HOST_UNFINISHED && open->type == type && (is_call || open->name == name))
            return lane->open.items[i];
    }
    return NONE;
}

/* Writes over the open event at this index, or appends if it is NONE. Returns where it went. */
INLINED uint32_t store(HostLane *lane, const Draft *draft, uint32_t index)
{
    if (index == NONE) {
        index = lane->events.count;
        array_resize(&lane->events, (size_t)index + 1);
        if (draft->flags & HOST_UNFINISHED)
            *array_push(&lane->open) = index;
    }
    HostEvent event = {.start_ns = draft->start_ns,
                       .end_ns = draft->end_ns,
                       .name = draft->name,
                       .correlation = draft->correlation,
                       .detail = draft->detail,
                       .thread = lane->thread,
                       .type = draft->type,
                       .flags = draft->flags};
    lane->events.items[index] = event;
    return index;
}

static bool has_failed(const KspanCall *call)
{
    return call->result != (call->head.type == KSPAN_COLLECTIVE ? KSPAN_NCCL_IN_PROGRESS : KSPAN_NOT_READY);
}

/* Returns the call's detail. One inside another, as a launch is in NCCL's, belongs to the outer one's
 * operators. */
static uint32_t read_stack(HostLane *lane, const KspanCall *call, int64_t start_ns, NameId name)
{
    const HostEvent *outer = lane->outer_call == NONE ? NULL : &lane->events.items[lane->outer_call];
    if (outer &&
        (outer->flags & HOST_UNFINISHED ? outer->type == EVENT_COMMUNICATION : start_ns < outer->end_ns))
        return NONE;
    uint32_t detail = NONE;
    if (call->stack) {
        const KspanLaunch *launch =
            call->head.type == KSPAN_LAUNCH ? RECORD_AS(KspanLaunch, &call->head) : NULL;
        CallPath path = call_paths_of(&lane->call_paths, lane->reader, call->stack, name,
                                      launch ? reader_name(lane->reader, launch->kernel) : NO_NAME);
        operators_add_call(&lane->operators, &lane->events, start_ns, &lane->reader->trace->stacks,
                           &lane->call_paths, path);
        detail = call_path_detail(&lane->call_paths, path);
    }
    lane->outer_call = lane->events.count;
    return detail;
}

/* Most calls are launches and copies that the device reports on itself. */
static bool says_no_more(const HostLane *lane, const KspanCall *call)
{
    return call->head.type == KSPAN_CALL ||
           (call->head.type <= KSPAN_FILL && call->correlation && lane->reader->file->header.timings);
}

static void read_call(HostLane *lane, const KspanCall *call)
{
    Draft draft = {.name = reader_name(lane->reader, call->name),
                   .correlation = call->correlation,
                   .detail = NONE,
                   .type = call->head.type == KSPAN_COLLECTIVE ? EVENT_COMMUNICATION : EVENT_RUNTIME,
                   .flags = (call->result && call->end_ns && has_failed(call) ? HOST_FAILED : 0) |
                            (call->head.flags & KSPAN_CAPTURED ? HOST_CAPTURED : 0)};
    if (!set_times(lane, &draft, call->start_ns, call->end_ns))
        return;
    uint32_t index =
        call->head.flags & KSPAN_CARRIED ? find_open(lane, draft.start_ns, draft.type, draft.name) : NONE;
    if (index != NONE)
        draft.detail = lane->events.items[index].detail;
    else if (is_overwritten(lane, call->end_ns))
        return;
    else if (lane->reader->stacks.stacks.count)
        draft.detail = read_stack(lane, call, draft.start_ns, draft.name);
    index = store(lane, &draft, index);
    if (says_no_more(lane, call))
        return;
    host_lane_add_details(lane, call, index);
    if (!draft.flags)
        host_lane_add_effects(lane, call, index);
}

static EventType type_of_range(uint16_t kind)
{
    static const EventType types[] = {[KERNSPAN_RANGE] = EVENT_RANGE,
                                      [KERNSPAN_STEP] = EVENT_STEP,
                                      [KERNSPAN_DATALOADER] = EVENT_DATALOADER,
                                      [KERNSPAN_FORWARD] = EVENT_FORWARD,
                                      [KERNSPAN_BACKWARD] = EVENT_BACKWARD,
                                      [KERNSPAN_OPTIMIZATION] = EVENT_OPTIMIZATION,
                                      [KERNSPAN_OPERATOR] = EVENT_OPERATOR,
                                      [KERNSPAN_OPERATOR_INNER] = EVENT_OPERATOR_INNER,
                                      [KERNSPAN_MODULE] = EVENT_MODULE,
                                      [KERNSPAN_INTERNAL] = EVENT_INTERNAL,
                                      [KERNSPAN_COMMUNICATION] = EVENT_COMMUNICATION,
                                      [KERNSPAN_PYTHON] = EVENT_PYTHON,
                                      [KERNSPAN_EVALUATION] = EVENT_EVALUATION};
    return kind < COUNT_OF(types) ? types[kind] : EVENT_RANGE;
}

static void read_range(HostLane *lane, const KspanRange *range)
{
    bool detached = range->head.flags & KSPAN_DETACHED;
    uint64_t end_ns = detached ? 0 : range->end_ns;
    Draft draft = {.detail = NONE, .type = type_of_range(range->kind)};
    if (!set_times(lane, &draft, range->start_ns, end_ns))
        return;
    if (range->head.flags & KSPAN_SIGNED) {
        Signature signature = framework_signature(lane->reader, range, lane->thread);
        draft.name = signature.name;
        draft.detail = signature.detail;
        draft.type = draft.type == EVENT_OPERATOR ? signature.operator_type : draft.type;
    } else {
        draft.name = names_intern(&lane->reader->trace->names, range->name, range->length);
    }
    uint32_t open =
        range->head.flags & KSPAN_CARRIED ? find_open(lane, draft.start_ns, draft.type, draft.name) : NONE;
    if (open == NONE && is_overwritten(lane, end_ns))
        return;
    uint32_t index = store(lane, &draft, open);
    if (lane->reader->stacks.stacks.count)
        operators_add_range(&lane->operators, lane->events.items, &lane->events.items[index], open == NONE);
    if (detached && open == NONE)
        *array_push(&lane->range_edges) = (RangeEdge){range->id, draft.start_ns, index};
}

/* The thread's call that started at this time, or NONE. */
static uint32_t find_call(const HostLane *lane, uint64_t start_ns)
{
    int64_t wanted = (int64_t)(start_ns + lane->reader->clock_offset_ns);
    size_t low = lane->thread_first_event, high = lane->events.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (lane->events.items[middle].start_ns <= wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low > lane->thread_first_event && lane->events.items[low - 1].start_ns == wanted ? low - 1 : NONE;
}

static void read_graph_node(HostLane *lane, const KspanGraphNode *node)
{
    *id_map_at(&lane->node_index, node->node, 0) = lane->nodes.count;
    *array_push(&lane->nodes) =
        (GraphNode){node->original, node->original ? NONE : find_call(lane, node->call_start_ns)};
}

/* Returns false if the record is too short for its type. */
static bool read_rare(HostLane *lane, const KspanHead *head)
{
    const Reader *reader = lane->reader;
    if (head->type == PACKED_THREAD) {
        begin_thread(lane, ((const PackedThread *)head)->thread);
    } else if (head->type == KSPAN_GRAPH_NODE) {
        const KspanGraphNode *node = RECORD_AS(KspanGraphNode, head);
        if (!node)
            return false;
        read_graph_node(lane, node);
    } else if (head->type == KSPAN_RANGE_STOP) {
        const KspanRangeStop *stop = RECORD_AS(KspanRangeStop, head);
        if (!stop || stop->end_ns >= reader->time_limit_ns)
            return false;
        operators_close_all(&lane->operators, lane->events.items);
        lane->last_ns = stop->end_ns > lane->last_ns ? stop->end_ns : lane->last_ns;
        *array_push(&lane->range_edges) = (RangeEdge){stop->id, stop->end_ns + reader->clock_offset_ns, NONE};
    } else if (head->type == KSPAN_WINDOW) {
        const KspanWindow *window = RECORD_AS(KspanWindow, head);
        if (!window || window->time_ns >= reader->time_limit_ns)
            return false;
        if (window->open)
            lane->last_opening_ns =
                value_max(lane->last_opening_ns, window->time_ns + reader->clock_offset_ns);
        else
            *array_push(&lane->window_closings) = window->time_ns + reader->clock_offset_ns;
    }
    return framework_read(lane->reader, head, lane->thread);
}

/* Most records are calls that ended well, on which the device reports itself. False for any other. */
INLINED bool read_plain_call(HostLane *lane, const KspanHead *head)
{
    const KspanCall *call = RECORD_AS(KspanCall, head);
    if ((uint8_t)(head->type - KSPAN_CALL) >= lane->plain_call_types || !call || head->flags ||
        call->result || !call->correlation || call->start_ns > call->end_ns ||
        call->end_ns <= lane->kept_from_ns || call->end_ns >= lane->reader->time_limit_ns)
        return false;
    const Reader *reader = lane->reader;
    Draft draft = {.start_ns = call->start_ns + reader->clock_offset_ns,
                   .end_ns = call->end_ns + reader->clock_offset_ns,
                   .name = reader_name(reader, call->name),
                   .correlation = call->correlation,
                   .detail = NONE,
                   .type = EVENT_RUNTIME};
    lane->last_ns = call->end_ns > lane->last_ns ? call->end_ns : lane->last_ns;
    if (reader->stacks.stacks.count)
        draft.detail = read_stack(lane, call, draft.start_ns, draft.name);
    store(lane, &draft, NONE);
    return true;
}

void host_lane_read(HostLane *lane, int32_t thread, Records *records)
{
    begin_thread(lane, thread);
    Records walk = *records;
    for (const KspanHead *head; !lane->too_many_threads && (head = records_next(&walk));) {
        if (read_plain_call(lane, head))
            continue;
        if (record_is_call(head->type)) {
            const KspanCall *call = RECORD_AS(KspanCall, head);
            if (call)
                read_call(lane, call);
            else
                lane->skipped++;
        } else if (head->type == KSPAN_RANGE) {
            const KspanRange *range = RECORD_AS(KspanRange, head);
            if (range && range->length <= record_bytes(head) - sizeof *range)
                read_range(lane, range);
            else
                lane->skipped++;
        } else {
            lane->skipped += !read_rare(lane, head);
        }
    }
    *records = walk;
}

void host_lane_free(HostLane *lane)
{
    operators_finish(&lane->operators, lane->events.items);
    lane->reader->trace->host = lane->events;
    lane->reader->trace->health[HEALTH_SKIPPED_EVENTS] += lane->skipped;
    array_free(&lane->open);
    array_free(&lane->window_closings);
    array_free(&lane->range_edges);
    array_free(&lane->event_uses);
    array_free(&lane->nodes);
    array_free(&lane->hold_changes);
    id_map_free(&lane->node_index);
    array_free(&lane->untimed);
    call_paths_free(&lane->call_paths);
    free(lane);
}
