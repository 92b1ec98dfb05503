#include "import/chrome/own.h"

#include "import/chrome/builder.h"
#include "import/chrome/python_frames.h"

#include <stdlib.h>

/* An event in a lane of ours, as it is being read. */
typedef struct {
    const JsonBatch *batch;
    const JsonEvent *event;
    OwnArgument *argument;
    OwnRank *rank;
    Trace *trace;
    uint32_t lane;
    int64_t start_ns, end_ns;
} Reading;

static Word word_of(const Reading *reading, Field field)
{
    return batch_word(reading->batch, reading->event, field);
}

static NameId name_of(const Reading *reading)
{
    Word name = word_of(reading, FIELD_NAME);
    return names_intern(&reading->trace->names, name.text, name.length);
}

/* An export from a release without stack tables gives only "file:line". That becomes a stack of one frame. */
static uint32_t call_site_of_source(Trace *trace, NameId source)
{
    const char *text = names_text(&trace->names, source), *colon = strrchr(text, ':');
    StackFrame frame = {.file = colon ? names_intern(&trace->names, text, colon - text) : source,
                        .line = colon ? (uint32_t)strtoul(colon + 1, NULL, 10) : 0,
                        .is_user_code = !is_library_path(text)};
    return stack_tables_add_call_site(&trace->stacks, stack_tables_add_frame(&trace->stacks, &frame), NONE);
}

static uint32_t read_call_site(const Reading *reading, NameId source)
{
    Trace *trace = reading->trace;
    uint64_t call_site = own_integer(reading->argument, "call_site");
    if (call_site < trace->stacks.call_sites.count)
        return call_site;
    if (source == NO_NAME)
        return NONE;
    uint32_t *known = id_map_at(&reading->rank->source_call_sites, source, 0);
    if (*known == NONE)
        *known = call_site_of_source(trace, source);
    return *known;
}

static EventType host_type(const Reading *reading)
{
    const JsonValue *named = own_find(reading->argument, "type");
    for (EventType type = 0; named && type <= EVENT_RUNTIME; type++)
        if (json_equals(named, event_type_name(type)))
            return type;
    const char *category = word_of(reading, FIELD_CATEGORY).text;
    return strcmp(category, "cuda_runtime") == 0      ? EVENT_RUNTIME
           : strcmp(category, "cpu_op") == 0          ? EVENT_OPERATOR
           : strcmp(category, "python_function") == 0 ? EVENT_PYTHON
                                                      : EVENT_RANGE;
}

static void add_host(const Reading *reading)
{
    Trace *trace = reading->trace;
    OwnArgument *argument = reading->argument;
    const JsonEvent *event = reading->event;
    HostDetail detail = host_detail_empty();
    if (json_has(event, FIELD_SHAPES))
        detail.shape = arguments_shape_name(&trace->names, word_of(reading, FIELD_SHAPES));
    bool has_detail = own_attributes(argument, detail_attributes, &detail, trace) || detail.shape != NO_NAME;
    detail.call_site = read_call_site(reading, detail.source);
    has_detail |= detail.call_site != NONE;
    HostEvent added = {.start_ns = reading->start_ns,
                       .end_ns = reading->end_ns,
                       .name = name_of(reading),
                       .correlation = (uint32_t)json_get(event, FIELD_CORRELATION, 0),
                       .detail = has_detail ? trace_shared_detail(trace, &detail) : NONE,
                       .thread = reading->lane,
                       .type = host_type(reading),
                       .flags = (own_flag(argument, "failed") ? HOST_FAILED : 0) |
                                (own_flag(argument, "unfinished") ? HOST_UNFINISHED : 0) |
                                (own_flag(argument, "captured") ? HOST_CAPTURED : 0)};
    if (added.type == EVENT_PYTHON)
        python_frames_add(trace, added.name);
    if (own_find(argument, "capture"))
        *id_map_at(&reading->rank->captured_calls, own_integer(argument, "capture"), 0) = trace->host.count;
    if (json_has(event, FIELD_SEQUENCE))
        *array_push(&trace->framework.marks) =
            (AutogradMark){added.start_ns, added.thread, added.name, (uint32_t)event->values[FIELD_SEQUENCE],
                           json_get(event, FIELD_FORWARD_THREAD, 0) > 0};
    *array_push(&trace->host) = added;
}

static Direction direction_of(const OwnArgument *argument)
{
    const JsonValue *named = own_find(argument, "direction");
    for (Direction direction = 0; named && direction < DIRECTION_COUNT; direction++)
        if (json_equals(named, direction_name(direction)))
            return direction;
    return DIRECTION_UNKNOWN;
}

