/* Finds the edges of the wait graph. It goes through the host calls in order and keeps the state that the
 * driver would keep: the last work queued in each stream, and the work that each recorded CUDA event follows.
 *
 * Example:
 *
 *     launch A in stream 1         the last work of stream 1 is A
 *     cudaEventRecord(e, 1)        e follows A
 *     cudaStreamWaitEvent(2, e)    A is pending for stream 2
 *     launch B in stream 2         adds the edge "B waits for A"
 *     cudaStreamSynchronize(2)     adds the edge "this call waits for B"
 *
 * Many traces do not say which stream or event a call acts on. The edge is then inferred from the times. If B
 * is launched at 10 us in an empty stream but starts at 503 us, and A ends at 500 us, B waited for A. */
#include "analysis/graph/waits.h"

#include "analysis/graph/unseen.h"
#include "base/sorted.h"
#include "model/recorded_time.h"

#include <stdlib.h>

enum {
    USUAL_GAP_NS = 2000,             /* the gap between two events that are queued back to back */
    ASYNC_PAGEABLE_BYTES = 64 << 10, /* a pageable copy to the device up to this size returns at once */
    FULL_QUEUE_EVENTS = 256,         /* a launch can block only if more events than this are queued */
    MOST_CANDIDATES = 64,            /* how many streams or events are searched to infer a wait */
    MOST_PENDING = 16                /* how many waits are kept for a stream's next event */
};

/* A device event that something waits for, or NONE. */
typedef struct {
    uint32_t event;
    bool inferred;
} Target;

typedef struct {
    uint32_t last;         /* the event queued last, or NONE */
    ARRAY(Target) pending; /* what the next event in the stream must wait for */
    bool busy;             /* it is in Finder.busy */
} StreamState;

typedef struct {
    uint32_t stream;        /* the stream of its last launch, or NONE */
    uint32_t last_blocking; /* in a leader: the team's latest blocking call, or NONE after a launch */
} ThreadState;

typedef struct {
    Graph *graph;
    const Trace *trace;
    const DeviceEvent *device;
    StreamState *streams;
    ThreadState *threads;
    ARRAY(uint32_t) busy; /* the streams that no synchronization has found empty since their last event */
    ARRAY(uint32_t) previous_blocking; /* parallel to Graph.blocks: links those since the last launch */
    IdMap records; /* (process, correlation) -> twice the device event, plus 1 if inferred */
    bool several_devices;
    UnseenWork unseen;
} Finder;

static const Target NO_TARGET = {NONE, false};

static int64_t end_of(const Finder *finder, uint32_t event)
{
    return event == NONE ? INT64_MIN : finder->device[event].end_ns;
}

static uint32_t process_of(const Finder *finder, const HostEvent *call)
{
    return finder->trace->threads.items[call->thread].process;
}

/* Returns what must end for a stream to be empty: its last event, or a pending wait that ends later. */
static Target tail_of(const Finder *finder, uint32_t stream)
{
    if (stream == NONE)
        return NO_TARGET;
    Target tail = {finder->streams[stream].last, false};
    ARRAY_FOR_EACH (target, &finder->streams[stream].pending)
        if (end_of(finder, target->event) > end_of(finder, tail.event))
            tail = *target;
    return tail;
}

static void record_event(Finder *finder, const HostEvent *call)
{
    uint32_t stream = trace_detail_of(finder->trace, call).stream;
    Target tail = tail_of(finder, stream != NONE ? stream : finder->threads[call->thread].stream);
    if (call->correlation != 0 && tail.event < NONE / 2)
        *id_map_at(&finder->records, process_of(finder, call), call->correlation) =
            tail.event * 2 + (tail.inferred || stream == NONE);
}

static Target recorded_for(const Finder *finder, const HostEvent *call)
{
    uint32_t record =
        id_map_get(&finder->records, process_of(finder, call), trace_detail_of(finder->trace, call).awaited);
    return record == NONE ? NO_TARGET : (Target){record / 2, record % 2};
}

