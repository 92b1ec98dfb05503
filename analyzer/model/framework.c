#include "model/framework.h"

void framework_free(Framework *framework)
{
    array_free(&framework->modules);
    array_free(&framework->marks);
    array_free(&framework->graphs);
    array_free(&framework->nodes);
    array_free(&framework->edges);
}

void framework_absorb(Framework *framework, const Framework *part, const NameId *names,
                      const uint32_t *threads)
{
    uint32_t first_module = framework->modules.count;
    ARRAY_FOR_EACH (module, &part->modules)
        *array_push(&framework->modules) =
            (Module){names[module->name], names[module->class_name],
                     module->parent == NONE ? NONE : first_module + module->parent, module->parameters};
    ARRAY_FOR_EACH (mark, &part->marks)
        *array_push(&framework->marks) = (AutogradMark){mark->start_ns, threads[mark->thread],
                                                        names[mark->name], mark->link, mark->backward};
    ARRAY_FOR_EACH (graph, &part->graphs)
        *array_push(&framework->graphs) = (AutogradGraph){
            names[graph->name], framework->nodes.count + graph->first_node, graph->node_count};
    ARRAY_FOR_EACH (node, &part->nodes)
        *array_push(&framework->nodes) =
            (AutogradNode){names[node->name], names[node->parameter], names[node->saved],
                           framework->edges.count + node->first_edge, node->edge_count};
    ARRAY_FOR_EACH (edge, &part->edges)
        *array_push(&framework->edges) = *edge;
}
