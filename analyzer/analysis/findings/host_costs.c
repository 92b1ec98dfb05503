/* The host's half of the costs. The host's time on the path is cut into legs, each of which ends with a
 * launch. Data loading, allocation and waiting are taken out of a leg. What is left is the cost of launching
 * if many short legs follow one another, and otherwise that of the program's own code. */
#include "analysis/findings/costs.h"
#include "analysis/graph/idle_causes.h"

#include <stdlib.h>

enum {
    LONG_LEG_NS = 1000000,
    LEGS_IN_A_RUN = 2,
    LEGS_IN_A_STRETCH = 10,
    LEAST_BLAMED_NS = 100000,
    SLOW_FIRST_CALL_NS = 2000000,
    SLOW_ANY_CALL_NS = 100000000
};

typedef struct {
    int64_t start_ns, end_ns;
    int64_t later_ns; /* the length of all the pieces after it */
} Piece;

typedef struct {
    int64_t legs, kernel_legs, length_ns, blamed_ns;
} Stretch;

typedef struct {
    Costs *costs;
    const Graph *graph;
    const Model *model;
    const Window *window;
    Lanes lanes;

    ARRAY(Piece) pieces; /* the host's time on the path, last first */
    size_t cursor;
    int64_t *team_ns; /* on the path, for each team */
    uint32_t team;    /* the one with the most */

    int64_t leg_from_ns, leg_ns; /* the leg has this much before that time */
    int64_t lost_lead_ns;        /* how long a needless wait has just blocked the host */
    uint32_t last_launch;
    Stretch stretch;
    bool *met; /* by name: the calls and kernels so far; NULL if a slow first step would have been left out */
} Scan;

static void note_segment(void *context, const Segment *segment)
{
    Scan *scan = context;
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
    Piece *last = scan->pieces.count ? &scan->pieces.items[scan->pieces.count - 1] : NULL;
    int64_t later_ns = last ? last->later_ns + (last->end_ns - last->start_ns) : 0;
    if (last && last->start_ns == segment->end_ns)
        last->start_ns = segment->start_ns;
    else
        *array_push(&scan->pieces) = (Piece){segment->start_ns, segment->end_ns, later_ns};
}

/* Each time asked for is near the last. */
static int64_t on_path_after(Scan *scan, int64_t time_ns)
{
    const Piece *pieces = scan->pieces.items;
    while (scan->cursor > 0 && pieces[scan->cursor].end_ns < time_ns)
        scan->cursor--;
    while (scan->cursor + 1 < scan->pieces.count && pieces[scan->cursor + 1].end_ns > time_ns)
        scan->cursor++;
    const Piece *piece = &pieces[scan->cursor];
    return piece->later_ns + value_max(piece->end_ns - value_max(time_ns, piece->start_ns), 0);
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
    culprits_add(&cost->culprits, blamed_name(scan->model, event), blamed_source(scan->model, event),
                 time_ns);
}

static void leave_out_of_leg(Scan *scan, const HostEvent *event)
{
    scan->leg_ns += on_path(scan, scan->leg_from_ns, event->start_ns);
    scan->leg_from_ns = value_max(scan->leg_from_ns, event->end_ns);
}

static void end_stretch(Scan *scan)
{
    Costs *costs = scan->costs;
    if (scan->stretch.legs >= LEGS_IN_A_STRETCH) {
        costs->launching.count += scan->stretch.legs;
        costs->launching.host_ns += scan->stretch.length_ns;
        costs->kernel_launches_in_stretches += scan->stretch.kernel_legs;
    } else {
        costs->host_code.host_ns += scan->stretch.blamed_ns;
    }
    scan->stretch = (Stretch){0};
}

static bool is_counted_elsewhere(const Scan *scan, uint32_t index)
{
    const HostEvent *event = &scan->model->trace->host.items[index];
    return scan->model->host[index].phase == EVENT_DATALOADER ||
           graph_call_kind(scan->graph, event) != CALL_OTHER ||
           (scan->met && event->type == EVENT_RUNTIME &&
            event->end_ns - event->start_ns >= SLOW_FIRST_CALL_NS);
}

static bool is_outlier(const Scan *scan, uint32_t step)
{
    return step != NONE && scan->window->steps[step].outlier;
}

/* The last leg ends with the window, and has NONE for a launch. */
static void blame_code(Scan *scan, int64_t leg_ns, int64_t from_ns, uint32_t launch)
{
    const Model *model = scan->model;
    uint32_t first_step = scan->last_launch == NONE ? NONE : model->host[scan->last_launch].step;
    uint32_t step = launch == NONE ? first_step : model->host[launch].step;
    if (leg_ns < LEAST_BLAMED_NS || is_outlier(scan, first_step) || is_outlier(scan, step))
        return;
    scan->stretch.blamed_ns += leg_ns;
    Cost *cost = &scan->costs->host_code;
    note_step(cost, step);
    int64_t to_ns = launch == NONE ? scan->window->span.end_ns : model->trace->host.items[launch].end_ns;
    for (int64_t until_ns; from_ns < to_ns; from_ns = until_ns) {
        until_ns = to_ns;
        uint32_t event = lanes_read(&scan->lanes, 0, scan->team, from_ns, &until_ns);
        if (event != NONE && is_counted_elsewhere(scan, event))
            continue;
        NameId name = blamed_name(model, event);
        culprits_add(&cost->culprits, name, blamed_source(model, name == NO_NAME ? launch : event),
                     on_path(scan, from_ns, until_ns));
    }
}

