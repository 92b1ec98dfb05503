/* Converts the events of a document one at a time, in the order of the file. */
#include "import/chrome/builder.h"

#include "base/hash.h"
#include "import/chrome/collectives.h"
#include "import/chrome/python_frames.h"
#include "import/json/number.h"

enum {
    MOST_CALLS_SEARCHED = 64,
    UNFINISHED_DUR_NS = -1000,  /* "dur": -1 is how Chrome's own tools mark an event that never ended */
    FINE_TOLERANCE_NS = 1000000 /* Paddle's fine times may have passed through a float */
};

typedef struct {
    int64_t start_ns, end_ns;
    bool usable, unfinished;
} Span;

void builder_start(Builder *builder)
{
    *builder = (Builder){.trace = trace_new(),
                         .last_thread.index = NONE,
                         .last_device.index = NONE,
                         .calling_process = NONE,
                         .fine_origin_ns = UNKNOWN};
}

static void free_pids(Pids *pids)
{
    id_map_free(&pids->index);
    array_free(&pids->pids);
}

void builder_free(Builder *builder)
{
    if (builder->trace)
        trace_free(builder->trace);
    for (size_t i = 0; i < MOST_SCAN_SLOTS; i++) {
        array_free(&builder->slots[i].words);
        id_map_free(&builder->slots[i].launch_shapes);
    }
    names_free(&builder->identities);
    names_free(&builder->categories);
    names_free(&builder->texts);
    free_pids(&builder->processes);
    free_pids(&builder->device_processes);
    free_pids(&builder->named_processes);
    id_map_free(&builder->process_names);
    id_map_free(&builder->thread_names);
    array_free(&builder->file_streams);
    array_free(&builder->kept_arguments);
    array_free(&builder->flows);
    array_free(&builder->async_groups);
    id_map_free(&builder->async_index);
    id_map_free(&builder->tracks);
    id_map_free(&builder->shape_details);
    id_map_free(&builder->places);
    array_free(&builder->boundaries);
    array_free(&builder->waits);
    array_free(&builder->cycles);
    array_free(&builder->host_events_before);
    array_free(&builder->backward_nodes);
}

void builder_use_batch(Builder *builder, const JsonBatch *batch)
{
    SlotCache *slot = builder->slot = &builder->slots[batch->slot];
    builder->batch = batch;
    if (slot->era != batch->era) {
        slot->era = batch->era;
        slot->words.count = 0;
        id_map_free(&slot->launch_shapes);
    }
    size_t known = slot->words.count;
    array_resize(&slot->words, names_limit(&batch->words));
    memset(slot->words.items + known, 0, (slot->words.count - known) * sizeof(WordCache));
}

/* Converts a pid or tid that is a string to a number. Paddle's "123(C++)" and "123(Python)" are both
 * thread 123, and early Kineto's "stream 7" is stream 7. Other strings get distinct negative numbers. */
static int64_t identity_of_name(Builder *builder, const char *text, size_t length)
{
    static const char STREAM[] = "stream ";
    const char *digits = strncmp(text, STREAM, strlen(STREAM)) == 0 ? text + strlen(STREAM) : text;
    int64_t number;
    const char *rest = json_parse_number(digits, text + length, 0, &number);
    if (rest && (!*rest || strcmp(rest, "(C++)") == 0 || strcmp(rest, "(Python)") == 0))
        return number;
    return -2 - (int64_t)names_intern(&builder->identities, text, length);
}

static inline int64_t identity(Builder *builder, const JsonEvent *event, Field field)
{
    int64_t value = json_get(event, field, 0);
    if (!json_identity_is_word(value))
        return value;
    NameId word = json_identity_word(value);
    WordCache *cached = &builder->slot->words.items[word];
    if (!cached->has_identity) {
        const Names *words = &builder->batch->words;
        cached->identity = identity_of_name(builder, names_text(words, word), names_length(words, word));
        cached->has_identity = true;
    }
    return cached->identity;
}

static uint32_t index_of(IdMap *map, int64_t first, int64_t second)
{
    uint32_t *index = id_map_at(map, (uint64_t)first, (uint64_t)second);
    if (*index == NONE)
        *index = (uint32_t)map->count - 1;
    return *index;
}

