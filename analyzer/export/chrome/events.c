/* Writes the events of one rank, with a flow arrow from each launch, and memory counters. The work goes in
 * rounds: all cores format chunks of events into buffers, while one of them writes the previous round's
 * buffers. */
#include "base/parallel.h"
#include "export/chrome/writer.h"

#include <stdlib.h>

enum {
    CHUNK_EVENTS = 2048,
    CHUNKS_PER_CORE = 8,
    CPU_DEVICE_TYPE = 0,
    CUDA_DEVICE_TYPE = 1
};

typedef struct Events Events;
typedef void PutEvent(const Events *events, Buffer *out, size_t index);

struct Events {
    const Writer *writer;
    uint32_t *marks;    /* for each host event, its autograd mark or NONE; NULL if there are no marks */
    bool *plain_shapes; /* for each name, whether it can be written as a JSON array without quotes */
    uint8_t *changes;   /* for each memory event, bit n is set if it changes the total of Pool n */

    FILE *file;
    PutEvent *put;
    size_t first, count; /* the first event of this round, and the number of events */
    size_t width;        /* the number of chunks in a round */
    Buffer *filling, *filled;
};

static void put_microseconds(Buffer *out, const char *key, int64_t time_ns)
{
    uint64_t size_ns = time_ns < 0 ? -(uint64_t)time_ns : (uint64_t)time_ns;
    unsigned rest = size_ns % 1000;
    put_key(out, key);
    if (time_ns < 0)
        buffer_text(out, "-");
    buffer_unsigned(out, size_ns / 1000);
    if (rest)
        buffer_add(
            out,
            (char[]){'.', (char)('0' + rest / 100), (char)('0' + rest / 10 % 10), (char)('0' + rest % 10)},
            4);
}

static void put_start(const Writer *writer, Buffer *out, const JsonFragments *lanes, size_t lane,
                      int64_t time_ns)
{
    put_fragment(out, lanes, lane);
    put_microseconds(out, "ts", time_ns - writer->base_ns);
}

/* Returns the offset at which the argument starts, so that close_event() can remove it if it stays empty. */
static size_t open_kernspan_argument(Buffer *out)
{
    size_t start = out->count;
    put_key(out, "kernspan");
    buffer_text(out, "{");
    return start;
}

static void close_event(Buffer *out, size_t argument_start)
{
    if (out->items[out->count - 1] == '{')
        out->count = argument_start;
    else
        buffer_text(out, "}");
    buffer_text(out, "}}");
}

/* Writes the PyTorch category for a type, and returns the type that the category implies. The event states
 * its own type only if that differs. */
static EventType put_host_category(Buffer *out, EventType type)
{
    switch (type) {
    case EVENT_RUNTIME:
        buffer_text(out, ",\n{\"ph\":\"X\",\"cat\":\"cuda_runtime\"");
        return EVENT_RUNTIME;
    case EVENT_PYTHON:
    case EVENT_MODULE:
        buffer_text(out, ",\n{\"ph\":\"X\",\"cat\":\"python_function\"");
        return EVENT_PYTHON;
    case EVENT_BACKWARD:
    case EVENT_OPERATOR:
    case EVENT_OPERATOR_INNER:
    case EVENT_INTERNAL:
        buffer_text(out, ",\n{\"ph\":\"X\",\"cat\":\"cpu_op\"");
        return EVENT_OPERATOR;
    default:
        buffer_text(out, ",\n{\"ph\":\"X\",\"cat\":\"user_annotation\"");
        return EVENT_RANGE;
    }
}

