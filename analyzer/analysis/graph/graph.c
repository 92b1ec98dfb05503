/* Builds the wait graph; graph.h says what it is, with an example. The stages are: link each device event to
 * the previous one in its stream, group the host threads into teams, sort the device events by when they were
 * queued, and then find what each wait was for (waits.c). */
#include "analysis/graph/graph.h"

#include "analysis/graph/waits.h"
#include "base/sorted.h"

#include <stdlib.h>

enum {
    MOST_EVENTS_TO_PREDECESSOR = 4096,
    LATENCY_SAMPLES = 255,
    LONGEST_LATENCY_NS = 100000
};

typedef struct {
    size_t events, launches;
    uint32_t first_event;
    bool has_steps, runs_backward;
    unsigned root_types; /* bit n is set if an event of EventType n has no parent; only is_pool_worker() may
                            read it */
} ThreadUse;

static void scan_threads(Graph *graph, ThreadUse uses[])
{
    const Model *model = graph->model;
    for (size_t i = 0; i < model->trace->threads.count; i++)
        uses[i] = (ThreadUse){.events = model->threads[i].events,
                              .first_event = model->threads[i].first_event,
                              .runs_backward = model->threads[i].types & 1U << EVENT_BACKWARD};
    if (!model_has(model, EVENT_INTERNAL))
        return;
    MODEL_FOR_EACH (i, event, node, model, host)
        if (node->parent == NONE)
            uses[event->thread].root_types |= 1U << event->type;
}

/* A worker in a framework's thread pool, as XLA has one for each GPU, runs none of the program's own code. */
static bool is_pool_worker(const ThreadUse *use)
{
    unsigned framework_types = 1U << EVENT_INTERNAL | 1U << EVENT_OPERATOR;
    return use->root_types & 1U << EVENT_INTERNAL && !(use->root_types & ~framework_types);
}

static bool is_better_leader(const ThreadUse *a, const ThreadUse *b)
{
    if (a->has_steps != b->has_steps)
        return a->has_steps;
    if (is_pool_worker(a) != is_pool_worker(b) && a->events > 0 && b->events > 0)
        return is_pool_worker(b);
    if (a->runs_backward != b->runs_backward && a->launches > 0 && b->launches > 0)
        return b->runs_backward;
    return a->launches != b->launches ? a->launches > b->launches : a->events > b->events;
}

/* Each process has one leading thread. Its team also has autograd's threads, nn.DataParallel's threads, and
 * the pool workers that launch. If the leader launches nothing itself, the threads that do launch join it
 * too. So do all threads that serve a model, since a program often starts one for each call of generate().
 * Any other thread is its own team. */
static void form_teams(Graph *graph, ThreadUse uses[])
{
    const Trace *trace = graph->model->trace;
    ARRAY_FOR_EACH (step, &graph->model->steps)
        if (step->host_event != NONE)
            uses[trace->host.items[step->host_event].thread].has_steps = true;
    IdMap leaders = {0};
    graph->main_team = NONE;
    for (uint32_t thread = 0; thread < trace->threads.count; thread++) {
        uint32_t *leader = id_map_at(&leaders, trace->threads.items[thread].process, 0);
        if (*leader == NONE || is_better_leader(&uses[thread], &uses[*leader]))
            *leader = thread;
        if (graph->main_team == NONE || is_better_leader(&uses[thread], &uses[graph->main_team]))
            graph->main_team = thread;
    }
    graph->teams = memory_new(trace->threads.count, sizeof *graph->teams);
    for (uint32_t thread = 0; thread < trace->threads.count; thread++) {
        uint32_t leader = id_map_get(&leaders, trace->threads.items[thread].process, 0);
        const ThreadUse *use = &uses[thread];
        bool joins_leader =
            use->has_steps ? graph->model->serving != NULL
                           : (use->runs_backward || graph->model->threads[thread].runs_replicas ||
                              (use->launches > 0 && (uses[leader].launches == 0 || is_pool_worker(use))));
        graph->teams[thread] = joins_leader ? leader : thread;
    }
    if (graph->main_team != NONE)
        graph->main_team = graph->teams[graph->main_team];
    id_map_free(&leaders);
}

static uint32_t team_before(const Graph *graph, const ThreadUse uses[], uint32_t first)
{
    const Trace *trace = graph->model->trace;
    for (uint32_t at = first; at-- > 0 && first - at < MOST_EVENTS_TO_PREDECESSOR;) {
        uint32_t thread = trace->host.items[at].thread;
        if (uses[thread].launches > 0 && trace_share_process(trace, thread, trace->host.items[first].thread))
            return graph->teams[thread];
    }
    return NONE;
}

