/* Finds out what the host's time on the critical path is spent on.
 *
 * The stalls that have findings of their own (stalls.h) are taken out first. The rest is cut into intervals,
 * each of which ends with a launch. Data loading, allocation, MPI, waits for the GPU and slow first calls
 * have costs of their own, so they are taken out of their interval. What remains is either launch overhead or
 * the program's own host code:
 *
 * - Ten or more consecutive intervals of under 1 ms are a burst, and all of their time is launch overhead. A
 *   longer interval ends a burst, and so does a wait for the GPU.
 * - Any other interval of at least 100 us is host code. Its time is charged to the operators and ranges
 *   that ran during it.
 *
 * For example, in this step the GPU is always waiting for the host, so all of the host's time is on the path:
 *
 *     0 to  5 ms   the data loader fetches a batch
 *     5 to  8 ms   tokenize() runs, and then launches a kernel
 *     8 to 10 ms   40 more kernels are launched, one every 50 us
 *
 * The first interval runs from 0 to 8 ms. Its first 5 ms are the cost of loading. The other 3 ms are too long
 * for a burst, so they are host code, charged to tokenize(). The next 40 intervals are a burst, which
 * costs 2 ms.
 *
 * The work takes two passes. note_segment() collects the host's ranges on the critical path, and then
 * scan_host() goes through the calls of the team of threads that has the most time on it. */
#include "analysis/findings/costs.h"
#include "analysis/graph/idle_causes.h"

#include <stdlib.h>

enum {
    LONG_INTERVAL_NS = 1000000,
    LEAST_LAUNCHES_IN_A_SERIES = 2,
    LEAST_LAUNCHES_IN_A_BURST = 10,
    LEAST_BLAMED_NS = 100000,
    SLOW_FIRST_CALL_NS = 2000000,
    SLOW_ANY_CALL_NS = 100000000
};

/* A range of time in which the host is on the critical path. */
typedef struct {
    int64_t start_ns, end_ns;
    int64_t later_ns; /* the total length of all later ranges */
} PathRange;

/* The consecutive intervals so far. They count as a burst only if there turn out to be enough of them. */
typedef struct {
    Range time;
    int64_t launches, kernel_launches, length_ns;
    int64_t blamed_ns; /* the time that is host code if there are too few */
} Burst;

/* The path goes on in the team `before` where the team `after` starts. Steps have one team, so this is only
 * for a run without. */
typedef struct {
    int64_t time_ns;
    uint32_t before, after;
} Handover;

typedef struct {
    Costs *costs;
    const Graph *graph;
    const Model *model;
    const Window *window;
    HostCursors cursors;

    size_t parts_left;         /* how many ranges of the window start before the segment of the path ends */
    ARRAY(PathRange) ranges;   /* the latest comes first */
    size_t cursor;             /* the range that on_path_after() used last */
    int64_t *team_ns;          /* each team's time on the critical path */
    uint32_t team;             /* the team with the most; while scanning, the one that has the path */
    uint32_t later_team;       /* of the segment that the walk has just left */
    ARRAY(Handover) handovers; /* the latest comes first */

    /* The current interval has `interval_ns` on the critical path before the time `counted_until_ns`. */
    int64_t counted_until_ns, interval_ns;
    /* How long an avoidable wait has just blocked the host. Without that wait, the host could have done as
     * much of the next interval while the GPU was still busy, so that much is the wait's cost and not the
     * interval's. */
    int64_t blocked_ns;
    uint32_t last_launch;
    int64_t mpi_end_ns; /* of the latest MPI call; the CUDA calls inside it are the library's own */
    Burst burst;
    /* For each name, whether a call or kernel has had it yet. This is NULL if there are enough steps for the
     * window to leave out the warm-up. */
    bool *seen;
} Scan;