static void add_tiny_work(Scan *scan, Cost *cost, uint32_t launch, int64_t leg_ns)
{
    add_cost(scan, cost, launch, leg_ns);
    uint32_t owner = model_operator_of(scan->model, launch);
    const HostEvent *event = &scan->model->trace->host.items[owner == NONE ? launch : owner];
    cost->own_ns += owner == NONE ? leg_ns : value_min(leg_ns, event->end_ns - event->start_ns);
}

/* One of a run of equal operators may take long because the system set its thread aside. */
static bool continues_run(const Scan *scan, uint32_t launch)
{
    uint32_t last = model_operator_of(scan->model, scan->last_launch),
             next = model_operator_of(scan->model, launch);
    if (last == NONE || next == NONE || last == next || scan->stretch.legs < LEGS_IN_A_RUN)
        return false;
    const HostEvent *events = scan->model->trace->host.items;
    return events[last].name == events[next].name &&
           events[next].start_ns - events[last].end_ns < LONG_LEG_NS;
}

static void end_leg(Scan *scan, uint32_t launch, uint32_t work, int64_t began_ns)
{
    const Model *model = scan->model;
    const HostEvent *call = &model->trace->host.items[launch];
    int64_t leg_ns = scan->leg_ns + on_path(scan, scan->leg_from_ns, call->end_ns) - scan->lost_lead_ns;
    scan->leg_from_ns = value_max(scan->leg_from_ns, call->end_ns);
    scan->leg_ns = scan->lost_lead_ns = 0;
    if (leg_ns <= 0)
        return;
    WorkKind kind = work_kind_of(model, work);
    bool is_long = leg_ns >= LONG_LEG_NS && !continues_run(scan, launch);
    if (is_long)
        end_stretch(scan);
    else if (kind == WORK_TINY_COPY || kind == WORK_TINY_COLLECTIVE)
        add_tiny_work(scan, &scan->costs->work[kind], launch, leg_ns);
    scan->stretch.legs++;
    scan->stretch.kernel_legs +=
        model->trace->device.items[work].type == EVENT_KERNEL && kind != WORK_TINY_COLLECTIVE;
    scan->stretch.length_ns += leg_ns;
    if (scan->stretch.legs < LEGS_IN_A_STRETCH)
        blame_code(scan, leg_ns, began_ns, launch);
    if (is_long)
        end_stretch(scan);
}

/* A wait for a copy is the copy's cost, unless other work was still ahead of that. */
static void note_block(Scan *scan, const Block *block, CallKind call_kind)
{
    Costs *costs = scan->costs;
    const Trace *trace = scan->model->trace;
    const HostEvent *call = &trace->host.items[block->call];
    int64_t length_ns = call->end_ns - call->start_ns;
    WorkKind kind = work_kind_of(scan->model, block->awaited);
    uint32_t ahead = scan->graph->links[block->awaited].cause;
    bool for_copy = trace->device.items[block->awaited].type == EVENT_MEMCPY &&
                    (ahead == NONE || trace->device.items[ahead].end_ns <= call->start_ns ||
                     trace->device.items[ahead].type == EVENT_MEMCPY);
    leave_out_of_leg(scan, call);
    end_stretch(scan);
    if (call_kind == CALL_FREE) {
        scan->lost_lead_ns = length_ns;
    } else if (kind == WORK_PAGEABLE_COPY) {
        add_cost(scan, &costs->work[kind], block->call, length_ns);
    } else if (kind == WORK_TINY_COPY && for_copy) {
        add_tiny_work(scan, &costs->work[kind], block->call, on_path(scan, call->start_ns, call->end_ns));
    } else if (block->mid_step) {
        costs->synchronization.count++;
        add_cost(scan, &costs->synchronization, block->call, length_ns);
        scan->lost_lead_ns = length_ns;
    }
}

static void note_call(Scan *scan, uint32_t index, CallKind kind)
{
    const HostEvent *call = &scan->model->trace->host.items[index];
    const Block *block = graph_block_before(scan->graph, scan->team, call->end_ns, index + 1);
    bool blocks = block && block->call == index;
    if (kind == CALL_ALLOCATE || kind == CALL_FREE) {
        scan->costs->allocation.count++;
        add_cost(scan, &scan->costs->allocation, index,
                 blocks ? call->end_ns - call->start_ns : on_path(scan, call->start_ns, call->end_ns));
        leave_out_of_leg(scan, call);
    }
    if (blocks)
        note_block(scan, block, kind);
}

