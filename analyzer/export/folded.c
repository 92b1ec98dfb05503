/* Exports folded stacks for flame graphs. Each line is a stack, outermost frame first, with its time in
 * nanoseconds, such as "step;aten::mm;cudaLaunchKernel;gemm 5200". All ranks are added together. */
#include "analysis/stacks/stack_tree.h"
#include "base/text.h"
#include "export/export.h"

#include <inttypes.h>
#include <stdlib.h>

static bool add(void *state, const ExportJob *job, Model *model, Error *error)
{
    (void)error;
    if (job->weight == WEIGHT_DEVICE) {
        stack_tree_add_device(state, model);
        return true;
    }
    Graph *graph = graph_build(model);
    StackTimeline *timeline = stack_timeline_new(graph);
    (job->weight == WEIGHT_IDLE ? stack_tree_add_idle : stack_tree_add_host)(state, graph, timeline,
                                                                             (Range){INT64_MIN, INT64_MAX});
    stack_timeline_free(timeline);
    graph_free(graph);
    return true;
}

/* The format has no escapes, so semicolons and line breaks are replaced. They separate frames and stacks. */
static char *frame_text(const char *name)
{
    char *text = text_visible(name);
    for (char *at = text; (at = strchr(at, ';'));)
        *at = ',';
    return text;
}

static void write_stacks(FILE *out, const StackTree *tree, char *const texts[])
{
    ARRAY(NameId) path = {0};
    for (uint32_t leaf = 0; leaf < tree->nodes.count && !ferror(out); leaf++) {
        int64_t self_ns = tree->nodes.items[leaf].self_ns;
        if (self_ns == 0)
            continue;
        for (uint32_t node = leaf; node != NONE; node = tree->nodes.items[node].parent)
            *array_push(&path) = tree->nodes.items[node].name;
        while (path.count > 0) {
            fputs(texts[path.items[--path.count]], out);
            fputc(path.count ? ';' : ' ', out);
        }
        fprintf(out, "%" PRId64 "\n", self_ns);
    }
    array_free(&path);
}

static bool finish(void *state, const ExportJob *job, Error *error)
{
    static const char *const LACKS[] = {
        [WEIGHT_DEVICE] =
            "the run has no device time, and folded stacks are weighted by device time; try --weight host",
        [WEIGHT_IDLE] = "the run has no time in which a GPU is idle; try --weight host",
        [WEIGHT_HOST] = "the run has no host time"};
    const StackTree *tree = state;
    if (tree->nodes.count == 0)
        return error_set(error, "%s", LACKS[job->weight]);
    size_t count = names_limit(&tree->names);
    char **texts = memory_new(count, sizeof *texts);
    for (NameId name = 0; name < count; name++)
        texts[name] = frame_text(names_text(&tree->names, name));
    write_stacks(job->streams[0], tree, texts);
    for (NameId name = 0; name < count; name++)
        free(texts[name]);
    free(texts);
    return true;
}

static void release(void *state)
{
    stack_tree_free(state);
}

const ExportTarget folded_target = {.name = "folded",
                                    .summary =
                                        "stacks weighted by device, idle or host time, for flame graphs",
                                    .takes_weight = true,
                                    .state_bytes = sizeof(StackTree),
                                    .add = add,
                                    .finish = finish,
                                    .release = release};