static void make_stream_wait(Finder *finder, const HostEvent *call)
{
    uint32_t stream = trace_detail_of(finder->trace, call).stream;
    Target target = recorded_for(finder, call);
    if (stream == NONE || target.event == NONE || finder->device[target.event].stream == stream)
        return;
    StreamState *state = &finder->streams[stream];
    size_t oldest = 0;
    for (size_t i = 1; i < state->pending.count; i++)
        if (end_of(finder, state->pending.items[i].event) <
            end_of(finder, state->pending.items[oldest].event))
            oldest = i;
    if (state->pending.count < MOST_PENDING)
        *array_push(&state->pending) = target;
    else
        state->pending.items[oldest] = target;
}

/* Among the last events of a process's busy streams, returns the one that ends last by `by_ns`, or NONE. */
static uint32_t last_to_end(const Finder *finder, uint32_t process, int64_t by_ns)
{
    uint32_t best = NONE;
    size_t count = finder->busy.count;
    for (size_t i = count > MOST_CANDIDATES ? count - MOST_CANDIDATES : 0; i < count; i++) {
        uint32_t stream = finder->busy.items[i], last = finder->streams[stream].last;
        if (finder->trace->streams.items[stream].process == process && end_of(finder, last) <= by_ns &&
            end_of(finder, last) > end_of(finder, best))
            best = last;
    }
    return best;
}

/* Returns the work that ended just before this event started, or NONE. That work need not be the last in its
 * stream, so the device events that started just before this one are searched too. */
static uint32_t ended_just_before(const Finder *finder, const DeviceEvent *event, uint32_t index)
{
    uint32_t best = last_to_end(finder, finder->trace->streams.items[event->stream].process, event->start_ns);
    const DeviceLinks *links = finder->graph->links;
    for (uint32_t other = index > MOST_CANDIDATES ? index - MOST_CANDIDATES : 0; other < index; other++)
        if (end_of(finder, other) <= event->start_ns && end_of(finder, other) > end_of(finder, best) &&
            links[other].position <= links[index].position)
            best = other;
    return best != NONE && event->start_ns - end_of(finder, best) <= WAKE_UP_NS ? best : NONE;
}

/* Returns when the event would have started if it had waited only for its launch. */
static int64_t issued_ns(const Finder *finder, uint32_t index)
{
    const Graph *graph = finder->graph;
    uint32_t launch = graph->model->device[index].launch;
    if (launch == NONE)
        return INT64_MIN;
    const HostEvent *call = &finder->trace->host.items[launch];
    int64_t time_ns = call->start_ns + graph->latency_ns;
    /* A copy's call can be long because it waits for the stream, so its end says nothing. */
    return finder->device[index].type == EVENT_MEMCPY ? time_ns : value_max(time_ns, call->end_ns);
}

static void set_cause(DeviceLinks *links, uint32_t cause, StartReason start_reason)
{
    links->cause = cause;
    links->start_reason = start_reason;
}

/* Adds the edges into a device event, and chooses the one that came last as its cause. If no known edge
 * explains a late start, it looks for a wait that the trace does not name. Returns the time from which
 * nothing in the trace held the event back. */
static int64_t find_cause(Finder *finder, uint32_t index)
{
    Graph *graph = finder->graph;
    const DeviceEvent *event = &finder->device[index];
    DeviceLinks *links = &graph->links[index];
    StreamState *stream = &finder->streams[event->stream];
    set_cause(links, links->previous, START_AFTER_PREVIOUS);
    ARRAY_FOR_EACH (target, &stream->pending) {
        if (end_of(finder, target->event) > event->start_ns + (target->inferred ? 0 : CLOCK_SLACK_NS))
            continue;
        *array_push(&graph->stream_waits) = (WaitEdge){index, target->event};
        if (end_of(finder, target->event) > end_of(finder, links->cause))
            set_cause(links, target->event, target->inferred ? START_AFTER_INFERRED_WAIT : START_AFTER_WAIT);
    }
    stream->pending.count = 0;

    int64_t ready_ns = end_of(finder, links->cause);
    uint32_t launch = graph->model->device[index].launch;
    bool was_ready = launch == NONE || finder->trace->host.items[launch].start_ns < ready_ns;
    if (was_ready && event->start_ns - USUAL_GAP_NS <= ready_ns)
        return event->start_ns;
    int64_t issue_ns = issued_ns(finder, index);
    if (issue_ns > ready_ns || links->cause == NONE)
        set_cause(links, NONE, START_AFTER_LAUNCH);
    int64_t free_ns = value_max(issue_ns, ready_ns);
    if (event->start_ns - USUAL_GAP_NS <= free_ns)
        return event->start_ns;
    uint32_t other = finder->trace->streams.count > 1 ? ended_just_before(finder, event, index) : NONE;
    if (other != NONE && end_of(finder, other) > free_ns) {
        set_cause(links, other, START_AFTER_INFERRED_WAIT);
        *array_push(&graph->stream_waits) = (WaitEdge){index, other};
        return event->start_ns;
    }
    if (links->start_reason == START_AFTER_PREVIOUS && event->start_ns - ready_ns > WAKE_UP_NS)
        links->start_reason = START_AFTER_UNSEEN;
    return free_ns;
}