static void put_host_event(const Events *events, Buffer *out, size_t index)
{
    const Writer *writer = events->writer;
    const Trace *trace = writer->trace;
    const HostEvent *event = &trace->host.items[index];
    const HostNode *node = &writer->model->host[index];
    if (!model_counts(writer->model, node))
        return;
    EventType implied = put_host_category(out, event->type);
    put_name(writer, out, "name", event->name);
    put_start(writer, out, &writer->threads, event->thread, event->start_ns);
    put_microseconds(out, "dur", event->end_ns - event->start_ns);
    buffer_text(out, ",\"args\":{");
    put_integer(out, "correlation", event->correlation ? event->correlation : UNKNOWN);
    if (events->marks && events->marks[index] != NONE) {
        const AutogradMark *mark = &trace->framework.marks.items[events->marks[index]];
        put_integer(out, "Sequence number", mark->link);
        put_integer(out, "Fwd thread id", mark->backward);
    }
    HostDetail detail = trace_detail_of(trace, event);
    if (events->plain_shapes[detail.shape]) {
        put_key(out, "Input Dims");
        buffer_add(out, names_text(&trace->names, detail.shape), names_length(&trace->names, detail.shape));
        detail.shape = NO_NAME;
    }
    size_t argument_start = open_kernspan_argument(out);
    if (event->type != implied)
        put_text(out, "type", event_type_name(event->type));
    put_flag(out, "failed", event->flags & HOST_FAILED);
    put_flag(out, "unfinished", event->flags & HOST_UNFINISHED);
    put_flag(out, "captured", event->flags & HOST_CAPTURED);
    put_flag(out, "may_cross", event->flags & HOST_MAY_CROSS);
    put_flag(out, "changes_thread", event->flags & HOST_CHANGES_THREAD);
    put_integer(out, "capture", node->flags & NODE_HOLDS_CAPTURE ? (int64_t)index : UNKNOWN);
    put_integer(out, "call_site", detail.call_site == NONE ? UNKNOWN : detail.call_site);
    if (event->detail != NONE)
        put_attributes(writer, out, detail_attributes, &detail);
    close_event(out, argument_start);
}

static void put_dimensions(Buffer *out, const char *key, const int32_t dimensions[3])
{
    put_key(out, key);
    for (int i = 0; i < 3; i++) {
        buffer_text(out, i ? "," : "[");
        buffer_integer(out, dimensions[i]);
    }
    buffer_text(out, "]");
}

static void put_launch_shape(Buffer *out, const LaunchShape *shape)
{
    put_dimensions(out, "grid", shape->grid);
    put_dimensions(out, "block", shape->block);
    put_integer(out, "registers per thread", shape->registers < 0 ? UNKNOWN : shape->registers);
    put_integer(out, "shared memory", shape->shared_bytes < 0 ? UNKNOWN : shape->shared_bytes);
}

static void put_flow(const Writer *writer, Buffer *out, size_t index)
{
    const DeviceEvent *event = &writer->trace->device.items[index];
    const HostEvent *launch = &writer->trace->host.items[writer->model->device[index].launch];
    buffer_text(out, ",\n{\"ph\":\"s\",\"cat\":\"ac2g\",\"name\":\"ac2g\"");
    put_integer(out, "id", writer->first_flow + (int64_t)index);
    put_start(writer, out, &writer->threads, launch->thread, launch->start_ns);
    buffer_text(out, "},\n{\"ph\":\"f\",\"cat\":\"ac2g\",\"name\":\"ac2g\",\"bp\":\"e\"");
    put_integer(out, "id", writer->first_flow + (int64_t)index);
    put_start(writer, out, &writer->streams, event->stream, event->start_ns);
    buffer_text(out, "}");
}

