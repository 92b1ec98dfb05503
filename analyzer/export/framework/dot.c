/* Exports autograd graphs for Graphviz. Arrows follow the forward pass, from the parameters to the
 * outputs. */
#include "analysis/framework/depths.h"
#include "base/text.h"
#include "export/export.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    size_t graphs;
    Names drawn; /* the graphs of the rank's earlier stretches */
} Drawing;

/* Escapes text for a quoted label. Graphviz also expands HTML entities there, so & is escaped too. */
static void write_text(FILE *out, const char *text, size_t length)
{
    char *line = memory_copy_text(text, length), *visible = text_visible(line);
    for (const char *letter = visible; *letter; letter++) {
        if (*letter == '"' || *letter == '\\')
            fputc('\\', out);
        fputc(*letter, out);
        if (*letter == '&')
            fputs("amp;", out);
    }
    free(visible);
    free(line);
}

static void write_lines(FILE *out, const char *prefix, const char *lines)
{
    while (*lines) {
        size_t length = strcspn(lines, "\n");
        fputs(prefix, out);
        write_text(out, lines, length);
        fputs("\\n", out);
        lines += length + (lines[length] != '\0');
    }
}

static void write_node(FILE *out, const Model *model, const AutogradNode *node, uint32_t depth)
{
    fputs(" [label=\"", out);
    write_lines(out, "", model_name(model, node->parameter));
    write_lines(out, "", model_name(model, node->name));
    write_lines(out, "saves ", model_name(model, node->saved));
    if (depth == NONE)
        fputs("depth unknown\"", out);
    else
        fprintf(out, "depth %" PRIu32 "\"", depth);
    const char *colour = node->parameter != NO_NAME ? "lightblue"
                         : node->saved != NO_NAME   ? "moccasin"
                                                    : NULL;
    fprintf(out, "%s%s];\n", colour ? ", fillcolor=" : "", colour ? colour : "");
}

static void write_graph(FILE *out, const Model *model, const AutogradGraph *graph, size_t number)
{
    const Framework *framework = &model->trace->framework;
    const char *name = model_name(model, graph->name);
    fprintf(out, "  subgraph cluster_%zu {\n    label=\"rank %" PRId64 ": ", number, model->trace->rank);
    write_text(out, name, strlen(name));
    fputs("\";\n", out);
    uint32_t *depths = autograd_depths(framework, graph);
    for (uint32_t i = 0; i < graph->node_count; i++) {
        const AutogradNode *node = &framework->nodes.items[graph->first_node + i];
        fprintf(out, "    g%zun%" PRIu32, number, i);
        write_node(out, model, node, depths[i]);
        for (uint32_t edge = node->first_edge; edge < node->first_edge + node->edge_count; edge++)
            if (framework->edges.items[edge] < graph->node_count)
                fprintf(out, "    g%zun%" PRIu32 " -> g%zun%" PRIu32 ";\n", number,
                        framework->edges.items[edge], number, i);
    }
    free(depths);
    fputs("  }\n", out);
}

static bool add(void *state, const ExportJob *job, Model *model, Error *error)
{
    (void)error;
    Drawing *drawing = state;
    if (model->trace->stretch.is_first)
        names_free(&drawing->drawn);
    size_t earlier = names_limit(&drawing->drawn);
    ARRAY_FOR_EACH (graph, &model->trace->framework.graphs) {
        if (names_add(&drawing->drawn, model_name(model, graph->name)) < earlier &&
            !model->trace->stretch.is_first)
            continue;
        if (drawing->graphs == 0)
            fputs(
                "digraph autograd {\n  node [shape=box, style=filled, fillcolor=whitesmoke, fontsize=10];\n",
                job->streams[0]);
        write_graph(job->streams[0], model, graph, drawing->graphs++);
    }
    return true;
}

static bool finish(void *state, const ExportJob *job, Error *error)
{
    if (((const Drawing *)state)->graphs == 0)
        return error_set(error,
                         "there is no autograd graph to draw; 'kernspan record' without --light records one "
                         "from a PyTorch program that computes gradients");
    fputs("}\n", job->streams[0]);
    return true;
}

static void release(void *state)
{
    names_free(&((Drawing *)state)->drawn);
}

const ExportTarget dot_target = {.name = "dot",
                                 .summary = "PyTorch's autograd graph, for Graphviz",
                                 .state_bytes = sizeof(Drawing),
                                 .add = add,
                                 .finish = finish,
                                 .release = release};