/* Remembers the thread's current stream, and sets `mid_step` in its team's blocking calls since the last
 * launch. */
static void note_launch(Finder *finder, uint32_t launch, uint32_t stream)
{
    Graph *graph = finder->graph;
    uint32_t thread = finder->trace->host.items[launch].thread;
    finder->threads[thread].stream = stream;
    uint32_t *block = &finder->threads[graph->teams[thread]].last_blocking;
    for (; *block != NONE; *block = finder->previous_blocking.items[*block])
        graph->blocking_calls.items[*block].mid_step =
            graph->model->host[graph->blocking_calls.items[*block].call].step ==
            graph->model->host[launch].step;
}

/* MPI knows nothing of streams, so the host has to wait for the data before it hands it over. */
static void note_mpi_call(Finder *finder, uint32_t call)
{
    finder->threads[graph_team_of(finder->graph, call)].last_blocking = NONE;
}

static void queue_event(Finder *finder, uint32_t index)
{
    if (finder->device[index].flags & DEVICE_MIGRATION)
        return;
    int64_t free_ns = find_cause(finder, index);
    if (!unseen_ignores(&finder->unseen, &finder->device[index], free_ns))
        unseen_note_start(&finder->unseen, index, free_ns);
    uint32_t stream = finder->device[index].stream;
    StreamState *state = &finder->streams[stream];
    state->last = index;
    if (!state->busy)
        *array_push(&finder->busy) = stream;
    state->busy = true;
    if (finder->graph->model->device[index].launch != NONE)
        note_launch(finder, finder->graph->model->device[index].launch, stream);
}

static void add_blocking_call(Finder *finder, uint32_t call, Target target)
{
    const HostEvent *event = &finder->trace->host.items[call];
    if (end_of(finder, target.event) <= event->start_ns)
        return;
    Graph *graph = finder->graph;
    uint32_t team = graph->teams[event->thread];
    *array_push(&finder->previous_blocking) = finder->threads[team].last_blocking;
    finder->threads[team].last_blocking = graph->blocking_calls.count;
    *array_push(&graph->blocking_calls) =
        (BlockingCall){event->end_ns, team, call, target.event, target.inferred, false};
}

static void add_wait(Finder *finder, uint32_t call, Target target)
{
    if (target.event == NONE)
        return;
    *array_push(&finder->graph->call_waits) = (WaitEdge){call, target.event};
    add_blocking_call(finder, call, target);
}

/* A call that is open when the recording pauses is cut there, but the work that is running is not. */
static bool is_cut_by_pause(const Finder *finder, const HostEvent *call)
{
    uint32_t last = last_to_end(finder, process_of(finder, call), INT64_MAX);
    return last != NONE &&
           trace_stops_recording(finder->trace, call->start_ns, value_add(end_of(finder, last), 1));
}

/* Handles a call that waits for all streams of the current device. No trace says which device was current, so
 * work that ends well after the call is assumed to be on another device. Returns the awaited work that ended
 * last, or NONE. */