static void note_in_window(Scan *scan, const Segment *segment)
{
    int64_t length_ns = segment->end_ns - segment->start_ns;
    if (segment->device_event != NONE) {
        WorkKind kind = work_kind_of(scan->model, segment->device_event);
        if (segment->part == PART_LAUNCH && kind == WORK_SHORT_KERNEL)
            scan->costs->queue_gaps_ns += length_ns;
        else if (segment->part != PART_WAIT)
            scan->costs->work[kind].path_ns += length_ns;
        return;
    }
    if (segment->part == PART_WAIT && segment->host_event == NONE)
        scan->costs->unseen_ns += length_ns;
    if ((segment->part != PART_HOST && segment->host_event == NONE) || segment->team == NONE)
        return;
    uint32_t team =
        segment->host_event == NONE ? segment->team : graph_team_of(scan->graph, segment->host_event);
    scan->team_ns[team] += length_ns;
    if (scan->team == NONE || scan->team_ns[team] > scan->team_ns[scan->team])
        scan->team = team;
    PathRange *last = scan->ranges.count ? &scan->ranges.items[scan->ranges.count - 1] : NULL;
    int64_t later_ns = last ? last->later_ns + (last->end_ns - last->start_ns) : 0;
    if (last && last->start_ns == segment->end_ns)
        last->start_ns = segment->start_ns;
    else
        *array_push(&scan->ranges) = (PathRange){segment->start_ns, segment->end_ns, later_ns};
}

/* The window has holes where the recording paused, and where steps are not selected. */
static void note_segment(void *context, const Segment *segment)
{
    Scan *scan = context;
    const TeamStart *start = scan->later_team == NONE ? NULL : &scan->graph->team_starts[scan->later_team];
    if (start && !scan->window->steps && start->predecessor == segment->team && segment->team != NONE &&
        segment->end_ns <= scan->model->trace->host.items[start->event].start_ns)
        *array_push(&scan->handovers) = (Handover){scan->model->trace->host.items[start->event].start_ns,
                                                   segment->team, scan->later_team};
    scan->later_team = segment->team;
    const Range *parts = scan->window->time.items;
    while (scan->parts_left > 0 && parts[scan->parts_left - 1].start_ns >= segment->end_ns)
        scan->parts_left--;
    for (size_t i = scan->parts_left; i-- > 0 && parts[i].end_ns > segment->start_ns;) {
        Segment piece = *segment;
        piece.start_ns = value_max(piece.start_ns, parts[i].start_ns);
        piece.end_ns = value_min(piece.end_ns, parts[i].end_ns);
        note_in_window(scan, &piece);
    }
}

/* The host's time on the critical path after this time. Consecutive queries are close together, so a cursor
 * is faster than a binary search. */
static int64_t on_path_after(Scan *scan, int64_t time_ns)
{
    const PathRange *ranges = scan->ranges.items;
    while (scan->cursor > 0 && ranges[scan->cursor].end_ns < time_ns)
        scan->cursor--;
    while (scan->cursor + 1 < scan->ranges.count && ranges[scan->cursor + 1].end_ns > time_ns)
        scan->cursor++;
    const PathRange *range = &ranges[scan->cursor];
    return range->later_ns + value_max(range->end_ns - value_max(time_ns, range->start_ns), 0);
}

static int64_t on_path(Scan *scan, int64_t from_ns, int64_t to_ns)
{
    if (to_ns <= from_ns)
        return 0;
    int64_t after_start_ns = on_path_after(scan, from_ns);
    return after_start_ns - on_path_after(scan, to_ns);
}

static void note_step(Cost *cost, uint32_t step)
{
    cost->steps += cost->steps == 0 || step != cost->last_step;
    cost->last_step = step;
}

static void add_cost(const Scan *scan, Cost *cost, uint32_t event, int64_t time_ns)
{
    cost->host_ns = value_add(cost->host_ns, time_ns);
    note_step(cost, scan->model->host[event].step);
    place_times_add(&cost->places, blamed_name(scan->model, event), blamed_source(scan->model, event),
                    time_ns);
}

static void exclude_from_interval(Scan *scan, const HostEvent *event)
{
    scan->interval_ns += on_path(scan, scan->counted_until_ns, event->start_ns);
    scan->counted_until_ns = value_max(scan->counted_until_ns, event->end_ns);
}