static void add_device(const Reading *reading)
{
    Trace *trace = reading->trace;
    OwnArgument *argument = reading->argument;
    const JsonEvent *event = reading->event;
    const char *category = word_of(reading, FIELD_CATEGORY).text;
    DeviceEvent added = {.start_ns = reading->start_ns,
                         .end_ns = reading->end_ns,
                         .bytes = json_get(event, FIELD_BYTES, -1) < 0 ? UNKNOWN : event->values[FIELD_BYTES],
                         .name = name_of(reading),
                         .correlation = (uint32_t)json_get(event, FIELD_CORRELATION, 0),
                         .stream = reading->lane,
                         .type = strcmp(category, "gpu_memcpy") == 0   ? EVENT_MEMCPY
                                 : strcmp(category, "gpu_memset") == 0 ? EVENT_MEMSET
                                                                       : EVENT_KERNEL,
                         .direction = direction_of(argument),
                         .flags = (own_flag(argument, "pageable") ? DEVICE_PAGEABLE : 0) |
                                  (own_flag(argument, "untimed") ? DEVICE_UNTIMED : 0)};
    if (added.type == EVENT_KERNEL) {
        HostDetail detail = host_detail_empty();
        own_attributes(argument, detail_attributes, &detail, trace);
        added.detail = own_flag(argument, "collective") ? trace_shared_detail(trace, &detail) : NONE;
        added.launch_shape = arguments_read_launch_shape(trace, reading->batch, event);
    }
    if (own_find(argument, "capture"))
        *array_push(&reading->rank->captures) =
            (OwnCapture){trace->device.count, own_integer(argument, "capture")};
    *array_push(&trace->device) = added;
}

static void add_memory(const Reading *reading)
{
    const JsonEvent *event = reading->event;
    const JsonValue *named = own_find(reading->argument, "source");
    MemorySource source = MEMORY_DRIVER;
    while (source > MEMORY_FRAMEWORK_ALLOCATED && !(named && json_equals(named, memory_source_names[source])))
        source--;
    MemoryEvent added = {.time_ns = reading->start_ns,
                         .bytes = json_get(event, FIELD_BYTES, UNKNOWN),
                         .address = (uint64_t)json_get(event, FIELD_ADDRESS, 0),
                         .totals = {json_get(event, FIELD_TOTAL_ALLOCATED, UNKNOWN),
                                    json_get(event, FIELD_TOTAL_RESERVED, UNKNOWN)},
                         .place = trace_place_named(
                             reading->trace, own_name(reading->argument, "place", &reading->trace->names)),
                         .thread = reading->lane,
                         .source = source};
    *array_push(&reading->trace->memory) = added;
}

static bool read_times(Reading *reading, bool is_instant)
{
    int64_t time_ns = json_get(reading->event, FIELD_TS, UNKNOWN);
    int64_t duration_ns = is_instant ? 0 : json_get(reading->event, FIELD_DUR, -1);
    reading->start_ns = value_add(time_ns, reading->rank->base_ns);
    reading->end_ns = value_add(reading->start_ns, duration_ns);
    return time_ns != UNKNOWN && duration_ns >= 0 && reading->start_ns > -TIME_LIMIT_NS &&
           reading->end_ns < TIME_LIMIT_NS;
}

bool own_add_event(Own *own, const JsonBatch *batch, const JsonEvent *event, const ImportLimits *limits)
{
    int64_t phase = event->values[FIELD_PHASE];
    uint32_t found =
        id_map_get(&own->lane_index, json_get(event, FIELD_PID, 0), json_get(event, FIELD_TID, 0));
    if (phase != 'M' && found == NONE)
        return false;
    own_read_argument(&own->argument, batch, event, limits);
    if (phase == 'M') {
        own_add_record(own, event);
        return true;
    }
    OwnLane lane = own->lanes.items[found];
    OwnRank *rank = &own->ranks.items[lane.rank];
    Reading reading = {batch, event, &own->argument, rank, rank->trace, lane.index, 0, 0};
    bool is_instant = phase == 'i' || phase == 'I';
    if ((phase != 'X' && !is_instant) || !read_times(&reading, is_instant))
        rank->trace->health[HEALTH_SKIPPED_EVENTS]++;
    else if (!is_instant)
        (lane.is_stream ? add_device : add_host)(&reading);
    else if (!lane.is_stream && own_find(&own->argument, "place"))
        add_memory(&reading);
    return true;
}

static void link_captures(OwnRank *rank)
{
    ARRAY_FOR_EACH (node, &rank->captures) {
        uint32_t call = id_map_get(&rank->captured_calls, node->capture, 0);
        if (call != NONE)
            *array_push(&rank->trace->captures) = (CaptureLink){node->device_event, call};
    }
}

void own_finish(Own *own, TraceList *traces)
{
    ARRAY_FOR_EACH (rank, &own->ranks) {
        link_captures(rank);
        if (traces)
            *array_push(traces) = rank->trace;
        else
            trace_free(rank->trace);
        id_map_free(&rank->source_call_sites);
        id_map_free(&rank->captured_calls);
        array_free(&rank->captures);
    }
    array_free(&own->ranks);
    array_free(&own->lanes);
    id_map_free(&own->lane_index);
    array_free(&own->argument.text);
    array_free(&own->argument.scratch);
    *own = (Own){0};
}