static uint32_t wait_for_device(Finder *finder, uint32_t call)
{
    const HostEvent *event = &finder->trace->host.items[call];
    Target latest = {NONE, finder->several_devices};
    size_t count = finder->busy.count;
    size_t kept = count > MOST_CANDIDATES ? count - MOST_CANDIDATES : 0;
    bool work_ends_later = false;
    for (size_t i = kept; i < count; i++) {
        uint32_t stream = finder->busy.items[i];
        StreamState *state = &finder->streams[stream];
        int64_t end_ns = end_of(finder, state->last);
        bool own = finder->trace->streams.items[stream].process == process_of(finder, event);
        work_ends_later |= own && end_ns > event->end_ns + CLOCK_SLACK_NS;
        if (own && end_ns <= event->end_ns + CLOCK_SLACK_NS) {
            *array_push(&finder->graph->call_waits) = (WaitEdge){call, state->last};
            latest.event = end_ns > end_of(finder, latest.event) ? state->last : latest.event;
            state->busy = end_ns > event->start_ns;
        }
        if (state->busy)
            finder->busy.items[kept++] = stream;
    }
    finder->busy.count = kept;
    finder->graph->early_returns += work_ends_later && !finder->several_devices &&
                                    graph_call_kind(finder->graph, event) == CALL_DEVICE_SYNC &&
                                    !is_cut_by_pause(finder, event);
    add_blocking_call(finder, call, latest);
    return latest.event;
}

/* Guesses what a call waited for: the work that ended last during it. A CUDA event can be recorded anywhere
 * in a stream, so any work that was queued before the call is a candidate. */
static uint32_t ended_within(const Finder *finder, uint32_t call)
{
    const HostEvent *event = &finder->trace->host.items[call];
    uint32_t best = last_to_end(finder, process_of(finder, event), event->end_ns + CLOCK_SLACK_NS);
    if (event->end_ns - event->start_ns <= CLOCK_SLACK_NS ||
        end_of(finder, best) >= event->end_ns - WAKE_UP_NS)
        return best;
    size_t low =
        PARTITION_POINT(at, 0, finder->graph->timed_count, finder->device[at].start_ns < event->end_ns);
    for (uint32_t other = low > MOST_CANDIDATES ? low - MOST_CANDIDATES : 0; other < low; other++)
        if (end_of(finder, other) <= event->end_ns && end_of(finder, other) > end_of(finder, best) &&
            finder->graph->links[other].position < call && !(finder->device[other].flags & DEVICE_MIGRATION))
            best = other;
    return best;
}

/* Handles a call that waits for one stream or event. `named` is the work that the trace says it waited for.
 * If the call lasted well past that work, a later target is inferred, since the default stream also waits for
 * other streams. Returns the last work that it may have waited for, or NONE. */
static uint32_t wait_for(Finder *finder, uint32_t call, Target named)
{
    const HostEvent *event = &finder->trace->host.items[call];
    if (end_of(finder, named.event) > event->end_ns + CLOCK_SLACK_NS) {
        finder->graph->early_returns += !named.inferred && !is_cut_by_pause(finder, event);
        named = NO_TARGET;
    }
    bool explained = named.event != NONE &&
                     value_max(end_of(finder, named.event), event->start_ns) >= event->end_ns - WAKE_UP_NS;
    uint32_t other = explained ? NONE : ended_within(finder, call);
    bool better = end_of(finder, other) > end_of(finder, named.event) &&
                  (named.event == NONE || end_of(finder, other) >= event->end_ns - WAKE_UP_NS);
    add_wait(finder, call, better ? (Target){other, true} : named);
    return end_of(finder, other) > end_of(finder, named.event) ? other : named.event;
}

static bool waits_for_own_copy(CallKind kind, const HostEvent *call, const DeviceEvent *copy)
{
    if (copy->type != EVENT_MEMCPY || copy->start_ns >= call->end_ns + CLOCK_SLACK_NS)
        return false;
    bool pageable = copy->flags & DEVICE_PAGEABLE;
    if (pageable && (copy->direction != DIRECTION_H2D || copy->bytes > ASYNC_PAGEABLE_BYTES))
        return true;
    if (kind == CALL_COPY && copy->direction != DIRECTION_D2D && copy->direction != DIRECTION_P2P)
        return true;
    return copy->end_ns <= call->end_ns && copy->end_ns - call->start_ns > WAKE_UP_NS;
}

/* A call that launches work can block too: for its own copy, or because the queue is full. `work` is the last
 * device event that the call launched. */