static void end_burst(Scan *scan)
{
    Costs *costs = scan->costs;
    if (scan->burst.launches >= LEAST_LAUNCHES_IN_A_BURST) {
        range_set_add(&costs->burst_time, scan->burst.time.start_ns, scan->burst.time.end_ns);
        costs->bursts.count += scan->burst.launches;
        costs->bursts.host_ns += scan->burst.length_ns;
        costs->kernel_launches_in_bursts += scan->burst.kernel_launches;
    } else {
        costs->host_code.host_ns += scan->burst.blamed_ns;
    }
    scan->burst = (Burst){0};
}

static bool is_counted_elsewhere(const Scan *scan, uint32_t index)
{
    const HostEvent *event = &scan->model->trace->host.items[index];
    return scan->model->host[index].phase == EVENT_DATALOADER ||
           graph_call_kind(scan->graph, event) != CALL_OTHER || model_is_mpi_call(scan->model, event) ||
           (scan->seen && event->type == EVENT_RUNTIME &&
            event->end_ns - event->start_ns >= SLOW_FIRST_CALL_NS);
}

static inline bool is_call(const Model *model, uint32_t index)
{
    const HostEvent *event = &model->trace->host.items[index];
    return event->type == EVENT_RUNTIME || model_is_mpi_call(model, event);
}

static bool is_outlier(const Scan *scan, uint32_t step)
{
    return step != NONE && scan->window->steps[step].outlier;
}

/* Charges an interval to the code that ran in it. `launch` is NONE for the last interval, which ends with the
 * window. Outlier steps add no cost, because they have a finding of their own. */
static void blame_host_code(Scan *scan, int64_t interval_ns, Range time, uint32_t launch)
{
    const Model *model = scan->model;
    uint32_t first_step = scan->last_launch == NONE ? NONE : model->host[scan->last_launch].step;
    uint32_t step = launch == NONE ? first_step : model->host[launch].step;
    if (interval_ns < LEAST_BLAMED_NS)
        return;
    bool counts = !is_outlier(scan, first_step) && !is_outlier(scan, step);
    Cost *cost = &scan->costs->host_code;
    if (counts) {
        scan->burst.blamed_ns += interval_ns;
        note_step(cost, step);
    }
    uint32_t last_call = scan->last_launch;
    for (int64_t from_ns = time.start_ns, until_ns; from_ns < time.end_ns; from_ns = until_ns) {
        until_ns = time.end_ns;
        uint32_t event = host_cursors_read(&scan->cursors, 0, scan->team, from_ns, &until_ns);
        if (event != NONE && is_call(model, event))
            last_call = event;
        if (event != NONE && is_counted_elsewhere(scan, event))
            continue;
        range_set_add(&scan->costs->code_time, from_ns, until_ns);
        bool is_before_launch = model_is_user_function(model, event) && model->host[event].owner == event &&
                                blamed_source(model, launch) != NO_NAME;
        int64_t path_ns = on_path(scan, from_ns, until_ns);
        NameId name = blamed_name(model, event);
        if (is_before_launch)
            place_times_add_between(counts ? &cost->places : &scan->costs->outlier_code.places,
                                    blamed_source(model, last_call), blamed_source(model, launch), path_ns);
        else if (counts)
            place_times_add(&cost->places, name, blamed_source(model, name == NO_NAME ? launch : event),
                            path_ns);
    }
}

static void add_tiny_work(Scan *scan, Cost *cost, uint32_t launch, int64_t interval_ns)
{
    add_cost(scan, cost, launch, interval_ns);
    uint32_t owner = model_operator_of(scan->model, launch);
    const HostEvent *event = &scan->model->trace->host.items[owner == NONE ? launch : owner];
    cost->operator_ns +=
        owner == NONE ? interval_ns : value_min(interval_ns, event->end_ns - event->start_ns);
}

/* In a series of calls of one operator, one call may be slow only because the thread was descheduled. Such a
 * call does not end the burst. */
static bool continues_series(const Scan *scan, uint32_t launch)
{
    uint32_t last = model_operator_of(scan->model, scan->last_launch),
             next = model_operator_of(scan->model, launch);
    if (last == NONE || next == NONE || last == next || scan->burst.launches < LEAST_LAUNCHES_IN_A_SERIES)
        return false;
    const HostEvent *events = scan->model->trace->host.items;
    return events[last].name == events[next].name &&
           events[next].start_ns - events[last].end_ns < LONG_INTERVAL_NS;
}