static void put_device_event(const Events *events, Buffer *out, size_t index)
{
    const Writer *writer = events->writer;
    const Trace *trace = writer->trace;
    const DeviceEvent *event = &trace->device.items[index];
    const DeviceNode *node = &writer->model->device[index];
    if (!model_counts(writer->model, node))
        return;
    bool is_kernel = event->type == EVENT_KERNEL, untimed = event->flags & DEVICE_UNTIMED;
    buffer_text(out, ",\n{\"ph\":\"X\",\"cat\":");
    buffer_text(out, is_kernel                     ? "\"kernel\""
                     : event->type == EVENT_MEMCPY ? "\"gpu_memcpy\""
                                                   : "\"gpu_memset\"");
    put_name(writer, out, "name", event->name);
    put_start(writer, out, &writer->streams, event->stream, timeline_drawn_start_ns(writer->model, index));
    put_microseconds(out, "dur", event->end_ns - event->start_ns);
    buffer_text(out, ",\"args\":{");
    put_integer(out, "device", trace->streams.items[event->stream].device);
    put_integer(out, "stream", trace->streams.items[event->stream].id);
    put_integer(out, "correlation", event->correlation ? event->correlation : UNKNOWN);
    if (!is_kernel)
        put_integer(out, "bytes", event->bytes);
    else if (event->launch_shape != NONE)
        put_launch_shape(out, &trace->launch_shapes.items[event->launch_shape]);
    size_t argument_start = open_kernspan_argument(out);
    if (event->direction != DIRECTION_UNKNOWN)
        put_text(out, "direction", direction_name(event->direction));
    put_flag(out, "pageable", event->flags & DEVICE_PAGEABLE);
    put_flag(out, "migration", event->flags & DEVICE_MIGRATION);
    put_flag(out, "prefetch", event->flags & DEVICE_PREFETCH);
    put_flag(out, "untimed", untimed);
    put_integer(out, "capture", node->capture == NONE ? UNKNOWN : node->capture);
    if (is_kernel && event->detail != NONE) {
        put_flag(out, "collective", true);
        put_attributes(writer, out, detail_attributes, &trace->details.items[event->detail]);
    }
    close_event(out, argument_start);
    if (node->launch != NONE && !untimed)
        put_flow(writer, out, index);
}

static void put_counter(const Writer *writer, Buffer *out, const MemoryEvent *event, Pool pool)
{
    buffer_text(out, ",\n{\"ph\":\"C\"");
    put_name(writer, out, "name", event->place);
    out->count--;
    buffer_text(out, pool == POOL_ALLOCATED ? " allocated\"" : " reserved\"");
    put_integer(out, "pid", writer->lanes.groups.items[0].pid);
    put_microseconds(out, "ts", event->time_ns - writer->base_ns);
    buffer_text(out, ",\"args\":{");
    put_integer(out, "bytes", event->totals[pool]);
    buffer_text(out, "}}");
}

static void put_memory_event(const Events *events, Buffer *out, size_t index)
{
    const Writer *writer = events->writer;
    const MemoryEvent *event = &writer->trace->memory.items[index];
    if (!model_counts(writer->model, &writer->model->memory[index]))
        return;
    MemoryPlace place = trace_place_of(writer->trace, event->place);
    bool on_device = place.kind == PLACE_GPU;
    buffer_text(out, ",\n{\"ph\":\"i\",\"cat\":\"cpu_instant_event\",\"s\":\"t\",\"name\":\"[memory]\"");
    put_start(writer, out, &writer->threads, event->thread, event->time_ns);
    buffer_text(out, ",\"args\":{");
    put_integer(out, "Device Type", on_device ? CUDA_DEVICE_TYPE : CPU_DEVICE_TYPE);
    put_integer(out, "Device Id", on_device ? place.device : -1);
    put_key(out, "Addr");
    buffer_unsigned(out, event->address);
    put_integer(out, "Bytes", event->bytes);
    put_integer(out, "Total Allocated", event->totals[POOL_ALLOCATED]);
    put_integer(out, "Total Reserved", event->totals[POOL_RESERVED]);
    size_t argument_start = open_kernspan_argument(out);
    put_name(writer, out, "place", event->place);
    if (event->source != MEMORY_FRAMEWORK_ALLOCATED)
        put_text(out, "source", memory_source_names[event->source]);
    put_integer(out, "label", event->label ? event->label : UNKNOWN);
    put_flag(out, "older", event->is_older);
    close_event(out, argument_start);
    for (Pool pool = 0; pool < POOL_COUNT; pool++)
        if (events->changes[index] & 1U << pool)
            put_counter(writer, out, event, pool);
}

