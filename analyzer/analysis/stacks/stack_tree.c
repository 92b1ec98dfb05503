#include "analysis/stacks/stack_tree.h"

#include "analysis/graph/host_cursors.h"
#include "analysis/stacks/selected_time.h"

#include <stdlib.h>

/* Maps the names, host events and call sites of one rank to the tree. Each entry is made when it is needed.
 */
typedef struct {
    StackTree *tree;
    const Model *model;
    NameId *names;
    uint32_t *event_nodes, *site_nodes;
    ARRAY(uint32_t) path;
} TreeBuilder;

void stack_tree_free(StackTree *tree)
{
    names_free(&tree->names);
    array_free(&tree->nodes);
    id_map_free(&tree->children);
}

static TreeBuilder builder_new(StackTree *tree, const Model *model)
{
    return (TreeBuilder){tree, model, memory_zeroed(names_limit(&model->trace->names), sizeof(NameId)),
                         memory_new_indexes(model->trace->host.count),
                         .site_nodes = memory_new_indexes(model->trace->stacks.call_sites.count)};
}

static void builder_free(TreeBuilder *builder)
{
    free(builder->names);
    free(builder->event_nodes);
    free(builder->site_nodes);
    array_free(&builder->path);
}

static uint32_t child_of(StackTree *tree, uint32_t parent, NameId name)
{
    uint32_t *child = id_map_at(&tree->children, parent, name);
    if (*child == NONE) {
        *child = tree->nodes.count;
        *array_push(&tree->nodes) = (StackNode){.parent = parent, .name = name};
    }
    return *child;
}

static uint32_t child_with_text(StackTree *tree, uint32_t parent, const char *text)
{
    return child_of(tree, parent, names_add(&tree->names, text));
}

static uint32_t child_with_name(TreeBuilder *builder, uint32_t parent, NameId name)
{
    if (builder->names[name] == NO_NAME)
        builder->names[name] = names_add(&builder->tree->names, model_name(builder->model, name));
    return child_of(builder->tree, parent, builder->names[name]);
}

static uint32_t node_of_event(TreeBuilder *builder, uint32_t host_event)
{
    const Model *model = builder->model;
    for (; host_event != NONE && builder->event_nodes[host_event] == NONE;
         host_event = model->host[host_event].parent)
        *array_push(&builder->path) = host_event;
    uint32_t node = host_event == NONE ? NONE : builder->event_nodes[host_event];
    while (builder->path.count > 0) {
        host_event = builder->path.items[--builder->path.count];
        const HostEvent *event = &model->trace->host.items[host_event];
        /* Steps have different names, such as ProfilerStep#3. They all become "step", so that their work
         * is merged. */
        node = event->type == EVENT_STEP ? child_with_text(builder->tree, node, "step")
                                         : child_with_name(builder, node, event->name);
        builder->event_nodes[host_event] = node;
    }
    return node;
}

/* The libraries' wrappers are left out, except as the outermost frame. */
static uint32_t node_of_site(TreeBuilder *builder, uint32_t site)
{
    const Model *model = builder->model;
    const StackTables *stacks = &model->trace->stacks;
    for (; site != NONE && builder->site_nodes[site] == NONE; site = stacks->call_sites.items[site].caller)
        *array_push(&builder->path) = site;
    uint32_t node = site == NONE ? NONE : builder->site_nodes[site];
    while (builder->path.count > 0) {
        site = builder->path.items[--builder->path.count];
        if (node == NONE || !model->lines[site].is_wrapper) {
            char *text = model_frame_text(model, site);
            node = child_with_text(builder->tree, node, text);
            builder->tree->nodes.items[node].is_user_code = stack_tables_frame_at(stacks, site)->is_user_code;
            free(text);
        }
        builder->site_nodes[site] = node;
    }
    return node;
}

static void add_time(StackTree *tree, uint32_t node, int64_t time_ns)
{
    tree->nodes.items[node].self_ns = value_add(tree->nodes.items[node].self_ns, time_ns);
}

void stack_tree_add_device(StackTree *tree, const Model *model)
{
    TreeBuilder builder = builder_new(tree, model);
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (event->end_ns == event->start_ns || !model_counts(model, node))
            continue;
        uint32_t caller = node->launch == NONE ? child_with_text(tree, NONE, "(no launch)")
                                               : node_of_event(&builder, device_node_call(node));
        add_time(tree, child_with_name(&builder, caller, event->name), event->end_ns - event->start_ns);
    }
    builder_free(&builder);
}

static uint32_t node_at(TreeBuilder *builder, HostCursors *cursors, const StackTimeline *timeline,
                        int64_t time_ns, int64_t *until_ns)
{
    uint32_t team = cursors->graph->main_team;
    const StackSpan *span = stack_timeline_at(timeline, team, time_ns, until_ns);
    if (span) {
        uint32_t node = node_of_site(builder, span->call_site);
        return span->leaf == NO_NAME ? node : child_with_name(builder, node, span->leaf);
    }
    uint32_t event = team == NONE ? NONE : host_cursors_read(cursors, 0, team, time_ns, until_ns);
    return event == NONE ? child_with_text(builder->tree, NONE, "(outside any call)")
                         : node_of_event(builder, event);
}

static void add_times(StackTree *tree, const Graph *graph, const StackTimeline *timeline,
                      const RangeSet *times, Range within)
{
    TreeBuilder builder = builder_new(tree, graph->model);
    HostCursors cursors = host_cursors_new(graph);
    ARRAY_FOR_EACH (time, times) {
        Range range = range_common(*time, within);
        for (int64_t from_ns = range.start_ns, until_ns; from_ns < range.end_ns; from_ns = until_ns) {
            until_ns = range.end_ns;
            uint32_t node = node_at(&builder, &cursors, timeline, from_ns, &until_ns);
            add_time(tree, node, until_ns - from_ns);
        }
    }
    host_cursors_free(&cursors);
    builder_free(&builder);
}

void stack_tree_add_idle(StackTree *tree, const Graph *graph, const StackTimeline *timeline, Range within)
{
    RangeSet idle = idle_time_of(graph), selected = selected_time_of(graph->model);
    /* A first step may be idle for long before the trace's first work. */
    RangeSet before_work = {0};
    if (within.start_ns > INT64_MIN && graph->model->steps.count > 0 && graph->timed_count > 0)
        range_set_add(&before_work, within.start_ns, graph->model->trace->device.items[0].start_ns);
    range_set_include(&idle, &before_work);
    array_free(&before_work);
    range_set_keep(&idle, &selected);
    add_times(tree, graph, timeline, &idle, within);
    array_free(&idle);
    array_free(&selected);
}

void stack_tree_add_host(StackTree *tree, const Graph *graph, const StackTimeline *timeline, Range within)
{
    RangeSet selected = selected_time_of(graph->model);
    add_times(tree, graph, timeline, &selected, within);
    array_free(&selected);
}
