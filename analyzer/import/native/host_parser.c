#include "import/native/host_parser.h"

#include "base/sorted.h"
#include "base/text.h"
#include "kernspan.h"
#include "model/call_errors.h"
#include "model/name_kinds.h"

#include <stdlib.h>

/* How many open events with the same start time are compared with a carried record. There is more than one
 * only if the clock is coarse. */
enum {
    MOST_EQUAL_STARTS = 256,
    LEAST_STUCK_POLLING_NS = 100000000
};

HostParser *host_parser_new(FileImport *import, const DeviceParser *device)
{
    HostParser *parser = memory_zeroed(1, sizeof *parser);
    parser->import = import;
    parser->device = device;
    parser->events = import->trace->host;
    parser->thread = parser->long_polling = NONE;
    parser->kept_from_ns = import->kept_from_ns;
    parser->plain_call_types = import->file->header.timings ? KSPAN_FILL - KSPAN_CALL + 1 : 1;
    return parser;
}

void host_parser_end_thread(HostParser *parser)
{
    if (parser->long_polling != NONE && parser->long_polling + 1 == parser->events.count &&
        parser->import->file->header.state == KSPAN_RUNNING) {
        parser->events.items[parser->long_polling].flags |= HOST_UNFINISHED;
        *array_push(&parser->open) = parser->long_polling;
    }
    parser->long_polling = NONE;
}

static void begin_thread(HostParser *parser, int32_t id)
{
    uint32_t thread = trace_thread(parser->import->trace, parser->import->process, id);
    parser->too_many_threads |= thread == NONE;
    if (thread == parser->thread)
        return;
    host_parser_end_thread(parser);
    parser->thread = thread;
    parser->caller = 0;
    parser->thread_first_event = parser->events.count;
    parser->thread_first_open = parser->open.count;
    parser->outer_call = NONE;
    operators_begin_thread(&parser->operators, parser->events.items, thread);
}

/* A HostEvent that is not stored yet. It has no bit-fields, so the compiler can keep it in registers. */
typedef struct {
    int64_t start_ns, end_ns;
    NameId name;
    uint32_t correlation, detail;
    EventType type;
    unsigned flags;
} ParsedEvent;

#define INLINED static inline __attribute__((always_inline))

/* Returns false if the times are impossible. An end of 0 means that the event has not ended. */
INLINED bool set_times(HostParser *parser, ParsedEvent *parsed, uint64_t start_ns, uint64_t end_ns)
{
    const FileImport *import = parser->import;
    uint64_t last_ns = end_ns ? end_ns : start_ns;
    if (last_ns < start_ns || last_ns >= import->time_limit_ns) {
        parser->skipped++;
        return false;
    }
    parser->last_ns = last_ns > parser->last_ns ? last_ns : parser->last_ns;
    parsed->start_ns = start_ns + import->clock_offset_ns;
    parsed->end_ns = last_ns + import->clock_offset_ns;
    parsed->flags |= end_ns ? 0 : HOST_UNFINISHED;
    return true;
}

/* A call or range that is open when its thread starts a new chunk is repeated there, as a carried record.
 * This returns the open event that such a record repeats, or NONE. */
static uint32_t find_open(const HostParser *parser, int64_t start_ns, EventType type, NameId name)
{
    size_t low = PARTITION_POINT(at, parser->thread_first_open, parser->open.count,
                                 parser->events.items[parser->open.items[at]].start_ns < start_ns);
    for (size_t i = low; i < parser->open.count && i < low + MOST_EQUAL_STARTS; i++) {
        const HostEvent *open = &parser->events.items[parser->open.items[i]];
        if (open->start_ns != start_ns)
            break;
        bool is_call = type == EVENT_RUNTIME;
        if ((open->flags & HOST_UNFINISHED || parser->import->file->header.keep_last_bytes) &&
            open->type == type && (is_call || open->name == name))
            return parser->open.items[i];
    }
    return NONE;
}

/* Overwrites the open event at this index, or appends an event if the index is NONE. Returns the event's
 * index. */
INLINED uint32_t store(HostParser *parser, const ParsedEvent *parsed, uint32_t index)
{
    if (index == NONE) {
        index = parser->events.count;
        array_resize(&parser->events, (size_t)index + 1);
        if (parsed->flags & HOST_UNFINISHED)
            *array_push(&parser->open) = index;
    }
    HostEvent event = {.start_ns = parsed->start_ns,
                       .end_ns = parsed->end_ns,
                       .name = parsed->name,
                       .correlation = parsed->correlation,
                       .detail = parsed->detail,
                       .thread = parser->thread,
                       .type = parsed->type,
                       .flags = parsed->flags};
    parser->events.items[index] = event;
    return index;
}

