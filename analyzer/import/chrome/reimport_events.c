#include "import/chrome/reimport.h"

#include "import/chrome/builder.h"
#include "import/chrome/python_frames.h"

#include <stdlib.h>

/* An event on a declared track, with all that is needed to convert it. */
typedef struct {
    const JsonBatch *batch;
    const JsonEvent *event;
    ReimportArgs *args;
    ReimportRank *rank;
    Trace *trace;
    uint32_t track;
    int64_t start_ns, end_ns;
} ReimportEvent;

static Word word_of(const ReimportEvent *input, Field field)
{
    return word_in(&input->batch->words, input->event, field);
}

static NameId name_of(const ReimportEvent *input)
{
    Word name = word_of(input, FIELD_NAME);
    return names_intern(&input->trace->names, name.text, name.length);
}

/* Older exports give only "file:line", with no call site. That becomes a stack of one frame. */
static uint32_t call_site_of_source(Trace *trace, NameId source)
{
    const char *text = names_text(&trace->names, source), *colon = strrchr(text, ':');
    StackFrame frame = {.file = colon ? names_intern(&trace->names, text, colon - text) : source,
                        .line = colon ? (uint32_t)strtoul(colon + 1, NULL, 10) : 0,
                        .is_user_code = !is_library_path(text)};
    return stack_tables_add_call_site(&trace->stacks, stack_tables_add_frame(&trace->stacks, &frame), NONE);
}

static uint32_t read_call_site(const ReimportEvent *input, NameId source)
{
    Trace *trace = input->trace;
    uint64_t call_site = reimport_integer(input->args, "call_site");
    if (call_site < trace->stacks.call_sites.count)
        return call_site;
    if (source == NO_NAME)
        return NONE;
    uint32_t *known = id_map_at(&input->rank->source_call_sites, source, 0);
    if (*known == NONE)
        *known = call_site_of_source(trace, source);
    return *known;
}

static EventType host_type(const ReimportEvent *input)
{
    const JsonValue *named = reimport_find(input->args, "type");
    for (EventType type = 0; named && type <= EVENT_RUNTIME; type++)
        if (json_equals(named, event_type_name(type)))
            return type;
    const char *category = word_of(input, FIELD_CATEGORY).text;
    return strcmp(category, "cuda_runtime") == 0      ? EVENT_RUNTIME
           : strcmp(category, "cpu_op") == 0          ? EVENT_OPERATOR
           : strcmp(category, "python_function") == 0 ? EVENT_PYTHON
                                                      : EVENT_RANGE;
}

static void add_host(const ReimportEvent *input)
{
    Trace *trace = input->trace;
    ReimportArgs *args = input->args;
    const JsonEvent *event = input->event;
    HostDetail detail = host_detail_empty();
    if (json_has(event, FIELD_SHAPES))
        detail.shape = arguments_shape_name(&trace->names, word_of(input, FIELD_SHAPES));
    bool has_detail = reimport_attributes(args, detail_attributes, &detail, trace) || detail.shape != NO_NAME;
    detail.call_site = read_call_site(input, detail.source);
    has_detail |= detail.call_site != NONE;
    HostEvent added = {.start_ns = input->start_ns,
                       .end_ns = input->end_ns,
                       .name = name_of(input),
                       .correlation = (uint32_t)json_get(event, FIELD_CORRELATION, 0),
                       .detail = has_detail ? trace_shared_detail(trace, &detail) : NONE,
                       .thread = input->track,
                       .type = host_type(input),
                       .flags = (reimport_flag(args, "failed") ? HOST_FAILED : 0) |
                                (reimport_flag(args, "unfinished") ? HOST_UNFINISHED : 0) |
                                (reimport_flag(args, "captured") ? HOST_CAPTURED : 0) |
                                (reimport_flag(args, "may_cross") ? HOST_MAY_CROSS : 0) |
                                (reimport_flag(args, "changes_thread") ? HOST_CHANGES_THREAD : 0)};
    if (added.type == EVENT_PYTHON)
        python_frames_add(trace, added.name);
    if (reimport_find(args, "capture"))
        *id_map_at(&input->rank->captured_calls, reimport_integer(args, "capture"), 0) = trace->host.count;
    if (json_has(event, FIELD_SEQUENCE))
        *array_push(&trace->framework.marks) =
            (AutogradMark){added.start_ns, added.thread, added.name, (uint32_t)event->values[FIELD_SEQUENCE],
                           json_get(event, FIELD_FORWARD_THREAD, 0) > 0};
    *array_push(&trace->host) = added;
}

static Direction direction_of(const ReimportArgs *args)
{
    const JsonValue *named = reimport_find(args, "direction");
    for (Direction direction = 0; named && direction < DIRECTION_COUNT; direction++)
        if (json_equals(named, direction_name(direction)))
            return direction;
    return DIRECTION_UNKNOWN;
}

