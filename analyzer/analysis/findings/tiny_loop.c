#include "analysis/findings/tiny_loop.h"

#include "model/origins.h"

#include <stdlib.h>

enum {
    TINY_OPERATOR_NS = 50000,
    LONGEST_GAP_NS = 100000,
    MOST_ENGINE_NS_PER_NODE = 10000,
    LEAST_CALLS_FROM_A_STACK = 500,
    LEAST_CALLS_OF_A_NAME = 1000
};

typedef struct {
    const Graph *graph;
    const Model *model;
    const Window *window;
    uint32_t team;
    int64_t least_calls;
    uint32_t *calls; /* of tiny operators, for each key */
    uint32_t top;    /* the key with the most */
} LoopSearch;

/* Returns the call site of an operator that the program calls itself, or without stacks its name. Returns
 * NONE for any other event. */
static uint32_t key_of(const LoopSearch *search, uint32_t index)
{
    const Model *model = search->model;
    const HostEvent *event = &model->trace->host.items[index];
    const HostNode *node = &model->host[index];
    if (event->type != EVENT_OPERATOR || node->phase == EVENT_BACKWARD || node->phase == EVENT_DATALOADER ||
        search->graph->teams[event->thread] != search->team || !model_is_aten(model, index) ||
        model_is_aten(model, model_operator_above(model, index)) ||
        !window_contains(search->window, node->step, event->start_ns))
        return NONE;
    return model->call_sites ? model->call_sites[index] : event->name;
}

static void count_calls(LoopSearch *search)
{
    const Trace *trace = search->model->trace;
    for (uint32_t i = 0; i < trace->host.count; i++) {
        uint32_t key = key_of(search, i);
        if (key != NONE && trace->host.items[i].end_ns - trace->host.items[i].start_ns < TINY_OPERATOR_NS &&
            ++search->calls[key] > search->calls[search->top])
            search->top = key;
    }
}

/* The loop has the stacks with the busiest one's line, if that is the user's, and the other busy stacks in
 * that line's function. */
static bool is_in_loop(const LoopSearch *search, uint32_t key)
{
    if (key == NONE || !search->model->call_sites)
        return key != NONE && search->calls[key] >= search->least_calls;
    const StackTables *stacks = &search->model->trace->stacks;
    const UserLine *lines = search->model->lines;
    if (stack_tables_frame_at(stacks, search->top)->is_user_code &&
        lines[key].source == lines[search->top].source)
        return true;
    return search->calls[key] >= search->least_calls &&
           stacks->call_sites.items[key].caller == stacks->call_sites.items[search->top].caller;
}

/* The autograd engine also spends time between the nodes: it counts their inputs first, and frees them. The
 * loop has its share of that. */
static int64_t engine_ns(const Model *model, const RangeSet *counted, const RangeSet *nodes,
                         int64_t node_count, int64_t loop_nodes)
{
    RangeSet between = {0};
    ARRAY_FOR_EACH (phase, &model->phases)
        if (phase->phase == EVENT_BACKWARD)
            range_set_add(&between, phase->start_ns, phase->end_ns);
    range_set_remove(&between, nodes);
    int64_t each_ns = range_set_overlap(&between, counted) / value_max(node_count, 1);
    array_free(&between);
    return value_min(each_ns, MOST_ENGINE_NS_PER_NODE) * loop_nodes;
}

/* Adds the backward nodes that the loop's operators have created. */
static void add_backward(TinyLoop *loop, const LoopSearch *search, const RangeSet *counted)
{
    const Model *model = search->model;
    uint32_t *origins = origins_find(model);
    RangeSet all = {0}, of_loop = {0};
    int64_t node_count = 0, loop_nodes = 0;
    MODEL_FOR_EACH (i, event, node, model, host) {
        uint32_t origin = origins[i];
        if (origin == NONE || !window_contains(search->window, node->step, event->start_ns))
            continue;
        while (model_is_aten(model, model_operator_above(model, origin)))
            origin = model_operator_above(model, origin);
        node_count++;
        range_set_add(&all, event->start_ns, event->end_ns);
        if (is_in_loop(search, key_of(search, origin))) {
            loop_nodes++;
            loop->device_ns = value_add(loop->device_ns, model->launched[i].device_ns);
            range_set_add(&of_loop, event->start_ns, event->end_ns);
        }
    }
    loop->time_ns +=
        range_set_overlap(&of_loop, counted) + engine_ns(model, counted, &all, node_count, loop_nodes);
    array_free(&all);
    array_free(&of_loop);
    free(origins);
}

static TinyLoop measure(const LoopSearch *search, const RangeSet *stalls)
{
    RangeSet counted = range_set_difference(&search->window->time, stalls);
    const Model *model = search->model;
    TinyLoop loop = {.call_site = model->call_sites ? search->top : NONE};
    NameId source = model_line_at(model, loop.call_site).source;
    uint32_t *name_calls = memory_zeroed(names_limit(&model->trace->names), sizeof *name_calls);
    RangeSet time = {0};
    int64_t last_end_ns = -TIME_LIMIT_NS;
    MODEL_FOR_EACH (i, event, node, model, host) {
        uint32_t key = key_of(search, i);
        if (is_in_loop(search, key)) {
            range_set_add(&time, value_max(last_end_ns, event->start_ns - LONGEST_GAP_NS), event->end_ns);
            loop.operators++;
            loop.device_ns = value_add(loop.device_ns, model->launched[i].device_ns);
            if (++name_calls[event->name] > name_calls[loop.name])
                loop.name = event->name;
        }
        if (model_name_kind(model, event->name).mark == MARK_COLLECTION && source != NO_NAME &&
            model_line_at(model, model_call_site_of(model, i)).source == source)
            loop.time_ns += range_set_within(stalls, event->start_ns, event->end_ns);
        last_end_ns = key == NONE ? last_end_ns : value_max(last_end_ns, event->end_ns);
    }
    loop.time_ns += range_set_overlap(&time, &counted);
    add_backward(&loop, search, &counted);
    array_free(&counted);
    array_free(&time);
    free(name_calls);
    return loop;
}

TinyLoop tiny_loop_find(const Graph *graph, const Window *window, uint32_t team, const RangeSet *stalls)
{
    const Model *model = graph->model;
    if (team == NONE || window->analyzed_steps == 0 || !window_shows_host(window, graph) ||
        (!model->call_sites && graph->timed_count > 0))
        return (TinyLoop){0};
    size_t keys =
        model->call_sites ? model->trace->stacks.call_sites.count : names_limit(&model->trace->names);
    LoopSearch search = {graph,
                         model,
                         window,
                         team,
                         .least_calls = window->analyzed_steps * (model->call_sites ? LEAST_CALLS_FROM_A_STACK
                                                                                    : LEAST_CALLS_OF_A_NAME),
                         .calls = memory_zeroed(keys + 1, sizeof *search.calls)};
    count_calls(&search);
    TinyLoop loop = search.calls[search.top] >= search.least_calls ? measure(&search, stalls) : (TinyLoop){0};
    free(search.calls);
    return loop;
}