static inline uint32_t thread_of(Builder *builder, const JsonEvent *event)
{
    int64_t pid = identity(builder, event, FIELD_PID), tid = identity(builder, event, FIELD_TID);
    if (builder->last_thread.index == NONE || builder->last_thread.pid != pid ||
        builder->last_thread.tid != tid) {
        builder->last_thread.pid = pid;
        builder->last_thread.tid = tid;
        builder->last_thread.index = trace_thread(builder->trace, pids_index(&builder->processes, pid), tid);
    }
    return builder->last_thread.index;
}

static inline uint32_t file_process_of(Builder *builder, const JsonEvent *event)
{
    int64_t pid = identity(builder, event, FIELD_PID);
    if (builder->last_device.index == NONE || builder->last_device.pid != pid) {
        builder->last_device.pid = pid;
        builder->last_device.index = pids_index(&builder->device_processes, pid);
    }
    return builder->last_device.index;
}

static inline int32_t device_of(Builder *builder, const JsonEvent *event)
{
    return (int32_t)value_max(
        small_or_unknown(json_get(event, FIELD_DEVICE, identity(builder, event, FIELD_PID))), 0);
}

static uint32_t stream_of(Builder *builder, const JsonEvent *event, Field field)
{
    return trace_stream(builder->trace, file_process_of(builder, event), device_of(builder, event),
                        json_get(event, field, identity(builder, event, FIELD_TID)));
}

static bool is_time(int64_t time_ns)
{
    return time_ns > -TIME_LIMIT_NS && time_ns < TIME_LIMIT_NS;
}

/* Replaces a span's times with Paddle's fine times, if they agree. "ts" is the fine start plus an unknown
 * origin, truncated to whole microseconds. */
static void refine_span(Builder *builder, const JsonEvent *event, Span *span)
{
    int64_t start = json_get(event, FIELD_FINE_START, UNKNOWN),
            end = json_get(event, FIELD_FINE_END, UNKNOWN);
    if (!is_time(start) || !is_time(end) || end < start || !is_time(span->start_ns - start))
        return;
    if (builder->fine_origin_ns == UNKNOWN)
        builder->fine_origin_ns = span->start_ns - start;
    int64_t shift = span->start_ns - start - builder->fine_origin_ns;
    if (shift < -FINE_TOLERANCE_NS || shift > FINE_TOLERANCE_NS ||
        !is_time(builder->fine_origin_ns + start) || !is_time(builder->fine_origin_ns + end))
        return;
    builder->fine_shift_ns = value_min(value_max(builder->fine_shift_ns, shift), 999);
    span->start_ns = builder->fine_origin_ns + start;
    span->end_ns = builder->fine_origin_ns + end;
}

static inline Span span_of(Builder *builder, const JsonEvent *event, const ChromeEventKind *kind)
{
    int64_t start = json_get(event, FIELD_TS, UNKNOWN);
    int64_t dur = event->values[FIELD_PHASE] == 'X' ? json_get(event, FIELD_DUR, UNKNOWN) : UNFINISHED_DUR_NS;
    if (dur == UNFINISHED_DUR_NS && is_time(start))
        return (Span){start, start, true, true};
    if (!is_time(start) || dur < 0 || dur >= TIME_LIMIT_NS || !is_time(start + dur))
        return (Span){0};
    Span span = {start, start + dur, true, false};
    if (kind->producer == PRODUCER_PADDLE)
        refine_span(builder, event, &span);
    return span;
}

static uint32_t skip(Builder *builder)
{
    builder->trace->health[HEALTH_SKIPPED_EVENTS]++;
    return NONE;
}

