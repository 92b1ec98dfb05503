/* The size and the longest path of each autograd graph. */
#include "analysis/framework/depths.h"
#include "analysis/tally.h"

#include <stdlib.h>

enum {
    RANK,
    GRAPH,
    NAME,
    NODES,
    EDGES,
    DEPTH,
    LEAVES
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [GRAPH] = {"graph", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [NAME] = {"name", CELL_TEXT, MERGE_FIRST, SHOW_ALWAYS},
    [NODES] = {"nodes", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS},
    [EDGES] = {"edges", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS},
    [DEPTH] = {"depth", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS},
    [LEAVES] = {"leaves", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS},
};

static void collect(Tally *tally, const Model *model)
{
    const Framework *framework = &model->trace->framework;
    ARRAY_FOR_EACH (graph, &framework->graphs) {
        Cell keys[] = {
            [RANK].integer = model->trace->rank, [GRAPH].integer = graph - framework->graphs.items};
        Cell *row = tally_keyed(tally, NOWHERE, keys);
        row[NAME].text = table_text(tally->table, model_name(model, graph->name));
        row[NODES].integer = graph->node_count;
        row[EDGES].integer = row[DEPTH].integer = row[LEAVES].integer = 0;
        uint32_t *depths = autograd_depths(framework, graph);
        for (uint32_t i = 0; i < graph->node_count; i++) {
            const AutogradNode *node = &framework->nodes.items[graph->first_node + i];
            row[EDGES].integer += node->edge_count;
            row[LEAVES].integer += node->parameter != NO_NAME;
            cell_raise(&row[DEPTH], depths[i]);
        }
        if (row[DEPTH].integer == NONE)
            row[DEPTH].integer = UNKNOWN;
        free(depths);
    }
}

const View graph_view = {
    .title = "Autograd graphs",
    VIEW_COLUMNS(columns),
    .collect = collect,
};