static void add_device(const ReimportEvent *input)
{
    Trace *trace = input->trace;
    ReimportArgs *args = input->args;
    const JsonEvent *event = input->event;
    const char *category = word_of(input, FIELD_CATEGORY).text;
    DeviceEvent added = {.start_ns = input->start_ns,
                         .end_ns = input->end_ns,
                         .bytes = json_get(event, FIELD_BYTES, -1) < 0 ? UNKNOWN : event->values[FIELD_BYTES],
                         .name = name_of(input),
                         .correlation = (uint32_t)json_get(event, FIELD_CORRELATION, 0),
                         .stream = input->track,
                         .type = strcmp(category, "gpu_memcpy") == 0   ? EVENT_MEMCPY
                                 : strcmp(category, "gpu_memset") == 0 ? EVENT_MEMSET
                                                                       : EVENT_KERNEL,
                         .direction = direction_of(args),
                         .flags = (reimport_flag(args, "pageable") ? DEVICE_PAGEABLE : 0) |
                                  (reimport_flag(args, "migration") ? DEVICE_MIGRATION : 0) |
                                  (reimport_flag(args, "prefetch") ? DEVICE_PREFETCH : 0) |
                                  (reimport_flag(args, "untimed") ? DEVICE_UNTIMED : 0)};
    if (added.type == EVENT_KERNEL) {
        HostDetail detail = host_detail_empty();
        reimport_attributes(args, detail_attributes, &detail, trace);
        added.detail = reimport_flag(args, "collective") ? trace_shared_detail(trace, &detail) : NONE;
        added.launch_shape = arguments_read_launch_shape(trace, &input->batch->words, event);
    }
    if (reimport_find(args, "capture"))
        *array_push(&input->rank->captures) =
            (ReimportCapture){trace->device.count, reimport_integer(args, "capture")};
    *array_push(&trace->device) = added;
}

static void add_memory(const ReimportEvent *input)
{
    const JsonEvent *event = input->event;
    const JsonValue *named = reimport_find(input->args, "source");
    MemorySource source = MEMORY_DRIVER;
    while (source > MEMORY_FRAMEWORK_ALLOCATED && !(named && json_equals(named, memory_source_names[source])))
        source--;
    uint64_t label = reimport_integer(input->args, "label");
    MemoryEvent added = {
        .time_ns = input->start_ns,
        .bytes = json_get(event, FIELD_BYTES, UNKNOWN),
        .address = (uint64_t)json_get(event, FIELD_ADDRESS, 0),
        .totals = {json_get(event, FIELD_TOTAL_ALLOCATED, UNKNOWN),
                   json_get(event, FIELD_TOTAL_RESERVED, UNKNOWN)},
        .place = trace_place_named(input->trace, reimport_name(input->args, "place", &input->trace->names)),
        .thread = input->track,
        .source = source,
        .is_older = reimport_flag(input->args, "older"),
        .label = label <= input->trace->memory_labels.count ? label : 0};
    *array_push(&input->trace->memory) = added;
}

static bool read_times(ReimportEvent *input, bool is_instant)
{
    int64_t time_ns = json_get(input->event, FIELD_TS, UNKNOWN);
    int64_t duration_ns = is_instant ? 0 : json_get(input->event, FIELD_DUR, -1);
    input->start_ns = value_add(time_ns, input->rank->base_ns);
    input->end_ns = value_add(input->start_ns, duration_ns);
    return time_ns != UNKNOWN && duration_ns >= 0 && input->start_ns > -TIME_LIMIT_NS &&
           input->end_ns < TIME_LIMIT_NS;
}

bool reimport_add_event(Reimport *reimport, const JsonBatch *batch, const JsonEvent *event,
                        const ImportLimits *limits)
{
    int64_t phase = event->values[FIELD_PHASE];
    uint32_t found =
        id_map_get(&reimport->track_index, json_get(event, FIELD_PID, 0), json_get(event, FIELD_TID, 0));
    if (phase != 'M' && found == NONE)
        return false;
    reimport_parse_args(&reimport->args, batch, event, limits);
    if (phase == 'M') {
        reimport_add_record(reimport, event);
        return true;
    }
    ReimportTrack track = reimport->tracks.items[found];
    ReimportRank *rank = &reimport->ranks.items[track.rank];
    ReimportEvent input = {batch, event, &reimport->args, rank, rank->trace, track.index, 0, 0};
    bool is_instant = phase == 'i' || phase == 'I';
    if ((phase != 'X' && !is_instant) || !read_times(&input, is_instant))
        rank->trace->health[HEALTH_SKIPPED_EVENTS]++;
    else if (!is_instant)
        (track.is_stream ? add_device : add_host)(&input);
    else if (!track.is_stream && reimport_find(&reimport->args, "place"))
        add_memory(&input);
    return true;
}

static void link_captures(ReimportRank *rank)
{
    ARRAY_FOR_EACH (node, &rank->captures) {
        uint32_t call = id_map_get(&rank->captured_calls, node->capture, 0);
        if (call != NONE)
            *array_push(&rank->trace->captures) = (CaptureLink){node->device_event, call};
    }
}

static void add_stretch(Trace *trace, Trace *stretch)
{
    /* Each stretch lists all the modules so far, so its list replaces the earlier one. */
    if (stretch->framework.modules.count >= trace->framework.modules.count)
        trace->framework.modules.count = 0;
    /* The pauses are those of one recording, and not of two that overlap. */
    RangeSet pauses = {0};
    range_set_include(&pauses, &trace->pauses);
    range_set_include(&pauses, &stretch->pauses);
    int64_t events = (int64_t)stretch->host.count;
    if (!trace_absorb(trace, stretch))
        trace->health[HEALTH_SKIPPED_EVENTS] += events;
    array_free(&trace->pauses);
    trace->pauses = pauses;
}

void reimport_finish(Reimport *reimport, TraceList *traces)
{
    ARRAY_FOR_EACH (rank, &reimport->ranks) {
        link_captures(rank);
        if (traces && rank->continues && rank != reimport->ranks.items)
            add_stretch(traces->items[traces->count - 1], rank->trace);
        else if (traces)
            *array_push(traces) = rank->trace;
        else
            trace_free(rank->trace);
        id_map_free(&rank->source_call_sites);
        id_map_free(&rank->captured_calls);
        array_free(&rank->captures);
    }
    array_free(&reimport->ranks);
    array_free(&reimport->tracks);
    id_map_free(&reimport->track_index);
    array_free(&reimport->args.text);
    array_free(&reimport->args.scratch);
    *reimport = (Reimport){0};
}