static uint32_t add_host(Builder *builder, const JsonEvent *event, const ChromeEventKind *kind)
{
    Trace *trace = builder->trace;
    Span span = span_of(builder, event, kind);
    uint32_t thread = span.usable ? thread_of(builder, event) : NONE, index = (uint32_t)trace->host.count;
    if (thread == NONE)
        return skip(builder);
    bool is_call = kind->type == EVENT_RUNTIME;
    bool has_detail = json_has(event, FIELD_SHAPES) || json_has(event, FIELD_COLLECTIVE);
    *array_push(&trace->host) =
        (HostEvent){.start_ns = span.start_ns,
                    .end_ns = span.end_ns,
                    .name = kind->name,
                    .correlation = is_call ? correlation_of(event, FIELD_CORRELATION) : kind->plain_category,
                    .detail = has_detail ? arguments_host_detail(builder, event, kind) : NONE,
                    .thread = thread,
                    .type = kind->type,
                    .flags = span.unfinished ? HOST_UNFINISHED : 0};
    if (is_call && json_has(event, FIELD_KERNEL))
        trace->host.items[index].detail = arguments_kernel_detail(builder, event);
    if (is_call && builder->calling_process == NONE)
        builder->calling_process = trace->threads.items[thread].process;
    builder->has_plain_events |= kind->plain_category != 0;
    if (kind->plain_category && event->present >> FIELD_CORRELATION)
        plain_events_keep(builder, event, index);
    if (kind->type == EVENT_OPERATOR && json_get(event, FIELD_SEQUENCE, -1) >= 0)
        *array_push(&trace->framework.marks) =
            (AutogradMark){span.start_ns, thread, kind->name, (uint32_t)event->values[FIELD_SEQUENCE],
                           kind->is_backward_node || json_get(event, FIELD_FORWARD_THREAD, 0) > 0};
    if (kind->communicates)
        collectives_describe(builder, event, &trace->host.items[index]);
    builder->marks_backward |= kind->type == EVENT_BACKWARD;
    if (kind->is_backward_node && !builder->marks_backward)
        *array_push(&builder->backward_nodes) = index;
    return index;
}

/* PyTorch can draw the kernels of a graph on other lanes than those of their streams. */
static uint32_t add_device(Builder *builder, const JsonEvent *event, const ChromeEventKind *kind)
{
    Trace *trace = builder->trace;
    Span span = span_of(builder, event, kind);
    DeviceEvent added = {
        .start_ns = span.start_ns,
        .end_ns = span.end_ns,
        .name = kind->name,
        .correlation = correlation_of(event, FIELD_CORRELATION),
        .stream = stream_of(builder, event,
                            json_has(event, FIELD_ORIGINAL_STREAM) ? FIELD_ORIGINAL_STREAM : FIELD_STREAM),
        .type = kind->type,
        .direction = kind->direction,
        .flags = kind->flags | (span.usable && !span.unfinished ? 0 : DEVICE_UNTIMED)};
    if (kind->type == EVENT_KERNEL) {
        added.launch_shape = arguments_launch_shape(builder, event);
        added.detail =
            json_has(event, FIELD_COLLECTIVE) ? arguments_collective_detail(builder, event, NO_NAME) : NONE;
    } else {
        added.bytes = json_get(event, FIELD_BYTES, -1) >= 0 ? event->values[FIELD_BYTES] : UNKNOWN;
    }
    if (kind->type == EVENT_MEMCPY && json_has(event, FIELD_COPY_KIND))
        arguments_copy_kind(builder, event, &added);
    *array_push(&trace->device) = added;
    *array_push(&builder->host_events_before) = (uint32_t)trace->host.count;
    return (uint32_t)trace->device.count - 1;
}

/* Paddle truncates a memory event's time to whole microseconds, which can move it out of the host event
 * that it happened in. But the file has it right after that event, so the time is clamped to that event. */
static int64_t fine_memory_time(const Builder *builder, int64_t time_ns, uint32_t thread)
{
    const Trace *trace = builder->trace;
    time_ns += 500 - builder->fine_shift_ns;
    for (size_t i = trace->host.count; i-- > 0 && trace->host.count - i < MOST_CALLS_SEARCHED;) {
        const HostEvent *owner = &trace->host.items[i];
        if (owner->type == EVENT_RUNTIME)
            continue;
        bool near =
            owner->thread == thread && time_ns > owner->start_ns - 1500 && time_ns < owner->end_ns + 1500;
        return near ? value_max(value_min(time_ns, owner->end_ns - 1), owner->start_ns) : time_ns;
    }
    return time_ns;
}