static void end_interval(Scan *scan, uint32_t launch, uint32_t work, int64_t began_ns)
{
    const Model *model = scan->model;
    const HostEvent *call = &model->trace->host.items[launch];
    int64_t interval_ns =
        scan->interval_ns + on_path(scan, scan->counted_until_ns, call->end_ns) - scan->blocked_ns;
    scan->counted_until_ns = value_max(scan->counted_until_ns, call->end_ns);
    scan->interval_ns = scan->blocked_ns = 0;
    if (interval_ns <= 0)
        return;
    WorkKind kind = work_kind_of(model, work);
    bool is_long = interval_ns >= LONG_INTERVAL_NS && !continues_series(scan, launch);
    if (is_long)
        end_burst(scan);
    else if (kind == WORK_TINY_COPY || kind == WORK_TINY_COLLECTIVE)
        add_tiny_work(scan, &scan->costs->work[kind], launch, interval_ns);
    scan->burst.time = (Range){scan->burst.launches > 0 ? scan->burst.time.start_ns : began_ns, call->end_ns};
    scan->burst.launches++;
    scan->burst.kernel_launches +=
        model->trace->device.items[work].type == EVENT_KERNEL && kind != WORK_TINY_COLLECTIVE;
    scan->burst.length_ns += interval_ns;
    if (scan->burst.launches < LEAST_LAUNCHES_IN_A_BURST)
        blame_host_code(scan, interval_ns, (Range){began_ns, call->end_ns}, launch);
    if (is_long)
        end_burst(scan);
}

/* Charges a call that the GPU blocked. A wait for a pageable copy is a cost of that copy. So is a wait for a
 * tiny copy, unless a kernel or a memset was still running ahead of it. Any other wait is a cost only if more
 * work is launched after it in the same step. */
static void note_block(Scan *scan, const BlockingCall *block, CallKind call_kind)
{
    Costs *costs = scan->costs;
    const Trace *trace = scan->model->trace;
    const HostEvent *call = &trace->host.items[block->call];
    int64_t length_ns = graph_blocked_ns(scan->graph, block);
    WorkKind kind = work_kind_of(scan->model, block->awaited);
    uint32_t ahead = scan->graph->links[block->awaited].cause;
    bool for_copy = trace->device.items[block->awaited].type == EVENT_MEMCPY &&
                    (ahead == NONE || trace->device.items[ahead].end_ns <= call->start_ns ||
                     trace->device.items[ahead].type == EVENT_MEMCPY);
    exclude_from_interval(scan, call);
    end_burst(scan);
    if (call_kind == CALL_FREE) {
        scan->blocked_ns = length_ns;
    } else if (kind == WORK_PAGEABLE_COPY) {
        add_cost(scan, &costs->work[kind], block->call, length_ns);
    } else if (kind == WORK_TINY_COPY && for_copy) {
        add_tiny_work(scan, &costs->work[kind], block->call, on_path(scan, call->start_ns, call->end_ns));
    } else if (block->mid_step) {
        costs->synchronization.count++;
        add_cost(scan, &costs->synchronization, block->call, length_ns);
        scan->blocked_ns = length_ns;
    }
}

static void note_call(Scan *scan, uint32_t index, CallKind kind)
{
    const HostEvent *call = &scan->model->trace->host.items[index];
    const BlockingCall *block = graph_blocking_call_before(scan->graph, scan->team, call->end_ns, index + 1);
    bool blocks = block && block->call == index;
    if (kind == CALL_ALLOCATE || kind == CALL_FREE) {
        scan->costs->allocation.count++;
        add_cost(scan, &scan->costs->allocation, index,
                 blocks ? graph_blocked_ns(scan->graph, block) : on_path(scan, call->start_ns, call->end_ns));
        exclude_from_interval(scan, call);
    }
    if (blocks)
        note_block(scan, block, kind);
}

