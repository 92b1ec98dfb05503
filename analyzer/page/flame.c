#include "page/flame.h"

#include "analysis/stacks/stack_tree.h"
#include "page/json.h"
#include "page/timeline.h"

#include <stdlib.h>

enum {
    NARROWEST_DIVISOR = 2000,
    MOST_NAME_BYTES = 120
};

typedef struct {
    int64_t time_ns;
    uint32_t node;
} NodeWidth;

static int compare_widths(const void *left, const void *right)
{
    const NodeWidth *a = left, *b = right;
    return a->time_ns != b->time_ns ? value_order(&b->time_ns, &a->time_ns)
                                    : (a->node > b->node) - (a->node < b->node);
}

static void keep_widest(Flame *flame, const StackTree *tree, size_t most_frames)
{
    size_t count = tree->nodes.count;
    NodeWidth *widths = memory_zeroed(count, sizeof *widths);
    for (uint32_t i = count; i-- > 0;) {
        const StackNode *node = &tree->nodes.items[i];
        widths[i] = (NodeWidth){value_add(widths[i].time_ns, node->self_ns), i};
        int64_t *above_ns = node->parent == NONE ? &flame->total_ns : &widths[node->parent].time_ns;
        *above_ns = value_add(*above_ns, widths[i].time_ns);
    }
    qsort(widths, count, sizeof *widths, compare_widths);
    uint32_t *frames = memory_new_indexes(count);
    for (size_t i = 0;
         i < count && i < most_frames && widths[i].time_ns > flame->total_ns / NARROWEST_DIVISOR; i++) {
        const StackNode *node = &tree->nodes.items[widths[i].node];
        frames[widths[i].node] = i;
        *array_push(&flame->frames) =
            (FlameFrame){node->parent == NONE ? NONE : frames[node->parent],
                         memory_format("%.*s", MOST_NAME_BYTES, names_text(&tree->names, node->name)),
                         widths[i].time_ns, node->is_user_code};
    }
    free(frames);
    free(widths);
}

Flame flame_make(RankAnalysis *analysis, size_t most_frames)
{
    const Graph *graph = rank_graph(analysis);
    const StackTimeline *timeline = rank_stack_timeline(analysis);
    Flame flame = {.is_idle = graph->timed_count > 0};
    /* Importing PyTorch alone takes seconds, and would hide the steps. */
    Range steps = timeline_span_of_steps(analysis->model);
    StackTree tree = {0};
    if (flame.is_idle && graph->has_launches)
        stack_tree_add_idle(&tree, graph, timeline, steps);
    else if (!flame.is_idle && timeline)
        stack_tree_add_host(&tree, graph, timeline, steps);
    if (tree.nodes.count > 0)
        keep_widest(&flame, &tree, most_frames);
    stack_tree_free(&tree);
    return flame;
}

void flame_write(FILE *out, const Flame *flame, size_t most_frames)
{
    fprintf(out, "{\"isIdle\":%s,\"total\":", flame->is_idle ? "true" : "false");
    json_put_integer(out, flame->total_ns);
    fputs(",\"frames\":[", out);
    for (size_t i = 0; i < flame->frames.count && i < most_frames; i++) {
        const FlameFrame *frame = &flame->frames.items[i];
        json_put_comma(out, i);
        fputc('[', out);
        json_put_integer(out, frame->parent == NONE ? UNKNOWN : frame->parent);
        fputc(',', out);
        json_put_text(out, frame->name);
        fputc(',', out);
        json_put_integer(out, frame->time_ns);
        fputs(frame->is_user_code ? ",1]" : ",0]", out);
    }
    fputs("]}", out);
}

void flame_free(Flame *flame)
{
    ARRAY_FOR_EACH (frame, &flame->frames)
        free(frame->name);
    array_free(&flame->frames);
}
