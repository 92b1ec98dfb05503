/* What can be settled only when all of a document's events are known. */
#include "import/chrome/builder.h"

#include <stdlib.h>

enum {
    MOST_OPEN_SEARCHED = 64, /* how far down an "E" looks for the "B" of its name */
    SECOND_NS = 1000000000
};

static int compare_edges(const void *left, const void *right)
{
    const RangeBoundary *a = left, *b = right;
    if (a->lane != b->lane)
        return a->lane < b->lane ? -1 : 1;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return a->order < b->order ? -1 : a->order > b->order;
}

static void close_event(Trace *trace, const RangeBoundary *begin, const RangeBoundary *end)
{
    if (begin->event == NONE)
        return;
    if (begin->on_device) {
        DeviceEvent *event = &trace->device.items[begin->event];
        event->end_ns = end->time_ns;
        event->flags &= ~DEVICE_UNTIMED;
        event->correlation = event->correlation ? event->correlation : end->correlation;
    } else {
        HostEvent *event = &trace->host.items[begin->event];
        event->end_ns = end->time_ns;
        event->flags &= ~HOST_UNFINISHED;
        if (event->type == EVENT_RUNTIME && !event->correlation)
            event->correlation = end->correlation;
    }
}

/* The innermost open "B" of the same name, else the innermost. */
static size_t matching_edge(const RangeBoundary *open, size_t depth, const RangeBoundary *end)
{
    for (size_t i = depth; end->name_hash && i > 0 && depth - i < MOST_OPEN_SEARCHED; i--)
        if (open[i - 1].name_hash == end->name_hash)
            return i - 1;
    return depth - 1;
}

static void pair_edges(Builder *builder)
{
    if (builder->edges.count == 0)
        return;
    RangeBoundary *open = builder->edges.items; /* the stack never overtakes the edge that is being read */
    qsort(open, builder->edges.count, sizeof *open, compare_edges);
    size_t depth = 0;
    ARRAY_FOR_EACH (edge, &builder->edges) {
        if (depth > 0 && open[0].lane != edge->lane)
            depth = 0;
        if (edge->begins) {
            open[depth++] = *edge;
        } else if (depth == 0) {
            builder->trace->health[HEALTH_SKIPPED_EVENTS]++;
        } else {
            size_t match = matching_edge(open, depth, edge);
            close_event(builder->trace, &open[match], edge);
            memmove(open + match, open + match + 1, (--depth - match) * sizeof *open);
        }
    }
}

typedef struct {
    int64_t first_ns, last_ns;
} Extent;

/* Device events that start at 0 are left out: CUPTI writes that for a time that it could not take. */
static Extent extent_of(const Trace *trace)
{
    Extent extent = {INT64_MAX, -TIME_LIMIT_NS};
    ARRAY_FOR_EACH (event, &trace->host)
        extent =
            (Extent){value_min(extent.first_ns, event->start_ns), value_max(extent.last_ns, event->end_ns)};
    ARRAY_FOR_EACH (event, &trace->device)
        if (event->start_ns != 0 && !(event->flags & DEVICE_UNTIMED))
            extent = (Extent){value_min(extent.first_ns, event->start_ns),
                              value_max(extent.last_ns, event->end_ns)};
    return extent;
}

static bool is_untimed(const DeviceEvent *event, Extent extent)
{
    if (event->start_ns != 0 || extent.first_ns <= 0)
        return event->flags & DEVICE_UNTIMED;
    return event->end_ns == 0 || (extent.first_ns > SECOND_NS && extent.first_ns != INT64_MAX);
}

/* A base that would take any time out of range is left out: it matters only between files. */
static int64_t usable_base_ns(const Builder *builder, Extent extent)
{
    int64_t last_ns = value_max(extent.last_ns, 0);
    ARRAY_FOR_EACH (event, &builder->trace->memory)
        last_ns = value_max(last_ns, event->time_ns);
    ARRAY_FOR_EACH (event, &builder->trace->device)
        last_ns = value_max(last_ns, event->end_ns);
    int64_t base_ns = value_add(builder->base_time_ns, builder->fine_shift_ns);
    return value_add(last_ns, base_ns) < TIME_LIMIT_NS ? base_ns : 0;
}

static void settle_times(Builder *builder)
{
    Trace *trace = builder->trace;
    Extent extent = extent_of(trace);
    int64_t base_ns = builder->base_time_ns || builder->fine_shift_ns ? usable_base_ns(builder, extent) : 0;
    ARRAY_FOR_EACH (event, &trace->host) {
        event->start_ns += base_ns;
        event->end_ns = (event->flags & HOST_UNFINISHED ? extent.last_ns : event->end_ns) + base_ns;
    }
    ARRAY_FOR_EACH (event, &trace->device) {
        event->flags |= is_untimed(event, extent) ? DEVICE_UNTIMED : 0;
        event->start_ns += base_ns;
        event->end_ns += base_ns;
    }
    ARRAY_FOR_EACH (event, &trace->memory)
        event->time_ns += base_ns;
    ARRAY_FOR_EACH (mark, &trace->framework.marks)
        mark->start_ns += base_ns;
}

