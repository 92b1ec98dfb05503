#include "device/graphs.h"

#include <stdlib.h>

#include "device/settings.h"
#include "device/streams.h"

static _Atomic uint32_t last_graph_id;

void sim_node_set_add(NodeSet *set, Node *node)
{
    set->nodes = reallocarray(set->nodes, set->count + 1, sizeof(Node *));
    if (!set->nodes)
        abort();
    set->nodes[set->count++] = node;
}

void sim_node_set_add_all(NodeSet *set, const NodeSet *more)
{
    for (size_t i = 0; i < more->count; i++) {
        size_t known = 0;
        while (known < set->count && set->nodes[known] != more->nodes[i])
            known++;
        if (known == set->count)
            sim_node_set_add(set, more->nodes[i]);
    }
}

void sim_node_set_clear(NodeSet *set)
{
    free(set->nodes);
    *set = (NodeSet){0};
}

static size_t position_of(const Node *node)
{
    return (uint32_t)node->id;
}

static void announce(CUpti_CallbackIdResource id, CUpti_GraphData graph_data)
{
    if (graph_data.node)
        graph_data.nodeType = sim_node_type(graph_data.node);
    sim_tool()->resource(
        id, &(CUpti_ResourceData){.context = sim_context_current(), .resourceDescriptor = &graph_data});
}

CUgraphNodeType sim_node_type(const Node *node)
{
    switch (node->work.kind) {
    case WORK_KERNEL:
        return CU_GRAPH_NODE_TYPE_KERNEL;
    case WORK_COPY:
        return CU_GRAPH_NODE_TYPE_MEMCPY;
    case WORK_MEMSET:
        return CU_GRAPH_NODE_TYPE_MEMSET;
    default:
        return CU_GRAPH_NODE_TYPE_EMPTY;
    }
}

Graph *sim_graph_create(void)
{
    Graph *graph = sim_new(sizeof *graph);
    graph->id = ++last_graph_id;
    announce(CUPTI_CBID_RESOURCE_GRAPH_CREATED, (CUpti_GraphData){.graph = graph});
    return graph;
}

Node *sim_graph_add(Graph *graph, const Work *work, const NodeSet *waits_for)
{
    Node *node = sim_new(sizeof *node);
    node->work = *work;
    sim_node_set_add_all(&node->waits_for, waits_for);
    sim_lock();
    node->id = (uint64_t)graph->id << 32 | graph->nodes.count;
    sim_node_set_add(&graph->nodes, node);
    sim_unlock();
    announce(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, (CUpti_GraphData){.graph = graph, .node = node});
    return node;
}

CUresult sim_graph_destroy(Graph *graph)
{
    if (!graph)
        return CUDA_ERROR_INVALID_VALUE;
    announce(CUPTI_CBID_RESOURCE_GRAPH_DESTROY_STARTING, (CUpti_GraphData){.graph = graph});
    for (size_t i = 0; i < graph->nodes.count; i++) {
        Node *node = graph->nodes.nodes[i];
        announce(CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING,
                 (CUpti_GraphData){.graph = graph, .node = node});
        sim_node_set_clear(&node->waits_for);
        free(node);
    }
    sim_node_set_clear(&graph->nodes);
    free(graph);
    return CUDA_SUCCESS;
}

/* Each node of the clone is reported to CUPTI first as created and then as cloned. Device records refer to
 * the clone. */
CUresult sim_graph_instantiate(CUgraphExec *executable, Graph *graph)
{
    if (!executable || !graph)
        return CUDA_ERROR_INVALID_VALUE;
    announce(CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATE_STARTING, (CUpti_GraphData){.graph = graph});
    Graph *clone = sim_graph_create();
    for (size_t i = 0; i < graph->nodes.count; i++) {
        Node *original = graph->nodes.nodes[i];
        Node *node = sim_graph_add(clone, &original->work, &original->waits_for);
        for (size_t edge = 0; edge < node->waits_for.count; edge++)
            node->waits_for.nodes[edge] = clone->nodes.nodes[position_of(node->waits_for.nodes[edge])];
        announce(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
                 (CUpti_GraphData){
                     .graph = clone, .originalGraph = graph, .node = node, .originalNode = original});
    }
    announce(CUPTI_CBID_RESOURCE_GRAPH_CLONED, (CUpti_GraphData){.graph = clone, .originalGraph = graph});
    *executable = (CUgraphExec)clone;
    announce(CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED,
             (CUpti_GraphData){.graph = graph, .graphExec = *executable});
    return CUDA_SUCCESS;
}

CUresult sim_graph_destroy_executable(CUgraphExec executable)
{
    if (executable)
        announce(CUPTI_CBID_RESOURCE_GRAPHEXEC_DESTROY_STARTING, (CUpti_GraphData){.graphExec = executable});
    return sim_graph_destroy((Graph *)executable);
}

/* Fills `ops` with one op per node, followed by one that spans them all. Branches run concurrently. */
static void queue_nodes(const Graph *graph, Stream *stream, Op **ops)
{
    Op *span = ops[graph->nodes.count] = sim_op_new(stream, &(Work){.kind = WORK_GRAPH});
    span->graph_id = graph->id;
    sim_stream_order_before(stream, span);
    span->start_ns = span->earliest_ns;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.nodes[i];
        ops[i] = sim_op_new(stream, &node->work);
        ops[i]->earliest_ns = span->start_ns;
        ops[i]->graph_id = graph->id;
        ops[i]->node_id = node->id;
        sim_stream_order_before(stream, ops[i]);
        for (size_t edge = 0; edge < node->waits_for.count; edge++)
            sim_op_wait_for(ops[i], ops[position_of(node->waits_for.nodes[edge])]);
        sim_op_commit(ops[i]);
        sim_op_wait_for(span, ops[i]);
    }
    sim_op_commit(span);
    sim_stream_set_last(stream, span);
}

CUresult sim_graph_launch(CUgraphExec executable, CUstream handle)
{
    const Graph *graph = (const Graph *)executable;
    Stream *stream;
    CUresult status = graph ? sim_stream_find(handle, NULL, &stream) : CUDA_ERROR_INVALID_VALUE;
    if (status || (status = sim_capture_forbid_on(stream)))
        return status;
    sim_stream_admit(stream);
    size_t count = graph->nodes.count + 1;
    Op **ops = sim_new(count * sizeof(Op *));
    sim_lock();
    queue_nodes(graph, stream, ops);
    sim_unlock();
    for (size_t i = 0; i < count; i++) {
        sim_tool()->work_queued(ops[i]);
        sim_op_release(ops[i]);
    }
    free(ops);
    return CUDA_SUCCESS;
}