/* Only the outermost range of the data loader counts. */
static void note_loading(Scan *scan, uint32_t index)
{
    const HostEvent *event = &scan->model->trace->host.items[index];
    uint32_t parent = scan->model->host[index].parent;
    if (parent != NONE && scan->model->host[parent].phase == EVENT_DATALOADER)
        return;
    scan->costs->loading.count++;
    range_set_add(&scan->costs->loading_time, event->start_ns, event->end_ns);
    scan->costs->loading.total_ns =
        value_add(scan->costs->loading.total_ns,
                  range_set_outside(&scan->model->trace->pauses, event->start_ns, event->end_ns));
    add_cost(scan, &scan->costs->loading, index, on_path(scan, event->start_ns, event->end_ns));
    exclude_from_interval(scan, event);
}

static void note_mpi_call(Scan *scan, uint32_t index)
{
    const HostEvent *call = &scan->model->trace->host.items[index];
    scan->costs->mpi.count++;
    range_set_add(&scan->costs->mpi_time, call->start_ns, call->end_ns);
    if (!(call->flags & HOST_UNFINISHED))
        add_cost(scan, &scan->costs->mpi, index, on_path(scan, call->start_ns, call->end_ns));
    exclude_from_interval(scan, call);
    scan->mpi_end_ns = call->end_ns;
}

/* The first launch of a kernel loads its module, and the first call of a library initializes it. Returns
 * whether this call is such a warm-up. `work` is the device event that the call launches, or NONE. */
static bool note_warm_up(Scan *scan, uint32_t index, CallKind kind, uint32_t work)
{
    const Trace *trace = scan->model->trace;
    const HostEvent *call = &trace->host.items[index];
    bool *seen = &scan->seen[work == NONE ? call->name : trace->device.items[work].name];
    int64_t slow_ns = *seen ? SLOW_ANY_CALL_NS : SLOW_FIRST_CALL_NS;
    *seen = true;
    if (call->end_ns - call->start_ns < slow_ns || (kind >= CALL_DEVICE_SYNC && kind < CALL_ALLOCATE))
        return false;
    if (call->end_ns <= scan->counted_until_ns)
        return true;
    int64_t path_ns = on_path(scan, call->start_ns, call->end_ns);
    if (path_ns < slow_ns)
        return false;
    Cost *cost = &scan->costs->warm_up;
    cost->count++;
    cost->host_ns += path_ns;
    place_times_add(&cost->places, blamed_name(scan->model, index), blamed_source(scan->model, index),
                    path_ns);
    exclude_from_interval(scan, call);
    return true;
}

/* With --step-at, nothing ends the last step. It then also holds the profiler's or the program's shutdown. */
static bool last_step_has_no_end(const Scan *scan)
{
    const Model *model = scan->model;
    if (scan->window->analyzed_steps < 2 || scan->window->span.end_ns < model->end_ns)
        return false;
    const Step *last = &model->steps.items[model->steps.count - 1];
    return last->end_ns >= model->end_ns &&
           (last->host_event == NONE || model->trace->host.items[last->host_event].end_ns < last->end_ns);
}

/* If the last step has no end, its last interval counts only up to the host code of an average earlier step.
 */
static void end_last_interval(Scan *scan, int64_t began_ns)
{
    end_burst(scan);
    Range time = {began_ns, scan->window->span.end_ns};
    int64_t interval_ns = scan->interval_ns + on_path(scan, scan->counted_until_ns, time.end_ns);
    if (last_step_has_no_end(scan)) {
        int64_t usual_ns = scan->costs->host_code.host_ns / (scan->window->analyzed_steps - 1);
        time.end_ns -= value_max(interval_ns - usual_ns, 0);
        interval_ns = value_min(interval_ns, usual_ns);
    }
    blame_host_code(scan, interval_ns, time, NONE);
    end_burst(scan);
}