/* Adds the Python stack to the detail of a call or a range, if the record before it gave one. */
INLINED uint32_t take_caller(HostParser *parser, uint32_t detail)
{
    uint32_t caller = parser->caller;
    if (!caller)
        return detail;
    parser->caller = 0;
    return python_detail(parser->import, detail, caller);
}

static bool has_failed(const FileImport *import, const KspanCall *call)
{
    if (call->result == KSPAN_NOT_READY)
        return false;
    return call->head.type != KSPAN_COLLECTIVE || call->result != KSPAN_NCCL_IN_PROGRESS ||
           text_starts_with(names_text(&import->trace->names, file_import_name(import, call->name)), "MPI_");
}

/* A sleep is the program's own doing, so it counts as one of its functions. */
static EventType type_of_call(const KspanCall *call)
{
    return call->head.type == KSPAN_COLLECTIVE ? EVENT_COMMUNICATION
           : call->head.type == KSPAN_SLEEP    ? EVENT_OPERATOR
                                               : EVENT_RUNTIME;
}

/* Adds the operators for a call's stack, and returns the call's detail. A call inside another call, such
 * as a launch inside ncclAllReduce, stays under the outer call's operators and gets no detail. */
static uint32_t read_stack(HostParser *parser, const KspanCall *call, int64_t start_ns, NameId name)
{
    const HostEvent *outer = parser->outer_call == NONE ? NULL : &parser->events.items[parser->outer_call];
    if (outer &&
        (outer->flags & HOST_UNFINISHED ? outer->type == EVENT_COMMUNICATION : start_ns < outer->end_ns))
        return NONE;
    uint32_t detail = NONE;
    if (call->stack) {
        const KspanLaunch *launch =
            call->head.type == KSPAN_LAUNCH ? RECORD_AS(KspanLaunch, &call->head) : NULL;
        RecordedCall recorded = {name, launch ? file_import_name(parser->import, launch->kernel) : NO_NAME,
                                 call->head.type == KSPAN_ALLOCATE || call->head.type == KSPAN_FREE};
        CallPath path = call_paths_of(&parser->call_paths, parser->import, call->stack, recorded);
        operators_add_call(&parser->operators, &parser->events, start_ns, &parser->import->trace->stacks,
                           &parser->call_paths, path);
        detail = call_path_detail(&parser->call_paths, path);
    }
    parser->outer_call = parser->events.count;
    return detail;
}

/* Most calls are launches and copies. If the device is timed, its own records repeat their arguments. */
static bool needs_no_arguments(const HostParser *parser, const KspanCall *call)
{
    return call->head.type == KSPAN_CALL ||
           (call->head.type <= KSPAN_FILL && call->correlation && parser->import->file->header.timings);
}

