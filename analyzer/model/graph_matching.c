/* Finds the capture that each launch of a graph replays, and the call that made each of its nodes.
 *
 * ROCm's traces name the kernel of each call. There the n-th call of a kernel made the n-th node with that
 * kernel, provided that both sides have equally many. CUDA's traces name none. There the calls made the nodes
 * in their order, provided that there are equally many, and that no node contradicts its operator.
 *
 * Several captures often match equally well:
 *
 * - An engine captures one graph for each batch size. It replays the smallest that holds the step's tokens.
 * - With piecewise graphs, each layer's piece looks the same. A step replays them in the order of their
 * captures.
 *
 * If that leaves the size in doubt, the replay stays unattributed, since wrong shapes are worse than none. */
#include "base/hash.h"
#include "model/graph_captures.h"
#include "model/sort.h"

#include <stdlib.h>

enum {
    LEAST_MATCHED_PERCENT = 80,
    USUAL_SIZE_STEP = 8 /* Engines capture sizes that are at most this far apart, or a factor of 2. */
};

typedef struct {
    uint32_t launch;
    uint32_t label; /* the last label that began before it, or NONE */
    ARRAY(uint32_t) events;
} GraphReplay;

typedef ARRAY(GraphReplay) GraphReplays;

/* The captures that best match one sequence of nodes. */
typedef struct {
    ARRAY(uint32_t) captures;
    bool is_certain; /* they have the same names as the nodes, all of them */
} BestCaptures;

typedef struct {
    const GraphCaptures *captures;
    Trace *trace;
    bool has_own_rank; /* some captures are of the trace's rank, so the others are not used */
    IdMap best_index;  /* by a hash of the sequence */
    ARRAY(BestCaptures) best;
} Matcher;

static bool is_graph_launch(const Trace *trace, const HostEvent *event, uint8_t answers[])
{
    if (event->type != EVENT_RUNTIME || !event->correlation)
        return false;
    if (answers[event->name] == 0)
        answers[event->name] =
            1 + (call_kind_of(names_text(&trace->names, event->name)) == CALL_GRAPH_LAUNCH);
    return answers[event->name] == 2;
}

/* Leaves out the work that has its capture already, as in kernspan's own traces. */
static GraphReplays list_replays(const Trace *trace)
{
    GraphReplays replays = {0};
    IdMap by_correlation = {0};
    uint8_t *answers = memory_zeroed(names_limit(&trace->names), 1);
    uint32_t label = NONE;
    ARRAY_FOR_EACH (event, &trace->host) {
        uint32_t index = event - trace->host.items;
        if (event->type <= EVENT_RANGE && event->type != EVENT_PYTHON &&
            serving_is_label(names_text(&trace->names, event->name)))
            label = index;
        if (!is_graph_launch(trace, event, answers))
            continue;
        *id_map_at(&by_correlation, trace->threads.items[event->thread].process, event->correlation) =
            replays.count;
        *array_push(&replays) = (GraphReplay){.launch = index, .label = label};
    }
    bool *is_linked = memory_zeroed(trace->device.count, sizeof *is_linked);
    ARRAY_FOR_EACH (link, &trace->captures)
        is_linked[link->device_event] = true;
    for (uint32_t i = 0; i < trace->device.count; i++) {
        const DeviceEvent *event = &trace->device.items[i];
        uint32_t replay =
            id_map_get(&by_correlation, trace->streams.items[event->stream].process, event->correlation);
        if (replay < replays.count && !is_linked[i])
            *array_push(&replays.items[replay].events) = i;
    }
    free(is_linked);
    free(answers);
    id_map_free(&by_correlation);
    return replays;
}

static bool is_only_call(const GraphCapture *capture, size_t position, uint32_t owner)
{
    const GraphNodeKey *call = &capture->calls.items[position];
    return (position == 0 || model_operator_of(capture->model, call[-1].event) != owner) &&
           (position + 1 == capture->calls.count ||
            model_operator_of(capture->model, call[1].event) != owner);
}

/* A graph may run a copy or a memset as a kernel, and a product may launch other kernels beside its own. */
static bool contradicts(const GraphCapture *capture, size_t position, const Trace *trace,
                        const DeviceEvent *event)
{
    const Model *model = capture->model;
    uint32_t call = capture->calls.items[position].event, owner = model_operator_of(model, call);
    WorkCategory work = event->type == EVENT_KERNEL
                            ? kernel_kind_of(names_text(&trace->names, event->name)).category
                            : CATEGORY_COPY;
    if (model_call_kind(model, &model->trace->host.items[call]) != CALL_LAUNCH)
        return work != CATEGORY_COPY;
    WorkCategory stated = owner == NONE
                              ? CATEGORY_OTHER
                              : model_name_kind(model, model->trace->host.items[owner].name).operator_work;
    if (event->type != EVENT_KERNEL)
        return true;
    if (work_multiplies_matrices(work))
        return stated != CATEGORY_OTHER && !work_multiplies_matrices(stated);
    return stated == CATEGORY_GEMM && work != CATEGORY_OTHER && is_only_call(capture, position, owner);
}