static void note_loading(Scan *scan, uint32_t index)
{
    const HostEvent *event = &scan->model->trace->host.items[index];
    uint32_t parent = scan->model->host[index].parent;
    if (parent != NONE && scan->model->host[parent].phase == EVENT_DATALOADER)
        return;
    scan->costs->loading.count++;
    scan->costs->loading.total_ns = value_add(scan->costs->loading.total_ns, event->end_ns - event->start_ns);
    add_cost(scan, &scan->costs->loading, index, on_path(scan, event->start_ns, event->end_ns));
    leave_out_of_leg(scan, event);
}

/* A kernel's first launch loads its module, and a library's first call starts it. `work` may be NONE. */
static bool note_warm_up(Scan *scan, uint32_t index, CallKind kind, uint32_t work)
{
    const Trace *trace = scan->model->trace;
    const HostEvent *call = &trace->host.items[index];
    bool *met = &scan->met[work == NONE ? call->name : trace->device.items[work].name];
    int64_t slow_ns = *met ? SLOW_ANY_CALL_NS : SLOW_FIRST_CALL_NS;
    *met = true;
    if (call->end_ns - call->start_ns < slow_ns || (kind >= CALL_DEVICE_SYNC && kind < CALL_ALLOCATE))
        return false;
    if (call->end_ns <= scan->leg_from_ns)
        return true;
    int64_t path_ns = on_path(scan, call->start_ns, call->end_ns);
    if (path_ns < slow_ns)
        return false;
    Cost *cost = &scan->costs->warm_up;
    cost->count++;
    cost->host_ns += path_ns;
    culprits_add(&cost->culprits, blamed_name(scan->model, index), blamed_source(scan->model, index),
                 path_ns);
    leave_out_of_leg(scan, call);
    return true;
}

static void end_last_leg(Scan *scan, int64_t began_ns)
{
    end_stretch(scan);
    int64_t leg_ns = scan->leg_ns + on_path(scan, scan->leg_from_ns, scan->window->span.end_ns);
    blame_code(scan, leg_ns, began_ns, NONE);
    end_stretch(scan);
}

static void scan_host(Scan *scan)
{
    const Graph *graph = scan->graph;
    const Model *model = scan->model;
    size_t next = 0;
    int64_t began_ns = scan->leg_from_ns = scan->window->span.start_ns;
    for (uint32_t i = 0; i < model->trace->host.count; i++) {
        const HostEvent *event = &model->trace->host.items[i];
        if ((event->type != EVENT_RUNTIME && event->type != EVENT_DATALOADER) ||
            graph->teams[event->thread] != scan->team ||
            !window_holds(scan->window, model->host[i].step, event->start_ns))
            continue;
        if (event->type == EVENT_DATALOADER) {
            note_loading(scan, i);
            continue;
        }
        while (next < graph->timed_count && graph->links[graph_queued(graph, next)].position < i)
            next++;
        bool launches = next < graph->timed_count && model->device[graph_queued(graph, next)].launch == i;
        CallKind kind = graph_call_kind(graph, event);
        bool warms = scan->met && note_warm_up(scan, i, kind, launches ? graph_queued(graph, next) : NONE);
        if (kind >= CALL_DEVICE_SYNC && !warms)
            note_call(scan, i, kind);
        if (launches) {
            /* A copy's own wait frees the host only for what comes after it. */
            int64_t lost_lead_ns = kind == CALL_OTHER ? 0 : scan->lost_lead_ns;
            end_leg(scan, i, graph_queued(graph, next), began_ns);
            scan->lost_lead_ns = lost_lead_ns;
            scan->last_launch = i;
            began_ns = event->end_ns;
        }
    }
    end_last_leg(scan, began_ns);
}

void costs_add_host(Costs *costs, const Graph *graph, const Window *window)
{
    Scan scan = {.costs = costs,
                 .graph = graph,
                 .model = graph->model,
                 .window = window,
                 .team = NONE,
                 .last_launch = NONE};
    scan.team_ns = memory_zeroed(graph->model->trace->threads.count, sizeof *scan.team_ns);
    if (graph->timed_count > 0 || model_has(graph->model, EVENT_DATALOADER))
        path_walk(graph, window->span, note_segment, &scan);
    if (scan.pieces.count > 0) {
        if (window->selected_steps < STEPS_TO_TELL_WARM_UP)
            scan.met = memory_zeroed(names_limit(&graph->model->trace->names), sizeof *scan.met);
        scan.lanes = lanes_new(graph);
        scan_host(&scan);
        lanes_free(&scan.lanes);
    }
    free(scan.met);
    free(scan.team_ns);
    array_free(&scan.pieces);
}