static void find_team_starts(Graph *graph, const ThreadUse uses[])
{
    size_t count = graph->model->trace->threads.count;
    TeamStart *starts = graph->team_starts = memory_new(count, sizeof *starts);
    for (size_t team = 0; team < count; team++)
        starts[team] = (TeamStart){NONE, NONE};
    for (size_t thread = 0; thread < count; thread++)
        if (uses[thread].events > 0)
            starts[graph->teams[thread]].event =
                value_min(starts[graph->teams[thread]].event, uses[thread].first_event);
    for (size_t team = 0; team < count; team++)
        if (starts[team].event != NONE && uses[team].launches > 0)
            starts[team].predecessor = team_before(graph, uses, starts[team].event);
}

/* Finds a position for each device event whose launch is not in the trace. It was queued before it started,
 * and before the next event in its stream. */
static void place_unlaunched(Graph *graph)
{
    const Trace *trace = graph->model->trace;
    size_t started = trace->host.count;
    for (size_t i = graph->timed_count; i-- > 0;) {
        DeviceLinks *links = &graph->links[i];
        while (started > 0 && trace->host.items[started - 1].start_ns > trace->device.items[i].start_ns)
            started--;
        if (graph->model->device[i].launch == NONE)
            links->position = value_min(links->position, started > 0 ? started - 1 : 0);
        if (links->previous != NONE && graph->model->device[links->previous].launch == NONE)
            graph->links[links->previous].position = links->position;
    }
}

static void group_streams(Graph *graph)
{
    const Trace *trace = graph->model->trace;
    graph->first_streams = memory_new(trace->streams.count, sizeof *graph->first_streams);
    IdMap firsts = {0};
    for (uint32_t stream = 0; stream < trace->streams.count; stream++) {
        uint32_t *first = id_map_at(&firsts, trace->streams.items[stream].device, 0);
        graph->first_streams[stream] = *first = value_min(*first, stream);
    }
    id_map_free(&firsts);
}

/* Returns the event that this one follows in its stream, and makes this one the last there. What a stream ran
 * just before the recording resumed is not known. */
static uint32_t enter_stream(const Trace *trace, uint32_t lasts[], uint32_t index)
{
    const DeviceEvent *event = &trace->device.items[index];
    if (event->flags & DEVICE_MIGRATION)
        return NONE;
    uint32_t previous = lasts[event->stream];
    lasts[event->stream] = index;
    bool paused = trace->pauses.count > 0 && previous != NONE &&
                  range_set_within(&trace->pauses, trace->device.items[previous].end_ns, event->start_ns) > 0;
    return paused ? NONE : previous;
}

static void link_streams(Graph *graph, ThreadUse uses[])
{
    const Trace *trace = graph->model->trace;
    graph->links = memory_new(trace->device.count, sizeof *graph->links);
    uint32_t *lasts = memory_new_indexes(trace->streams.count);
    bool all_launched = true;
    size_t i = 0;
    for (; i < trace->device.count && !(trace->device.items[i].flags & DEVICE_UNTIMED); i++) {
        uint32_t launch = graph->model->device[i].launch;
        graph->links[i] =
            (DeviceLinks){.previous = enter_stream(trace, lasts, i), .position = launch, .cause = NONE};
        all_launched &= launch != NONE;
        graph->has_launches |= launch != NONE;
        if (launch != NONE)
            uses[trace->host.items[launch].thread].launches++;
    }
    graph->timed_count = i;
    free(lasts);
    if (!all_launched)
        place_unlaunched(graph);
}

/* Two threads' launches can enter a stream in the opposite order to their calls. The stream's order is then
 * the true one, so positions are raised to agree with it. A counting sort by position then fills
 * Graph.queued. */
static void order_by_position(Graph *graph)
{
    DeviceLinks *links = graph->links;
    bool sorted = true;
    for (size_t i = 0; i < graph->timed_count; i++) {
        if (links[i].previous != NONE && links[links[i].previous].position > links[i].position)
            links[i].position = links[links[i].previous].position;
        sorted &= i == 0 || links[i - 1].position <= links[i].position;
    }
    if (sorted)
        return;
    size_t position_count = graph->model->trace->host.count + 1;
    uint32_t *firsts = memory_zeroed(position_count + 1, sizeof *firsts);
    for (size_t i = 0; i < graph->timed_count; i++)
        firsts[links[i].position + 1]++;
    for (size_t position = 1; position < position_count; position++)
        firsts[position] += firsts[position - 1];
    graph->queued = memory_new(graph->timed_count, sizeof *graph->queued);
    for (size_t i = 0; i < graph->timed_count; i++)
        graph->queued[firsts[links[i].position]++] = i;
    free(firsts);
}