static void read_call(HostParser *parser, const KspanCall *call)
{
    ParsedEvent parsed = {
        .name = file_import_name(parser->import, call->name),
        .correlation = call->correlation,
        .detail = NONE,
        .type = type_of_call(call),
        .flags = (call->result && call->end_ns && has_failed(parser->import, call) ? HOST_FAILED : 0) |
                 (call->head.flags & KSPAN_CAPTURED ? HOST_CAPTURED : 0)};
    if (!set_times(parser, &parsed, call->start_ns, call->end_ns))
        return;
    uint32_t index = call->head.flags & KSPAN_CARRIED
                         ? find_open(parser, parsed.start_ns, parsed.type, parsed.name)
                         : NONE;
    bool is_kept = file_import_keeps(parser->import, call->start_ns, call->end_ns), is_new = index == NONE;
    if (index != NONE) {
        parsed.detail = parser->events.items[index].detail;
        parsed.correlation = call->correlation ? call->correlation : parser->events.items[index].correlation;
    } else if (!is_kept && !(call->head.flags & KSPAN_CAPTURED)) {
        return;
    } else if (parser->import->stacks.stacks.count) {
        parsed.detail = read_stack(parser, call, parsed.start_ns, parsed.name);
    }
    parsed.detail = take_caller(parser, parsed.detail);
    if (parsed.flags & HOST_FAILED)
        parsed.detail = detail_with_error(parser->import->trace, parsed.detail, parsed.name, call->result);
    index = store(parser, &parsed, index);
    if (is_new && (!is_kept || call->head.flags & KSPAN_BACKGROUND))
        *array_push(&parser->background) = index;
    if (call->result == KSPAN_NOT_READY && parsed.type == EVENT_COMMUNICATION &&
        parsed.end_ns - parsed.start_ns >= LEAST_STUCK_POLLING_NS)
        parser->long_polling = index;
    if (needs_no_arguments(parser, call))
        return;
    host_parser_add_details(parser, call, index);
    /* Of a call in the background, only the memory counts. */
    bool has_work = call->head.type <= KSPAN_FILL;
    if (!parsed.flags && (has_work ? !(call->head.flags & KSPAN_BACKGROUND)
                                   : file_import_keeps(parser->import, call->end_ns, call->end_ns)))
        host_parser_add_effects(parser, call, index);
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

static void tell_operators(HostParser *parser, const HostEvent *range, bool begins)
{
    const char *name = names_text(&parser->import->trace->names, range->name);
    if (text_starts_with(name, "cub::") || text_starts_with(name, "thrust::"))
        operators_add_library_range(&parser->operators, range);
    else
        operators_add_range(&parser->operators, parser->events.items, range, begins);
}

static void read_range(HostParser *parser, const KspanRange *range)
{
    bool detached = range->head.flags & KSPAN_DETACHED;
    uint64_t end_ns = detached ? 0 : range->end_ns;
    ParsedEvent parsed = {.detail = NONE, .type = type_of_range(range->kind)};
    parsed.flags = detached && parsed.type == EVENT_RANGE ? HOST_MAY_CROSS : 0;
    if (!set_times(parser, &parsed, range->start_ns, end_ns))
        return;
    if (range->head.flags & KSPAN_SIGNED) {
        Signature signature = framework_signature(parser->import, range, parser->thread);
        parsed.name = signature.name;
        parsed.detail = signature.detail;
        parsed.type = parsed.type == EVENT_OPERATOR ? signature.operator_type : parsed.type;
    } else {
        parsed.name = names_intern(&parser->import->trace->names, range->name, range->length);
    }
    uint32_t open = range->head.flags & KSPAN_CARRIED
                        ? find_open(parser, parsed.start_ns, parsed.type, parsed.name)
                        : NONE;
    /* Such a range may hold the calls of a capture. recorded_part.c sets it aside. */
    if (open == NONE && range->head.flags & KSPAN_BACKGROUND)
        *array_push(&parser->background) = parser->events.count;
    if (open == NONE && range->head.flags & KSPAN_CONTINUED && end_ns)
        *array_push(&parser->open) = parser->events.count;
    parsed.detail = take_caller(parser, parsed.detail);
    /* A carried range keeps its stack. A module's call has none, and may end with another signature. */
    if (open != NONE && parsed.type != EVENT_MODULE)
        parsed.detail = parser->events.items[open].detail;
    uint32_t index = store(parser, &parsed, open);
    if (parser->import->stacks.stacks.count)
        tell_operators(parser, &parser->events.items[index], open == NONE);
    if (detached && open == NONE)
        *array_push(&parser->range_endpoints) =
            (RangeEndpoint){range->id, parsed.start_ns, index, parser->thread};
}

/* Returns the thread's call that started at this time, or NONE. */
static uint32_t find_call(const HostParser *parser, uint64_t start_ns)
{
    int64_t wanted = (int64_t)(start_ns + parser->import->clock_offset_ns);
    size_t low = PARTITION_POINT(at, parser->thread_first_event, parser->events.count,
                                 parser->events.items[at].start_ns <= wanted);
    return low > parser->thread_first_event && parser->events.items[low - 1].start_ns == wanted ? low - 1
                                                                                                : NONE;
}

static void read_graph_node(HostParser *parser, const KspanGraphNode *node)
{
    *id_map_at(&parser->node_index, node->node, 0) = parser->nodes.count;
    *array_push(&parser->nodes) =
        (GraphNode){node->original, node->original ? NONE : find_call(parser, node->call_start_ns)};
}

static bool read_stall(HostParser *parser, const KspanStall *stall)
{
    const FileImport *import = parser->import;
    if (!stall || stall->start_ns > stall->end_ns || stall->end_ns >= import->time_limit_ns)
        return false;
    if (file_import_keeps(import, stall->start_ns, stall->end_ns))
        *array_push(&parser->stalls) =
            (HostEvent){.start_ns = (int64_t)(stall->start_ns + import->clock_offset_ns),
                        .end_ns = (int64_t)(stall->end_ns + import->clock_offset_ns),
                        .name = names_add(&import->trace->names, RECORDER_STALL_NAME),
                        .detail = NONE,
                        .thread = parser->thread,
                        .type = EVENT_INTERNAL};
    return true;
}

/* Returns false if the record is too short for its type. */
static bool read_other_record(HostParser *parser, const KspanHead *head)
{
    const FileImport *import = parser->import;
    if (head->type == PACKED_THREAD) {
        begin_thread(parser, ((const PackedThread *)head)->thread);
    } else if (head->type == KSPAN_GRAPH_NODE) {
        const KspanGraphNode *node = RECORD_AS(KspanGraphNode, head);
        if (!node)
            return false;
        read_graph_node(parser, node);
    } else if (head->type == KSPAN_REQUEST) {
        const KspanRequest *request = RECORD_AS(KspanRequest, head);
        if (!request)
            return false;
        host_parser_link_request(parser, find_call(parser, request->call_start_ns));
    } else if (head->type == KSPAN_RANGE_STOP) {
        const KspanRangeStop *stop = RECORD_AS(KspanRangeStop, head);
        if (!stop || stop->end_ns >= import->time_limit_ns)
            return false;
        operators_close_all(&parser->operators, parser->events.items);
        parser->last_ns = stop->end_ns > parser->last_ns ? stop->end_ns : parser->last_ns;
        *array_push(&parser->range_endpoints) =
            (RangeEndpoint){stop->id, stop->end_ns + import->clock_offset_ns, NONE, parser->thread};
    } else if (head->type == KSPAN_STALL) {
        return read_stall(parser, RECORD_AS(KspanStall, head));
    } else if (head->type == KSPAN_WINDOW) {
        const KspanWindow *window = RECORD_AS(KspanWindow, head);
        if (!window || window->time_ns >= import->time_limit_ns)
            return false;
        int64_t time_ns = window->time_ns + import->clock_offset_ns;
        *array_push(&parser->import->window_changes) = (WindowChange){time_ns, window->open};
        if (!window->open)
            *array_push(&parser->window_closings) = time_ns;
    }
    return framework_read(parser->import, head, parser->thread) &&
           python_read(parser->import, head, parser->thread);
}

/* The fast path for most records: calls that succeeded and need no arguments. Returns false for any other
 * record. */
INLINED bool read_plain_call(HostParser *parser, const KspanHead *head)
{
    const KspanCall *call = RECORD_AS(KspanCall, head);
    if ((uint8_t)(head->type - KSPAN_CALL) >= parser->plain_call_types || !call || head->flags ||
        call->result || !call->correlation || call->start_ns > call->end_ns ||
        call->end_ns <= parser->kept_from_ns || call->end_ns >= parser->import->time_limit_ns)
        return false;
    const FileImport *import = parser->import;
    ParsedEvent parsed = {.start_ns = call->start_ns + import->clock_offset_ns,
                          .end_ns = call->end_ns + import->clock_offset_ns,
                          .name = file_import_name(import, call->name),
                          .correlation = call->correlation,
                          .detail = NONE,
                          .type = EVENT_RUNTIME};
    parser->last_ns = call->end_ns > parser->last_ns ? call->end_ns : parser->last_ns;
    if (import->stacks.stacks.count)
        parsed.detail = read_stack(parser, call, parsed.start_ns, parsed.name);
    parsed.detail = take_caller(parser, parsed.detail);
    store(parser, &parsed, NONE);
    return true;
}

void host_parser_read(HostParser *parser, int32_t thread, Records *records)
{
    begin_thread(parser, thread);
    Records walk = *records;
    for (const KspanHead *head; !parser->too_many_threads && (head = records_next(&walk));) {
        if (read_plain_call(parser, head))
            continue;
        if (record_is_call(head->type)) {
            const KspanCall *call = RECORD_AS(KspanCall, head);
            if (call)
                read_call(parser, call);
            else
                parser->skipped++;
        } else if (head->type == KSPAN_RANGE) {
            const KspanRange *range = RECORD_AS(KspanRange, head);
            if (range && range->length <= record_bytes(head) - sizeof *range)
                read_range(parser, range);
            else
                parser->skipped++;
        } else {
            parser->skipped += !read_other_record(parser, head);
        }
        parser->caller = head->type == KSPAN_CALLER ? ((const KspanCaller *)head)->call_site : 0;
    }
    *records = walk;
}

void host_parser_free(HostParser *parser)
{
    parser->import->trace->host = parser->events;
    parser->import->trace->health[HEALTH_SKIPPED_EVENTS] += parser->skipped;
    array_free(&parser->open);
    array_free(&parser->background);
    array_free(&parser->stalls);
    array_free(&parser->window_closings);
    array_free(&parser->range_endpoints);
    array_free(&parser->event_uses);
    array_free(&parser->nodes);
    array_free(&parser->reference_changes);
    id_map_free(&parser->node_index);
    array_free(&parser->untimed);
    call_paths_free(&parser->call_paths);
    free(parser);
}
