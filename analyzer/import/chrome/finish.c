/* The work that is possible only once all of a document's events are known. */
#include "import/chrome/lanes.h"
#include "import/chrome/merged.h"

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
    bool has_unfinished;
} Extent;

static void widen(Extent *extent, int64_t start_ns, int64_t end_ns)
{
    extent->first_ns = value_min(extent->first_ns, start_ns);
    extent->last_ns = value_max(extent->last_ns, end_ns);
}

/* Device events that start at 0 are left out, because CUPTI writes 0 for a time that it could not measure. */
static Extent extent_of(const Trace *trace)
{
    Extent extent = {.first_ns = INT64_MAX, .last_ns = -TIME_LIMIT_NS};
    ARRAY_FOR_EACH (event, &trace->host) {
        memory_read_ahead(event);
        widen(&extent, event->start_ns, event->end_ns);
        extent.has_unfinished |= (event->flags & HOST_UNFINISHED) != 0;
    }
    ARRAY_FOR_EACH (event, &trace->device) {
        memory_read_ahead(event);
        if (event->start_ns != 0 && !(event->flags & DEVICE_UNTIMED))
            widen(&extent, event->start_ns, event->end_ns);
    }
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
    ARRAY_FOR_EACH (state, &builder->trace->allocator_states)
        last_ns = value_max(last_ns, state->time_ns);
    ARRAY_FOR_EACH (event, &builder->trace->device)
        last_ns = value_max(last_ns, event->end_ns);
    int64_t base_ns = value_add(builder->base_time_ns, builder->fine_shift_ns);
    return value_add(last_ns, base_ns) < TIME_LIMIT_NS ? base_ns : 0;
}

static void shift_times(Builder *builder, int64_t base_ns)
{
    Trace *trace = builder->trace;
    ARRAY_FOR_EACH (event, &trace->host) {
        memory_read_ahead(event);
        event->start_ns += base_ns;
        event->end_ns += base_ns;
    }
    ARRAY_FOR_EACH (event, &trace->device) {
        event->start_ns += base_ns;
        event->end_ns += base_ns;
    }
    ARRAY_FOR_EACH (event, &trace->memory)
        event->time_ns += base_ns;
    ARRAY_FOR_EACH (state, &trace->allocator_states)
        state->time_ns += base_ns;
    ARRAY_FOR_EACH (mark, &trace->framework.marks)
        mark->start_ns += base_ns;
    ARRAY_FOR_EACH (cycle, &builder->cycles)
        *cycle = (Range){cycle->start_ns + base_ns, cycle->end_ns + base_ns};
}

static void finish_times(Builder *builder)
{
    Trace *trace = builder->trace;
    Extent extent = extent_of(trace);
    int64_t base_ns = builder->base_time_ns || builder->fine_shift_ns ? usable_base_ns(builder, extent) : 0;
    for (size_t i = 0; extent.has_unfinished && i < trace->host.count; i++)
        if (trace->host.items[i].flags & HOST_UNFINISHED)
            trace->host.items[i].end_ns = extent.last_ns;
    ARRAY_FOR_EACH (event, &trace->device)
        event->flags |= is_untimed(event, extent) ? DEVICE_UNTIMED : 0;
    if (base_ns != 0)
        shift_times(builder, base_ns);
}

/* Moves the streams as the file has them out of the trace. */
static void take_file_streams(Builder *builder)
{
    Trace *trace = builder->trace;
    ARRAY_FOR_EACH (stream, &trace->streams)
        *array_push(&builder->file_streams) = *stream;
    trace->streams.count = 0;
    id_map_free(&trace->stream_index);
}

/* The indexes change only if streams of different pids turn out to be the same. */
static void give_streams_to(Builder *builder, uint32_t process)
{
    for (size_t i = 0; i < builder->file_streams.count; i++)
        builder_stream_in(builder, i, process);
    if (builder->trace->streams.count < builder->file_streams.count)
        ARRAY_FOR_EACH (event, &builder->trace->device)
            event->stream = builder_stream_in(builder, event->stream, process);
}

static uint32_t swapped(uint32_t process, uint32_t main)
{
    return process == 0 || process == main ? main - process : process;
}