static void add_memory(Builder *builder, const JsonEvent *event, const ChromeEventKind *kind)
{
    int64_t time_ns = json_get(event, FIELD_TS, UNKNOWN);
    int64_t bytes = json_get(event, FIELD_BYTES, json_get(event, FIELD_INCREASE_BYTES, UNKNOWN));
    uint32_t thread = is_time(time_ns) && bytes != UNKNOWN ? thread_of(builder, event) : NONE;
    if (thread == NONE) {
        skip(builder);
        return;
    }
    if (builder->fine_origin_ns != UNKNOWN && is_time(time_ns + 1000) && is_time(time_ns - 1000))
        time_ns = fine_memory_time(builder, time_ns, thread);
    *array_push(&builder->trace->memory) =
        (MemoryEvent){.time_ns = time_ns,
                      .bytes = bytes,
                      .address = (uint64_t)json_get(event, FIELD_ADDRESS, 0),
                      .totals = {json_get(event, FIELD_TOTAL_ALLOCATED, UNKNOWN),
                                 json_get(event, FIELD_TOTAL_RESERVED, UNKNOWN)},
                      .place = arguments_memory_place(builder, event),
                      .thread = thread,
                      .source = kind->type};
}

static void add_failed_allocation(Builder *builder, const JsonEvent *event)
{
    int64_t time_ns = json_get(event, FIELD_TS, UNKNOWN), bytes = json_get(event, FIELD_BYTES, UNKNOWN);
    uint32_t thread = is_time(time_ns) && bytes >= 0 ? thread_of(builder, event) : NONE;
    if (thread == NONE) {
        skip(builder);
        return;
    }
    AllocatorState state = allocator_state_unknown(time_ns, arguments_memory_place(builder, event), thread);
    state.requested_bytes = bytes;
    state.totals[POOL_ALLOCATED] = json_get(event, FIELD_TOTAL_ALLOCATED, UNKNOWN);
    state.totals[POOL_RESERVED] = json_get(event, FIELD_TOTAL_RESERVED, UNKNOWN);
    *array_push(&builder->trace->allocator_states) = state;
}

static uint32_t stream_of_wait(Builder *builder, const JsonEvent *event, Field field)
{
    int64_t stream = json_get(event, field, -1);
    return stream >= 0 && stream != UINT32_MAX ? stream_of(builder, event, field) : NONE;
}

/* A "cuda_sync" event describes the call that waits. If that call waits for a CUDA event, it also gives
 * the stream of the call that recorded the CUDA event. */
static void add_wait(Builder *builder, const JsonEvent *event)
{
    KinetoWait wait = {.correlation = correlation_of(event, FIELD_CORRELATION),
                       .stream = stream_of_wait(builder, event, FIELD_STREAM),
                       .awaited = correlation_of(event, FIELD_AWAITED),
                       .file_process = file_process_of(builder, event),
                       .host_events_before = builder->trace->host.count,
                       .device = device_of(builder, event),
                       .process = NONE};
    if (wait.correlation)
        *array_push(&builder->waits) = wait;
    uint32_t recorded_on = wait.awaited ? stream_of_wait(builder, event, FIELD_AWAITED_STREAM) : NONE;
    if (recorded_on == NONE)
        return;
    wait.correlation = wait.awaited;
    wait.stream = recorded_on;
    wait.awaited = 0;
    *array_push(&builder->waits) = wait;
}

static void add_cycle(Builder *builder, Span span)
{
    if (span.usable && !span.unfinished)
        *array_push(&builder->cycles) = (Range){span.start_ns, span.end_ns};
}

static void add_flow(Builder *builder, const JsonEvent *event)
{
    if (json_has(event, FIELD_ID) && json_has(event, FIELD_TS))
        *array_push(&builder->flows) = (FlowPoint){
            identity(builder, event, FIELD_ID), identity(builder, event, FIELD_PID),
            identity(builder, event, FIELD_TID), event->values[FIELD_TS], event->values[FIELD_PHASE] == 's'};
}