/* Samples the last launches of the run whose stream was empty, since nothing else delayed their work. */
static int64_t median_latency_ns(const Graph *graph)
{
    const Trace *trace = graph->model->trace;
    int64_t samples[LATENCY_SAMPLES];
    size_t count = 0;
    for (size_t i = graph->timed_count; i-- > 0 && count < LATENCY_SAMPLES;) {
        uint32_t launch = graph->model->device[i].launch, previous = graph->links[i].previous;
        if (launch == NONE)
            continue;
        int64_t called_ns = trace->host.items[launch].start_ns;
        int64_t latency_ns = trace->device.items[i].start_ns - called_ns;
        if (latency_ns >= 0 && latency_ns <= LONGEST_LATENCY_NS &&
            (previous == NONE || trace->device.items[previous].end_ns <= called_ns))
            samples[count++] = latency_ns;
    }
    qsort(samples, count, sizeof *samples, value_order);
    return count > 0 ? samples[(count - 1) / 2] : 0;
}

static int compare_blocking_calls(const void *left, const void *right)
{
    const BlockingCall *a = left, *b = right;
    if (a->team != b->team)
        return a->team < b->team ? -1 : 1;
    return a->end_ns != b->end_ns ? value_order(&a->end_ns, &b->end_ns)
                                  : (a->call > b->call) - (a->call < b->call);
}

static void sort_blocking_calls(Graph *graph)
{
    BlockingCall *blocks = graph->blocking_calls.items;
    size_t i = 1;
    while (i < graph->blocking_calls.count && compare_blocking_calls(&blocks[i - 1], &blocks[i]) <= 0)
        i++;
    if (i < graph->blocking_calls.count)
        qsort(blocks, graph->blocking_calls.count, sizeof *blocks, compare_blocking_calls);
}

Graph *graph_build_teams(const Model *model)
{
    Graph *graph = memory_zeroed(1, sizeof *graph);
    graph->model = model;
    ThreadUse *uses = memory_zeroed(model->trace->threads.count, sizeof *uses);
    scan_threads(graph, uses);
    group_streams(graph);
    link_streams(graph, uses);
    form_teams(graph, uses);
    find_team_starts(graph, uses);
    free(uses);
    return graph;
}

Graph *graph_build(const Model *model)
{
    Graph *graph = graph_build_teams(model);
    order_by_position(graph);
    graph->latency_ns = median_latency_ns(graph);
    if (graph->timed_count > 0)
        graph_find_waits(graph);
    sort_blocking_calls(graph);
    return graph;
}

void graph_free(Graph *graph)
{
    if (!graph)
        return;
    free(graph->teams);
    free(graph->team_starts);
    free(graph->first_streams);
    free(graph->links);
    free(graph->queued);
    array_free(&graph->stream_waits);
    array_free(&graph->call_waits);
    array_free(&graph->blocking_calls);
    array_free(&graph->unseen);
    array_free(&graph->unknown);
    free(graph);
}

int64_t graph_blocked_ns(const Graph *graph, const BlockingCall *blocking)
{
    const Trace *trace = graph->model->trace;
    int64_t start_ns = trace->host.items[blocking->call].start_ns;
    int64_t recorded_ns = range_set_outside(&trace->pauses, start_ns, blocking->end_ns);
    return value_max(recorded_ns - range_set_within(&graph->unseen, start_ns, blocking->end_ns), 0);
}

const BlockingCall *graph_blocking_call_before(const Graph *graph, uint32_t team, int64_t time_ns,
                                               uint32_t host_event)
{
    const BlockingCall *blocks = graph->blocking_calls.items;
    BlockingCall wanted = {.team = team, .end_ns = time_ns, .call = host_event};
    size_t low =
        PARTITION_POINT(at, 0, graph->blocking_calls.count, compare_blocking_calls(&blocks[at], &wanted) < 0);
    while (low > 0 && blocks[low - 1].team == team && blocks[low - 1].call >= host_event)
        low--;
    return low > 0 && blocks[low - 1].team == team ? &blocks[low - 1] : NULL;
}
