#include "analysis/framework/depths.h"

#include <stdlib.h>

/* Visits the nodes in topological order: a node is ready once all nodes with an edge to it have been visited.
 */
uint32_t *autograd_depths(const Framework *framework, const AutogradGraph *graph)
{
    uint32_t count = graph->node_count, ready_count = 0;
    uint32_t *depths = memory_zeroed(count, sizeof *depths),
             *unvisited_edges = memory_zeroed(count, sizeof *unvisited_edges);
    uint32_t *ready = memory_new(count, sizeof *ready);
    for (uint32_t i = 0; i < count; i++) {
        const AutogradNode *node = &framework->nodes.items[graph->first_node + i];
        for (uint32_t edge = node->first_edge; edge < node->first_edge + node->edge_count; edge++)
            if (framework->edges.items[edge] < count)
                unvisited_edges[framework->edges.items[edge]]++;
    }
    for (uint32_t i = 0; i < count; i++)
        if (unvisited_edges[i] == 0)
            ready[ready_count++] = i;
    while (ready_count > 0) {
        uint32_t from = ready[--ready_count];
        const AutogradNode *node = &framework->nodes.items[graph->first_node + from];
        for (uint32_t edge = node->first_edge; edge < node->first_edge + node->edge_count; edge++) {
            uint32_t to = framework->edges.items[edge];
            if (to >= count)
                continue;
            if (depths[to] <= depths[from])
                depths[to] = depths[from] + 1;
            if (--unvisited_edges[to] == 0)
                ready[ready_count++] = to;
        }
    }
    for (uint32_t i = 0; i < count; i++)
        if (unvisited_edges[i] > 0)
            depths[i] = NONE;
    free(ready);
    free(unvisited_edges);
    return depths;
}
