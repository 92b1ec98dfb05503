#include "analysis/graph/path.h"

#include <stdlib.h>

const char *const part_names[PART_COUNT] = {"host",          "launch",   "computation",
                                            "communication", "transfer", "wait"};

typedef struct {
    const Graph *graph;
    PathVisitor *visit;
    void *context;
    int64_t start_ns;
    int64_t time_ns; /* the walk has come back to this time */
    uint32_t team;
    /* Only blocking calls before this host event are followed. It only decreases, so the walk ends even if
     * the clocks disagree. */
    uint32_t before;
    bool inferred; /* the edge that was just followed is inferred */
} Walk;

/* The start of the last piece of an interval that is all inside the set or all outside it. */
static int64_t last_piece_start(const RangeSet *set, int64_t start_ns, int64_t end_ns)
{
    if (set->count == 0)
        return start_ns;
    size_t index = range_set_first_after(set, end_ns - 1);
    if (index < set->count && set->items[index].start_ns < end_ns)
        return value_max(start_ns, set->items[index].start_ns);
    return index > 0 ? value_max(start_ns, set->items[index - 1].end_ns) : start_ns;
}

/* A pause gets no segment. While work that the trace lacks runs, the path goes through that work. */
static void add_segment_back_to(Walk *walk, int64_t to_ns, PathPart part, uint32_t host_event,
                                uint32_t device_event)
{
    const Graph *graph = walk->graph;
    for (to_ns = value_max(to_ns, walk->start_ns); to_ns < walk->time_ns;) {
        int64_t end_ns = walk->time_ns;
        int64_t start_ns = last_piece_start(&graph->model->trace->pauses, to_ns, end_ns);
        start_ns = walk->time_ns = last_piece_start(&graph->unseen, start_ns, end_ns);
        Recorded recorded = graph_recorded_at(graph, start_ns, &end_ns);
        if (recorded == RECORDED_FULLY)
            walk->visit(walk->context, &(Segment){start_ns, end_ns, host_event, device_event, walk->team,
                                                  part, walk->inferred});
        else if (recorded == RECORDED_PARTLY)
            walk->visit(walk->context, &(Segment){start_ns, end_ns, NONE, NONE, walk->team, PART_WAIT, true});
    }
}

/* walk_host() and walk_device() return the device event to continue from, or NONE to continue on the host. */
static uint32_t walk_host(Walk *walk)
{
    const Trace *trace = walk->graph->model->trace;
    const BlockingCall *blocking =
        graph_blocking_call_before(walk->graph, walk->team, walk->time_ns, walk->before);
    /* A trace with no host events does not show what the device waited for. */
    walk->inferred = walk->team == NONE;
    const TeamStart *start = walk->team == NONE ? NULL : &walk->graph->team_starts[walk->team];
    if (!blocking && start && start->predecessor != NONE) {
        add_segment_back_to(walk, trace->host.items[start->event].start_ns, PART_HOST, NONE, NONE);
        walk->team = start->predecessor;
        return NONE;
    }
    add_segment_back_to(walk, blocking ? blocking->end_ns : walk->start_ns,
                        walk->team == NONE ? PART_WAIT : PART_HOST, NONE, NONE);
    if (!blocking)
        return NONE;
    walk->before = blocking->call;
    walk->inferred = blocking->inferred;
    add_segment_back_to(walk, trace->device.items[blocking->awaited].end_ns, PART_WAIT, blocking->call, NONE);
    return blocking->awaited;
}

static uint32_t walk_device(Walk *walk, uint32_t index)
{
    const Model *model = walk->graph->model;
    const DeviceEvent *events = model->trace->device.items;
    const DeviceNode *node = &model->device[index];
    const DeviceLinks *links = &walk->graph->links[index];
    PathPart part = events[index].type != EVENT_KERNEL ? PART_TRANSFER
                    : node->communicates               ? PART_COMMUNICATION
                                                       : PART_COMPUTATION;
    add_segment_back_to(walk, events[index].start_ns, part, NONE, index);
    walk->inferred =
        links->start_reason == START_AFTER_INFERRED_WAIT || links->start_reason == START_AFTER_UNSEEN;
    if (links->cause != NONE) {
        add_segment_back_to(walk, events[links->cause].end_ns,
                            links->start_reason == START_AFTER_PREVIOUS ? PART_LAUNCH : PART_WAIT, NONE,
                            links->start_reason == START_AFTER_UNSEEN ? NONE : index);
        walk->inferred &= links->start_reason != START_AFTER_UNSEEN;
    } else if (node->launch != NONE) {
        add_segment_back_to(walk, model->trace->host.items[node->launch].start_ns, PART_LAUNCH, node->launch,
                            NONE);
        walk->team = graph_team_of(walk->graph, node->launch);
        walk->before = value_min(walk->before, node->launch);
    }
    return links->cause;
}

