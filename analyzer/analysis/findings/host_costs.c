/* The host's half of the costs. The host's time on the path is cut into legs, each of which ends with a
 * launch. Data loading, allocation and waiting are taken out of a leg. What is left is the cost of launching
 * if many short legs follow one another, and otherwise that of the program's own code. */
#include "analysis/findings/costs.h"
#include "analysis/graph/idleness.h"

#include <stdlib.h>

enum {
    LONG_LEG_NS = 1000000,
    LEGS_IN_A_STRETCH = 10,
    LEAST_BLAMED_NS = 100000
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
    Stretch stretch;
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

static void blame_code(Scan *scan, int64_t from_ns, uint32_t launch)
{
    const Model *model = scan->model;
    Cost *cost = &scan->costs->host_code;
    note_step(cost, model->host[launch].step);
    int64_t to_ns = model->trace->host.items[launch].end_ns;
    for (int64_t until_ns; from_ns < to_ns; from_ns = until_ns) {
        until_ns = to_ns;
        uint32_t event = lanes_read(&scan->lanes, 0, scan->team, from_ns, &until_ns);
        if (event != NONE && (model->host[event].phase == EVENT_DATALOADER ||
                              graph_call_kind(scan->graph, &model->trace->host.items[event]) != CALL_OTHER))
            continue;
        NameId name = blamed_name(model, event);
        culprits_add(&cost->culprits, name, blamed_source(model, name == NO_NAME ? launch : event),
                     on_path(scan, from_ns, until_ns));
    }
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
    if (leg_ns >= LONG_LEG_NS)
        end_stretch(scan);
    else if (kind == WORK_TINY_COPY || kind == WORK_TINY_COLLECTIVE)
        add_cost(scan, &scan->costs->work[kind], launch, leg_ns);
    scan->stretch.legs++;
    scan->stretch.kernel_legs +=
        model->trace->device.items[work].type == EVENT_KERNEL && kind != WORK_TINY_COLLECTIVE;
    scan->stretch.length_ns += leg_ns;
    uint32_t step = model->host[launch].step;
    bool in_outlier = step != NONE && scan->window->steps[step].outlier;
    if (!in_outlier && scan->stretch.legs < LEGS_IN_A_STRETCH && leg_ns >= LEAST_BLAMED_NS) {
        scan->stretch.blamed_ns += leg_ns;
        blame_code(scan, began_ns, launch);
    }
    if (leg_ns >= LONG_LEG_NS)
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
        add_cost(scan, &costs->work[kind], block->call, on_path(scan, call->start_ns, call->end_ns));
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
        if (kind >= CALL_DEVICE_SYNC)
            note_call(scan, i, kind);
        if (launches) {
            /* A copy's own wait frees the host only for what comes after it. */
            int64_t lost_lead_ns = kind == CALL_OTHER ? 0 : scan->lost_lead_ns;
            end_leg(scan, i, graph_queued(graph, next), began_ns);
            scan->lost_lead_ns = lost_lead_ns;
            began_ns = event->end_ns;
        }
    }
    end_stretch(scan);
}

void costs_add_host(Costs *costs, const Graph *graph, const Window *window)
{
    Scan scan = {.costs = costs, .graph = graph, .model = graph->model, .window = window, .team = NONE};
    scan.team_ns = memory_zeroed(graph->model->trace->threads.count, sizeof *scan.team_ns);
    path_walk(graph, window->span, note_segment, &scan);
    if (scan.pieces.count > 0) {
        scan.lanes = lanes_new(graph);
        scan_host(&scan);
        lanes_free(&scan.lanes);
    }
    free(scan.team_ns);
    array_free(&scan.pieces);
}