static size_t count_name(const GraphNodeKeys *nodes, size_t first, uint64_t name)
{
    size_t end = first;
    while (end < nodes->count && nodes->items[end].name == name)
        end++;
    return end - first;
}

/* Pairs the calls that have no name, which come first, with the nodes that no call names. */
static void match_in_order(const GraphCapture *capture, const Trace *trace, GraphNodeKeys *rest,
                           CaptureLinks *links)
{
    if (rest->count != count_name(&capture->calls, 0, 0))
        return;
    graph_nodes_sort(rest);
    size_t before = links->count;
    for (size_t i = 0; i < rest->count; i++) {
        CaptureLink link = {rest->items[i].event, capture->calls.items[i].event};
        if (contradicts(capture, i, trace, &trace->device.items[link.device_event])) {
            links->count = before;
            return;
        }
        *array_push(links) = link;
    }
}

/* Appends a link to a call of the capture's own model for each of the sorted nodes that has one. */
static void match_nodes(const GraphCapture *capture, const Trace *trace, const GraphNodeKeys *nodes,
                        CaptureLinks *links)
{
    const GraphNodeKeys *calls = &capture->calls;
    GraphNodeKeys rest = {0};
    size_t call = count_name(calls, 0, 0);
    for (size_t node = 0, count; node < nodes->count; node += count) {
        uint64_t name = nodes->items[node].name;
        while (call < calls->count && calls->items[call].name < name)
            call++;
        count = count_name(nodes, node, name);
        size_t named = count_name(calls, call, name);
        for (size_t i = 0; i < count; i++) {
            if (named == count)
                *array_push(links) =
                    (CaptureLink){nodes->items[node + i].event, calls->items[call + i].event};
            else if (named == 0)
                *array_push(&rest) = (GraphNodeKey){.event = nodes->items[node + i].event};
        }
    }
    match_in_order(capture, trace, &rest, links);
    array_free(&rest);
}

static bool is_enough(size_t matched, size_t nodes, size_t calls)
{
    return (int64_t)matched * 100 >= value_max(nodes, calls) * LEAST_MATCHED_PERCENT;
}

static BestCaptures find_best(const Matcher *matcher, const GraphNodeKeys *nodes)
{
    BestCaptures best = {0};
    CaptureLinks links = {0};
    size_t fewest_left = SIZE_MAX;
    ARRAY_FOR_EACH (capture, &matcher->captures->list) {
        size_t calls = capture->calls.count;
        if ((matcher->has_own_rank && capture->model->trace->rank != matcher->trace->rank) ||
            !is_enough(value_min(nodes->count, calls), nodes->count, calls))
            continue;
        links.count = 0;
        match_nodes(capture, matcher->trace, nodes, &links);
        size_t left = nodes->count + calls - 2 * links.count;
        if (!is_enough(links.count, nodes->count, calls) || left > fewest_left)
            continue;
        best.captures.count = left < fewest_left ? 0 : best.captures.count;
        *array_push(&best.captures) = capture - matcher->captures->list.items;
        best.is_certain = left == 0 && count_name(&capture->calls, 0, 0) < calls / 2;
        fewest_left = left;
    }
    array_free(&links);
    return best;
}

/* Fills `nodes`, sorted. */
static const BestCaptures *best_for(Matcher *matcher, const GraphReplay *replay, GraphNodeKeys *nodes)
{
    uint64_t hash = 0;
    nodes->count = 0;
    ARRAY_FOR_EACH (index, &replay->events) {
        const DeviceEvent *event = &matcher->trace->device.items[*index];
        *array_push(nodes) = (GraphNodeKey){
            graph_node_name(matcher->trace, event->type == EVENT_KERNEL ? event->name : NO_NAME), *index};
        hash = hash_bytes((uint64_t[]){hash, event->name}, 2 * sizeof hash);
    }
    graph_nodes_sort(nodes);
    uint32_t *known = id_map_at(&matcher->best_index, hash, nodes->count);
    if (*known >= matcher->best.count) {
        *known = matcher->best.count;
        BestCaptures best = find_best(matcher, nodes);
        *array_push(&matcher->best) = best;
    }
    return &matcher->best.items[*known];
}

static int64_t size_of(const Matcher *matcher, uint32_t capture)
{
    return matcher->captures->list.items[capture].size;
}

/* `size` is that of the step's pieces so far. */
static uint32_t next_piece(const Matcher *matcher, const BestCaptures *best, uint32_t previous, int64_t size)
{
    ARRAY_FOR_EACH (capture, &best->captures)
        if (*capture > previous &&
            (size == 0 || size_of(matcher, *capture) == size || size_of(matcher, *capture) == 0))
            return *capture;
    return NONE;
}