/* Task 0 writes the buffers of the previous round. Each other task formats one chunk. */
static void run_task(void *context, size_t task)
{
    const Events *events = context;
    for (size_t i = 0; task == 0 && i < events->width; i++)
        buffer_write(&events->filled[i], events->file);
    if (task == 0)
        return;
    Buffer out = events->filling[task - 1];
    size_t first = events->first + (task - 1) * CHUNK_EVENTS;
    for (size_t i = first; i < events->count && i < first + CHUNK_EVENTS; i++)
        events->put(events, &out, i);
    events->filling[task - 1] = out;
}

static void put_all(Events *events, PutEvent *put, size_t count)
{
    events->put = put;
    events->count = count;
    for (events->first = 0; events->first < count && !ferror(events->file);
         events->first += events->width * CHUNK_EVENTS) {
        size_t chunks = (count - events->first + CHUNK_EVENTS - 1) / CHUNK_EVENTS;
        parallel_for(1 + (chunks < events->width ? chunks : events->width), run_task, events);
        Buffer *emptied = events->filled;
        events->filled = events->filling;
        events->filling = emptied;
    }
}

/* Returns the autograd mark of each host event. A mark identifies its event by start time, thread and
 * name. If several marks have the same three, they are given to the matching events in order. */
static uint32_t *match_marks(const Trace *trace)
{
    size_t count = trace->framework.marks.count;
    if (count == 0)
        return NULL;
    uint32_t *marks = memory_new(trace->host.count, sizeof *marks), *next = memory_new(count, sizeof *next);
    IdMap first = {0};
    for (size_t i = count; i-- > 0;) {
        const AutogradMark *mark = &trace->framework.marks.items[i];
        uint32_t *head = id_map_at(&first, mark->start_ns, (uint64_t)mark->thread << 32 | mark->name);
        next[i] = *head;
        *head = i;
    }
    for (size_t i = 0; i < trace->host.count; i++) {
        const HostEvent *event = &trace->host.items[i];
        uint64_t key = (uint64_t)event->thread << 32 | event->name;
        marks[i] = event->type == EVENT_RUNTIME ? NONE : id_map_get(&first, event->start_ns, key);
        if (marks[i] != NONE)
            *id_map_at(&first, event->start_ns, key) = next[marks[i]];
    }
    id_map_free(&first);
    free(next);
    return marks;
}

/* Whether the text is nested lists of integers in exactly the style of "[[2, 3], []]". */
static bool is_plain_shape(const char *at)
{
    enum {
        DEEPEST = 8
    };
    int depth = 0;
    if (*at != '[')
        return false;
    for (;; at += strlen(", ")) {
        for (; *at == '[' && depth < DEEPEST; at++)
            depth++;
        size_t digits = strspn(at, "0123456789");
        if (digits == 0 ? at[-1] != '[' || *at != ']' : *at == '0' && digits > 1)
            return false;
        for (at += digits; *at == ']' && depth > 0; at++)
            depth--;
        if (depth == 0 || at[0] != ',' || at[1] != ' ')
            return depth == 0 && !*at;
    }
}

void chrome_write_events(const Writer *writer, FILE *file)
{
    const Trace *trace = writer->trace;
    size_t width = parallel_cores() * CHUNKS_PER_CORE;
    Buffer *buffers = memory_zeroed(2 * width, sizeof *buffers);
    Events events = {.writer = writer,
                     .marks = match_marks(trace),
                     .plain_shapes = memory_new(names_limit(&trace->names), sizeof(bool)),
                     .changes = timeline_counter_changes(writer->model),
                     .file = file,
                     .width = width,
                     .filling = buffers,
                     .filled = buffers + width};
    for (NameId name = 0; name < names_limit(&trace->names); name++)
        events.plain_shapes[name] = is_plain_shape(names_text(&trace->names, name));
    put_all(&events, put_host_event, trace->host.count);
    put_all(&events, put_device_event, trace->device.count);
    put_all(&events, put_memory_event, trace->memory.count);
    run_task(&events, 0);
    for (size_t i = 0; i < 2 * width; i++)
        array_free(&buffers[i]);
    free(buffers);
    free(events.marks);
    free(events.plain_shapes);
    free(events.changes);
}