static void scan_host(Scan *scan)
{
    const Graph *graph = scan->graph;
    const Model *model = scan->model;
    size_t next = 0;
    int64_t began_ns = scan->counted_until_ns = scan->window->span.start_ns;
    size_t handovers = scan->handovers.count;
    scan->team = handovers > 0 ? scan->handovers.items[handovers - 1].before : scan->team;
    for (uint32_t i = 0; i < model->trace->host.count; i++) {
        const HostEvent *event = &model->trace->host.items[i];
        while (handovers > 0 && scan->handovers.items[handovers - 1].time_ns <= event->start_ns)
            scan->team = scan->handovers.items[--handovers].after;
        if ((!is_call(model, i) && event->type != EVENT_DATALOADER) || event->start_ns < scan->mpi_end_ns ||
            graph->teams[event->thread] != scan->team ||
            !window_contains(scan->window, model->host[i].step, event->start_ns))
            continue;
        if (event->type != EVENT_RUNTIME) {
            if (event->type == EVENT_DATALOADER)
                note_loading(scan, i);
            else
                note_mpi_call(scan, i);
            continue;
        }
        while (next < graph->timed_count && graph->links[graph_queued(graph, next)].position < i)
            next++;
        bool launches = next < graph->timed_count && model->device[graph_queued(graph, next)].launch == i;
        CallKind kind = graph_call_kind(graph, event);
        bool is_warm_up =
            scan->seen && note_warm_up(scan, i, kind, launches ? graph_queued(graph, next) : NONE);
        if (kind >= CALL_DEVICE_SYNC && !is_warm_up)
            note_call(scan, i, kind);
        if (launches) {
            /* If a copy blocked in its own call, that wait is carried over to the interval after the call. */
            int64_t blocked_ns = kind == CALL_OTHER ? 0 : scan->blocked_ns;
            end_interval(scan, i, graph_queued(graph, next), began_ns);
            scan->blocked_ns = blocked_ns;
            scan->last_launch = i;
            began_ns = event->end_ns;
        }
    }
    end_last_interval(scan, began_ns);
}

static void take_out_stalls(Scan *scan)
{
    Costs *costs = scan->costs;
    for (size_t i = scan->ranges.count; i-- > 0;)
        range_set_add(&costs->host_path, scan->ranges.items[i].start_ns, scan->ranges.items[i].end_ns);
    costs->stalls = stalls_find(scan->graph, scan->window, scan->team, &costs->host_path);
    if (costs->stalls.reported.count == 0)
        return;
    range_set_remove(&costs->host_path, &costs->stalls.reported);
    scan->ranges.count = 0;
    int64_t later_ns = 0;
    for (size_t i = costs->host_path.count; i-- > 0;) {
        Range range = costs->host_path.items[i];
        *array_push(&scan->ranges) = (PathRange){range.start_ns, range.end_ns, later_ns};
        later_ns += range.end_ns - range.start_ns;
    }
}

static void keep_times_on_path(Costs *costs)
{
    range_set_keep(&costs->loading_time, &costs->host_path);
    range_set_keep(&costs->code_time, &costs->host_path);
    range_set_remove(&costs->code_time, &costs->burst_time);
    costs->launching_time = range_set_intersection(&costs->burst_time, &costs->host_path);
    range_set_remove(&costs->launching_time, &costs->loading_time);
}

void costs_add_host(Costs *costs, const Graph *graph, const Window *window)
{
    Scan scan = {.costs = costs,
                 .graph = graph,
                 .model = graph->model,
                 .window = window,
                 .parts_left = window->time.count,
                 .team = NONE,
                 .later_team = NONE,
                 .last_launch = NONE,
                 .mpi_end_ns = UNKNOWN};
    scan.team_ns = memory_zeroed(graph->model->trace->threads.count, sizeof *scan.team_ns);
    bool has_costs = graph->timed_count > 0 || model_has(graph->model, EVENT_DATALOADER);
    if (has_costs || window_shows_host(window, graph))
        path_walk(graph, window->span, note_segment, &scan);
    costs->team = scan.team;
    take_out_stalls(&scan);
    if (has_costs && scan.ranges.count > 0) {
        if (window->selected_steps < LEAST_STEPS_FOR_WARM_UP)
            scan.seen = memory_zeroed(names_limit(&graph->model->trace->names), sizeof *scan.seen);
        scan.cursors = host_cursors_new(graph);
        scan_host(&scan);
        host_cursors_free(&scan.cursors);
        keep_times_on_path(costs);
    }
    free(scan.seen);
    free(scan.team_ns);
    array_free(&scan.ranges);
    array_free(&scan.handovers);
}