/* The call with the device event's id that stands nearest to it in the file. */
static void find_launchers(const Builder *builder, uint32_t *launchers)
{
    const Trace *trace = builder->trace;
    IdMap latest = {0};
    for (size_t i = 0, host = 0; i < trace->device.count; i++) {
        for (; host < builder->host_events_before.items[i]; host++)
            *id_map_at(&latest, trace->host.items[host].correlation, 0) = (uint32_t)host;
        launchers[i] = id_map_get(&latest, trace->device.items[i].correlation, 0);
    }
    id_map_free(&latest);
    for (size_t i = trace->device.count, host = trace->host.count; i-- > 0;) {
        uint32_t position = builder->host_events_before.items[i];
        for (; host > position; host--)
            *id_map_at(&latest, trace->host.items[host - 1].correlation, 0) = (uint32_t)host - 1;
        uint32_t next = id_map_get(&latest, trace->device.items[i].correlation, 0);
        if (next != NONE && (launchers[i] == NONE || next - position < position - launchers[i] - 1))
            launchers[i] = next;
    }
    id_map_free(&latest);
}

static uint32_t stream_in_process(Trace *trace, uint32_t stream, const HostEvent *call)
{
    Stream known = trace->streams.items[stream];
    return trace_stream(trace, trace->threads.items[call->thread].process, known.device, known.id);
}

static void settle_processes(Builder *builder)
{
    Trace *trace = builder->trace;
    /* Streams were made in process 0, so the process that makes calls trades numbers with that one. */
    if (builder->calling_process != NONE && builder->calling_process != 0) {
        id_map_free(&trace->thread_index);
        for (size_t i = 0; i < trace->threads.count; i++) {
            Thread *thread = &trace->threads.items[i];
            if (thread->process == 0 || thread->process == builder->calling_process)
                thread->process = builder->calling_process - thread->process;
            *id_map_at(&trace->thread_index, thread->process, (uint64_t)thread->id) = (uint32_t)i;
        }
    }
    if (!builder->several_calling_processes)
        return;
    uint32_t *launchers = memory_new(trace->device.count, sizeof *launchers);
    find_launchers(builder, launchers);
    for (size_t i = 0; i < trace->device.count; i++) {
        DeviceEvent *event = &trace->device.items[i];
        if (event->correlation && launchers[i] != NONE)
            event->stream = stream_in_process(trace, event->stream, &trace->host.items[launchers[i]]);
    }
    free(launchers);
}

static void attach_waits(Builder *builder)
{
    Trace *trace = builder->trace;
    if (builder->waits.count == 0)
        return;
    IdMap waits = {0};
    for (size_t i = 0; i < builder->waits.count; i++)
        *id_map_at(&waits, builder->waits.items[i].correlation, 0) = (uint32_t)i;
    ARRAY_FOR_EACH (call, &trace->host) {
        uint32_t found = call->correlation ? id_map_get(&waits, call->correlation, 0) : NONE;
        if (found == NONE)
            continue;
        const Wait *wait = &builder->waits.items[found];
        HostDetail detail = host_detail_empty();
        detail.stream = wait->stream == NONE ? NONE : stream_in_process(trace, wait->stream, call);
        detail.awaited = wait->awaited;
        call->detail = trace_add_detail(trace, &detail);
    }
    id_map_free(&waits);
}

/* Before PyTorch 1.10 nothing but its operators' names marked the backward pass. */
static void mark_backward(Builder *builder)
{
    Trace *trace = builder->trace;
    if (builder->marks_backward)
        return;
    ARRAY_FOR_EACH (node, &builder->backward_nodes) {
        HostEvent mark = trace->host.items[*node];
        mark.type = EVENT_BACKWARD;
        mark.detail = NONE;
        *array_push(&trace->host) = mark;
    }
}

Trace *builder_finish(Builder *builder)
{
    static const char *const FORMATS[] = {
        [PRODUCER_OTHER] = "chrome", [PRODUCER_PYTORCH] = "pytorch", [PRODUCER_PADDLE] = "paddle"};
    pair_edges(builder);
    settle_times(builder);
    settle_processes(builder);
    attach_waits(builder);
    mark_backward(builder);

    Trace *trace = builder->trace;
    if (builder->has_async_events)
        trace_add_note(trace, "The file's asynchronous events belong to no thread, and are left out.");
    trace->infer_forward = builder->producer == PRODUCER_PYTORCH;
    trace->run.format = names_add(&trace->names, FORMATS[builder->producer]);
    trace_set_device_timing(trace, trace->device.count ? DEVICE_TIMING_PROFILER : DEVICE_TIMING_NONE);
    builder->trace = NULL;
    return trace;
}