static void count_async_event(Builder *builder, const JsonEvent *event)
{
    Word category = builder_word(builder, event, FIELD_CATEGORY);
    AsyncGroup group = {.pid = identity(builder, event, FIELD_PID),
                        .category = names_intern(&builder->categories, category.text, category.length)};
    uint32_t index = index_of(&builder->async_index, group.pid, group.category);
    if (index == builder->async_groups.count)
        *array_push(&builder->async_groups) = group;
    builder->async_groups.items[index].count++;
}

void builder_add_metadata(Builder *builder, const JsonEvent *event)
{
    if (json_has(event, FIELD_LABEL))
        plain_events_name_lane(builder, event, identity(builder, event, FIELD_PID),
                               identity(builder, event, FIELD_TID));
}

static void add_boundary(Builder *builder, const JsonEvent *event, uint32_t index, bool on_device)
{
    Word name = builder_word(builder, event, FIELD_NAME);
    uint32_t track =
        index_of(&builder->tracks, identity(builder, event, FIELD_PID), identity(builder, event, FIELD_TID));
    RangeBoundary boundary = {.time_ns = event->values[FIELD_TS],
                              .order = builder->boundaries.count,
                              .track = track,
                              .name_hash = name.length ? (uint32_t)hash_bytes(name.text, name.length) | 1 : 0,
                              .event = index,
                              .correlation = correlation_of(event, FIELD_CORRELATION),
                              .begins = event->values[FIELD_PHASE] == 'B',
                              .on_device = on_device};
    *array_push(&builder->boundaries) = boundary;
}

static inline const ChromeEventKind *kind_of(Builder *builder, const JsonEvent *event)
{
    ChromeEventKind *kind = &builder->slot->words.items[json_word(event, FIELD_NAME)].kind;
    bool has_fine_times = json_has(event, FIELD_FINE_START) && json_has(event, FIELD_FINE_END);
    uint32_t context = 1 + 2 * json_word(event, FIELD_CATEGORY) + has_fine_times;
    if (kind->context != context) {
        Word category = builder_word(builder, event, FIELD_CATEGORY);
        *kind = classify_event(&builder->trace->names, category, builder_word(builder, event, FIELD_NAME),
                               has_fine_times);
        kind->context = context;
        if (kind->role == ROLE_HOST && kind->producer == PRODUCER_OTHER)
            kind->plain_category = 1 + names_intern(&builder->categories, category.text, category.length);
        if (kind->role == ROLE_HOST && kind->type == EVENT_PYTHON)
            python_frames_add(builder->trace, kind->name);
        if (kind->producer > builder->producer)
            builder->producer = kind->producer;
    }
    return kind;
}

void builder_add_event(Builder *builder, const JsonEvent *event)
{
    int64_t phase = event->values[FIELD_PHASE];
    if ((phase == 'B' || phase == 'E') && !is_time(json_get(event, FIELD_TS, UNKNOWN))) {
        skip(builder);
        return;
    }
    if (phase == 'b' || phase == 'S') {
        count_async_event(builder, event);
        return;
    }
    if (phase == 'E') {
        add_boundary(builder, event, NONE, false);
        return;
    }
    if (json_event_is_flow(event)) {
        add_flow(builder, event);
        return;
    }
    const ChromeEventKind *kind = kind_of(builder, event);
    uint32_t index = NONE;
    if (phase != 'X' && phase != 'B') {
        if (kind->role == ROLE_MEMORY)
            add_memory(builder, event, kind);
        else if (kind->role == ROLE_OUT_OF_MEMORY)
            add_failed_allocation(builder, event);
    } else if (kind->role == ROLE_HOST) {
        index = add_host(builder, event, kind);
    } else if (kind->role == ROLE_DEVICE) {
        index = add_device(builder, event, kind);
    } else if (kind->role == ROLE_WAIT) {
        add_wait(builder, event);
    } else if (kind->role == ROLE_CYCLE) {
        add_cycle(builder, span_of(builder, event, kind));
    }
    if (phase == 'B')
        add_boundary(builder, event, index, kind->role == ROLE_DEVICE);
}