void path_walk(const Graph *graph, PathSpan span, PathVisitor *visit, void *context)
{
    Walk walk = {graph, visit, context, span.start_ns, span.end_ns, span.team, NONE, false};
    for (uint32_t event = span.device_event; walk.time_ns > walk.start_ns;)
        event = event == NONE ? walk_host(&walk) : walk_device(&walk, event);
}

PathSpan path_span_of_step(const Graph *graph, uint32_t step)
{
    const Model *model = graph->model;
    PathSpan span = {model_own_span(model).start_ns, model_own_span(model).end_ns, graph->main_team, NONE};
    if (step != NONE) {
        const Step *range = &model->steps.items[step];
        span = (PathSpan){range->start_ns, range->end_ns, graph_team_of(graph, range->host_event), NONE};
    }
    /* A span that ends where the trace ends may end with device work that no call waited for. */
    if (span.end_ns != model->end_ns ||
        (step != NONE && model->steps.items[step].host_event != NONE &&
         model->trace->host.items[model->steps.items[step].host_event].end_ns == span.end_ns))
        return span;
    for (size_t i = graph->timed_count; i-- > 0 && span.device_event == NONE;)
        if (model->trace->device.items[i].end_ns == span.end_ns)
            span.device_event = i;
    return span;
}

typedef struct {
    PathVisitor *visit;
    void *context;
    Path host;
} Divider;

static void keep_host_time(void *context, const Segment *segment)
{
    Divider *divider = context;
    if (segment->part == PART_HOST)
        *array_push(&divider->host) = *segment;
    else
        divider->visit(divider->context, segment);
}

/* Whether a host event is a call that launched device work. Calls must come in order: `next` is a cursor in
 * the queued events, and moves forward in doubling jumps. */
static bool is_launch(const Graph *graph, uint32_t call, size_t *next)
{
    if (call == NONE || graph->model->trace->host.items[call].type != EVENT_RUNTIME)
        return false;
    size_t jump = 1;
    while (*next < graph->timed_count && graph->links[graph_queued(graph, *next)].position < call) {
        size_t ahead = *next + jump;
        bool far = ahead < graph->timed_count && graph->links[graph_queued(graph, ahead)].position < call;
        *next = far ? ahead : *next + 1;
        jump = far ? jump * 2 : 1;
    }
    return *next < graph->timed_count && graph->model->device[graph_queued(graph, *next)].launch == call;
}

void path_visit(HostCursors *cursors, PathSpan span, PathVisitor *visit, void *context)
{
    Divider divider = {visit, context, {0}};
    path_walk(cursors->graph, span, keep_host_time, &divider);
    size_t next_launch = 0;
    for (size_t i = divider.host.count; i-- > 0;) {
        Segment piece = divider.host.items[i];
        for (int64_t end_ns = piece.end_ns; piece.start_ns < end_ns; piece.start_ns = piece.end_ns) {
            piece.end_ns = end_ns;
            piece.host_event =
                host_cursors_read(cursors, span.team, piece.team, piece.start_ns, &piece.end_ns);
            piece.part = is_launch(cursors->graph, piece.host_event, &next_launch) ? PART_LAUNCH : PART_HOST;
            visit(context, &piece);
        }
    }
    array_free(&divider.host);
}

static void append(void *path, const Segment *segment)
{
    *array_push((Path *)path) = *segment;
}

static int compare_starts(const void *left, const void *right)
{
    const Segment *a = left, *b = right;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

void path_find(Path *path, HostCursors *cursors, PathSpan span)
{
    path->count = 0;
    path_visit(cursors, span, append, path);
    if (path->count > 0)
        qsort(path->items, path->count, sizeof *path->items, compare_starts);
}

NameId path_name(const Model *model, const Segment *segment)
{
    if (segment->host_event != NONE) {
        const HostEvent *event = &model->trace->host.items[segment->host_event];
        return event->type == EVENT_STEP ? NO_NAME : event->name;
    }
    if (segment->device_event == NONE || segment->part == PART_LAUNCH)
        return NO_NAME;
    return model->trace->device.items[segment->device_event].name;
}

const char *path_label(const Model *model, PathPart part, NameId name)
{
    if (name != NO_NAME)
        return model_name(model, name);
    return part == PART_HOST     ? "(outside any operator)"
           : part == PART_LAUNCH ? "(between queued work)"
           : part == PART_WAIT   ? "(not in the trace)"
                                 : "(unnamed)";
}