static void finish_launch(Finder *finder, uint32_t call, uint32_t work)
{
    const HostEvent *event = &finder->trace->host.items[call];
    if (waits_for_own_copy(graph_call_kind(finder->graph, event), event, &finder->device[work])) {
        add_wait(finder, call, (Target){work, false});
    } else if (event->end_ns - event->start_ns > CLOCK_SLACK_NS && work > FULL_QUEUE_EVENTS &&
               finder->device[work - FULL_QUEUE_EVENTS].start_ns > event->end_ns) {
        uint32_t other = ended_within(finder, call);
        if (end_of(finder, other) > event->start_ns)
            add_wait(finder, call, (Target){other, true});
    }
}

/* A thread that launches nothing may wait for anything, such as a callback, so its waits say nothing about
 * the GPU. */
static bool drives_gpu(const Finder *finder, uint32_t thread)
{
    return finder->graph->teams[thread] == finder->graph->main_team || finder->threads[thread].stream != NONE;
}

static void follow_sync(Finder *finder, uint32_t index, CallKind kind)
{
    const HostEvent *call = &finder->trace->host.items[index];
    uint32_t awaited =
        kind == CALL_DEVICE_SYNC ? wait_for_device(finder, index)
        : kind == CALL_STREAM_SYNC
            ? wait_for(finder, index, tail_of(finder, trace_detail_of(finder->trace, call).stream))
            : wait_for(finder, index, recorded_for(finder, call));
    if (drives_gpu(finder, call->thread))
        unseen_note_sync(&finder->unseen, call, end_of(finder, awaited));
}

static void follow_call(Finder *finder, uint32_t index, CallKind kind)
{
    const HostEvent *call = &finder->trace->host.items[index];
    uint32_t parent = finder->graph->model->host[index].parent;
    if (call->flags & (HOST_CAPTURED | HOST_FAILED | HOST_UNFINISHED) ||
        (parent != NONE && graph_call_kind(finder->graph, &finder->trace->host.items[parent]) == kind))
        return;
    if (kind == CALL_RECORD)
        record_event(finder, call);
    else if (kind == CALL_STREAM_WAIT)
        make_stream_wait(finder, call);
    else if (kind == CALL_FREE)
        wait_for_device(finder, index);
    else if (call_kind_is_sync(kind))
        follow_sync(finder, index, kind);
}

static void follow_calls(Finder *finder)
{
    const Graph *graph = finder->graph;
    size_t next = 0;
    for (uint32_t i = 0; i < finder->trace->host.count; i++) {
        uint32_t launched = NONE;
        for (; next < graph->timed_count && graph->links[graph_queued(graph, next)].position <= i; next++) {
            uint32_t event = graph_queued(graph, next);
            queue_event(finder, event);
            launched = graph->model->device[event].launch == i ? event : launched;
        }
        CallKind kind = graph_call_kind(graph, &finder->trace->host.items[i]);
        if (launched != NONE)
            finish_launch(finder, i, launched);
        else if (graph->model->host[i].flags & NODE_WORK_MISSING)
            unseen_note_lost(&finder->unseen, &finder->trace->host.items[i]);
        else if (kind != CALL_OTHER)
            follow_call(finder, i, kind);
        else if (model_is_mpi_call(graph->model, &finder->trace->host.items[i]))
            note_mpi_call(finder, i);
    }
    for (; next < graph->timed_count; next++)
        queue_event(finder, graph_queued(graph, next));
}

void graph_find_waits(Graph *graph)
{
    const Trace *trace = graph->model->trace;
    Finder finder = {
        .graph = graph, .trace = trace, .device = trace->device.items, .unseen = unseen_begin(graph)};
    finder.streams = memory_zeroed(trace->streams.count, sizeof *finder.streams);
    for (size_t i = 0; i < trace->streams.count; i++) {
        finder.streams[i].last = NONE;
        int32_t device = trace->streams.items[i].device;
        finder.several_devices |=
            device >= 0 && device != trace->streams.items[finder.device[0].stream].device;
    }
    finder.threads = memory_new(trace->threads.count, sizeof *finder.threads);
    memset(finder.threads, 0xff, trace->threads.count * sizeof *finder.threads);
    follow_calls(&finder);
    unseen_finish(&finder.unseen);
    for (size_t i = 0; i < trace->streams.count; i++)
        array_free(&finder.streams[i].pending);
    free(finder.streams);
    free(finder.threads);
    array_free(&finder.busy);
    array_free(&finder.previous_blocking);
    id_map_free(&finder.records);
}