/* The process that makes the calls swaps numbers with process 0. */
static void put_caller_first(const Builder *builder)
{
    Trace *trace = builder->trace;
    if (builder->calling_process == NONE || builder->calling_process == 0)
        return;
    id_map_free(&trace->thread_index);
    for (size_t i = 0; i < trace->threads.count; i++) {
        Thread *thread = &trace->threads.items[i];
        thread->process = swapped(thread->process, builder->calling_process);
        *id_map_at(&trace->thread_index, thread->process, (uint64_t)thread->id) = (uint32_t)i;
    }
    size_t count = trace->streams.count;
    trace->streams.count = 0;
    id_map_free(&trace->stream_index);
    for (size_t i = 0; i < count; i++) {
        Stream stream = trace->streams.items[i];
        trace_stream(trace, swapped(stream.process, builder->calling_process), stream.device, stream.id);
    }
}

static void attach_waits(Builder *builder)
{
    Trace *trace = builder->trace;
    if (builder->waits.count == 0)
        return;
    IdMap waits = {0};
    for (size_t i = 0; i < builder->waits.count; i++) {
        const KinetoWait *wait = &builder->waits.items[i];
        *id_map_at(&waits, wait->correlation, builder->processes.pids.count > 1 ? wait->process : NONE) =
            (uint32_t)i;
    }
    ARRAY_FOR_EACH (call, &trace->host) {
        if (!call->correlation || call->type != EVENT_RUNTIME)
            continue;
        uint32_t process = trace->threads.items[call->thread].process,
                 found = id_map_get(&waits, call->correlation, NONE);
        if (found == NONE && builder->processes.pids.count > 1)
            found = id_map_get(&waits, call->correlation, process);
        if (found == NONE)
            continue;
        const KinetoWait *wait = &builder->waits.items[found];
        HostDetail detail = host_detail_empty();
        detail.stream = wait->stream == NONE ? NONE : builder_stream_in(builder, wait->stream, process);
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

/* A process that says "rank 3" gives the rank of a file whose header states none. */
static void take_rank_from_names(const Builder *builder)
{
    Trace *trace = builder->trace;
    if (trace->rank != UNKNOWN || builder->processes.pids.count == 0)
        return;
    uint32_t process = builder->calling_process == NONE ? 0 : builder->calling_process;
    RankLabel label = builder_rank_label(builder, builder->processes.pids.items[process]);
    trace->rank = label.is_explicit ? label.number : UNKNOWN;
}

/* Returns whether it has appended the traces of the document. */
static bool assign_processes(Builder *builder, TraceList *traces)
{
    take_file_streams(builder);
    if (!merged_is_possible(builder)) {
        give_streams_to(builder, 0);
        attach_waits(builder);
        return false;
    }
    Merged merged = merged_survey(builder);
    owners_assign(&merged);
    attach_waits(builder);
    bool is_split = ranks_split(&merged, traces);
    merged_free(&merged);
    return is_split;
}

static void describe_run(const Builder *builder, Trace *trace)
{
    static const char *const FORMATS[] = {
        [PRODUCER_OTHER] = "chrome", [PRODUCER_PYTORCH] = "pytorch", [PRODUCER_PADDLE] = "paddle"};
    if (builder->async_groups.count > 0)
        trace_add_note(trace, "The file's asynchronous events belong to no thread, and are left out.");
    trace->infer_forward = builder->producer == PRODUCER_PYTORCH;
    trace->run.format = names_add(&trace->names, FORMATS[builder->producer]);
    bool is_timed = trace->device.count > 0 && !builder->lacks_device_times;
    trace_set_device_timing(trace, is_timed ? DEVICE_TIMING_PROFILER : DEVICE_TIMING_NONE);
}

void builder_finish(Builder *builder, TraceList *traces)
{
    pair_boundaries(builder);
    if (xla_events_are_found(builder)) {
        finish_times(builder);
        xla_events_convert(builder, traces);
        return;
    }
    mark_backward(builder);
    lanes_resolve(builder);
    finish_times(builder);
    take_rank_from_names(builder);
    size_t first = traces->count;
    if (!assign_processes(builder, traces)) {
        put_caller_first(builder);
        *array_push(traces) = builder->trace;
        builder->trace = NULL;
    }
    pauses_find(&builder->cycles, traces->items + first, traces->count - first);
    for (size_t i = first; i < traces->count; i++)
        describe_run(builder, traces->items[i]);
}
