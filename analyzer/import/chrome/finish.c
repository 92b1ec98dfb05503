/* The work that is possible only once all of a document's events are known. */
#include "import/chrome/builder.h"

#include <stdlib.h>

enum {
    MOST_OPEN_SEARCHED = 64, /* how many open ranges an "E" searches for a "B" with its name */
    SECOND_NS = 1000000000
};

static int compare_boundaries(const void *left, const void *right)
{
    const RangeBoundary *a = left, *b = right;
    if (a->track != b->track)
        return a->track < b->track ? -1 : 1;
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

/* Returns the innermost open "B" with the same name, or else the innermost of all. */
static size_t matching_begin(const RangeBoundary *open, size_t depth, const RangeBoundary *end)
{
    for (size_t i = depth; end->name_hash && i > 0 && depth - i < MOST_OPEN_SEARCHED; i--)
        if (open[i - 1].name_hash == end->name_hash)
            return i - 1;
    return depth - 1;
}

/* Pairs each "E" with a "B" of its track, in time order. "B a" at 80, "B b" at 81, "E a" at 84 and a
 * nameless "E" at 90 give a = 80..84 and b = 81..90. */
static void pair_boundaries(Builder *builder)
{
    if (builder->boundaries.count == 0)
        return;

    /* The stack of open ranges reuses the part of the array that has been read already. */
    RangeBoundary *open = builder->boundaries.items;
    qsort(open, builder->boundaries.count, sizeof *open, compare_boundaries);
    size_t depth = 0;
    ARRAY_FOR_EACH (boundary, &builder->boundaries) {
        if (depth > 0 && open[0].track != boundary->track)
            depth = 0;
        if (boundary->begins) {
            open[depth++] = *boundary;
        } else if (depth == 0) {
            builder->trace->health[HEALTH_SKIPPED_EVENTS]++;
        } else {
            size_t match = matching_begin(open, depth, boundary);
            close_event(builder->trace, &open[match], boundary);
            memmove(open + match, open + match + 1, (--depth - match) * sizeof *open);
        }
    }
}

typedef struct {
    int64_t first_ns, last_ns;
} Extent;

/* Device events that start at 0 are left out, because CUPTI writes 0 for a time that it could not measure. */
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

/* Returns the base to add to all times, or 0 if that would take a time out of range. The base matters only
 * for aligning different files. */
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

static void finish_times(Builder *builder)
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

/* For each device event, finds the call with the same correlation id that is nearest in the file. One pass
 * looks backwards from each event, and the other forwards. */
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

static void assign_processes(Builder *builder)
{
    Trace *trace = builder->trace;
    /* Streams were put in process 0, so the process that makes the calls swaps numbers with process 0. */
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
        const KinetoWait *wait = &builder->waits.items[found];
        HostDetail detail = host_detail_empty();
        detail.stream = wait->stream == NONE ? NONE : stream_in_process(trace, wait->stream, call);
        detail.awaited = wait->awaited;
        call->detail = trace_add_detail(trace, &detail);
    }
    id_map_free(&waits);
}

/* Before PyTorch 1.10, only the names of its operators showed the backward pass. This adds a backward
 * range around each such operator. */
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
    pair_boundaries(builder);
    finish_times(builder);
    assign_processes(builder);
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