static uint32_t only_size(const Matcher *matcher, const BestCaptures *best)
{
    ARRAY_FOR_EACH (capture, &best->captures)
        if (size_of(matcher, *capture) != size_of(matcher, best->captures.items[0]))
            return NONE;
    return best->captures.count > 0 ? best->captures.items[0] : NONE;
}

/* A size far above the batch suggests that the capture of the right one was not given. */
static uint32_t smallest_for(const Matcher *matcher, const BestCaptures *best, int64_t tokens)
{
    uint32_t chosen = NONE;
    bool has_smaller = false;
    ARRAY_FOR_EACH (capture, &best->captures)
        if (size_of(matcher, *capture) >= tokens &&
            (chosen == NONE || size_of(matcher, *capture) < size_of(matcher, chosen)))
            chosen = *capture;
    if (chosen == NONE)
        return best->captures.count > 0 && size_of(matcher, best->captures.items[0]) == 0
                   ? only_size(matcher, best)
                   : NONE;
    ARRAY_FOR_EACH (capture, &matcher->captures->list)
        has_smaller |= capture->size > 0 && capture->size < tokens;
    bool is_near = size_of(matcher, chosen) <= value_max(2 * tokens, tokens + USUAL_SIZE_STEP);
    return is_near || has_smaller || best->is_certain ? chosen : NONE;
}

static uint32_t first_piece(const Matcher *matcher, const BestCaptures *best, uint32_t label_event)
{
    const Trace *trace = matcher->trace;
    ServingLabel label;
    bool has_tokens =
        label_event != NONE &&
        serving_label_read(names_text(&trace->names, trace->host.items[label_event].name), &label) &&
        label.tokens > 0;
    return has_tokens ? smallest_for(matcher, best, label.tokens) : only_size(matcher, best);
}

typedef ARRAY(const Model *) LinkSources;

/* Appends the links, whose host events are still those of the captures' models. `sources` gets each link's
 * model. */
static void match_replays(Matcher *matcher, const GraphReplays *replays, CaptureLinks *links,
                          LinkSources *sources)
{
    GraphNodeKeys nodes = {0};
    uint32_t previous = NONE, label = NONE;
    int64_t size = 0;
    ARRAY_FOR_EACH (replay, replays) {
        if (replay->events.count == 0)
            continue;
        const BestCaptures *best = best_for(matcher, replay, &nodes);
        uint32_t chosen = replay->label == label ? next_piece(matcher, best, previous, size) : NONE;
        if (chosen == NONE) {
            chosen = first_piece(matcher, best, replay->label);
            size = 0;
        }
        previous = chosen;
        label = replay->label;
        size_t before = links->count;
        if (chosen != NONE) {
            match_nodes(&matcher->captures->list.items[chosen], matcher->trace, &nodes, links);
            size = size ? size : size_of(matcher, chosen);
        }
        while (sources->count < links->count)
            *array_push(sources) = matcher->captures->list.items[chosen].model;
        matcher->trace->health[HEALTH_UNATTRIBUTED_GRAPH_WORK] +=
            replay->events.count - (links->count - before);
    }
    array_free(&nodes);
}

static void link_to_copies(Trace *trace, const Model *model, const CaptureLinks *links,
                           const LinkSources *sources, uint32_t thread)
{
    uint32_t *copies = NULL;
    for (size_t i = 0; i < sources->count; i++) {
        if (sources->items[i] != model)
            continue;
        copies = copies ? copies : memory_new_indexes(model->trace->host.count);
        copies[links->items[i].host_event] = 0;
    }
    if (copies)
        graph_captures_copy(model, copies, trace, thread);
    for (size_t i = 0; copies && i < sources->count; i++)
        if (sources->items[i] == model)
            *array_push(&trace->captures) =
                (CaptureLink){links->items[i].device_event, copies[links->items[i].host_event]};
    free(copies);
}

void graph_captures_apply(const GraphCaptures *captures, Trace *trace)
{
    trace_sort(trace);
    Matcher matcher = {.captures = captures, .trace = trace};
    ARRAY_FOR_EACH (model, &captures->models)
        matcher.has_own_rank |= (*model)->trace->rank == trace->rank;
    GraphReplays replays = list_replays(trace);
    CaptureLinks links = {0};
    LinkSources sources = {0};
    match_replays(&matcher, &replays, &links, &sources);
    for (size_t i = 0; replays.count > 0 && i < captures->models.count; i++)
        link_to_copies(trace, captures->models.items[i], &links, &sources,
                       trace->host.items[replays.items[0].launch].thread);
    if (replays.count == 0)
        trace_add_note(trace, "The trace replays no graph, so --captures has no effect.");
    ARRAY_FOR_EACH (replay, &replays)
        array_free(&replay->events);
    ARRAY_FOR_EACH (best, &matcher.best)
        array_free(&best->captures);
    array_free(&matcher.best);
    id_map_free(&matcher.best_index);
    array_free(&replays);
    array_free(&links);
    array_free(&sources);
}
