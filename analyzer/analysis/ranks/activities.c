#include "analysis/ranks/activities.h"

#include "analysis/findings/window.h"
#include "analysis/rank_analysis.h"
#include "analysis/tally.h"

#include <stdlib.h>

enum {
    MOST_ACTIVITIES = 24
};

static const Column columns[] = {
    [ACTIVITY_RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [ACTIVITY_TYPE] = {"type", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [ACTIVITY_NAME] = {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [ACTIVITY_PATH] = {"path_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
};

const char *const activity_type_names[ACTIVITY_IS_NAMED + 1] = {
    [ACTIVITY_IS_LOADING] = "loading",       [ACTIVITY_IS_EVALUATION] = "evaluation",
    [ACTIVITY_IS_HOST_CODE] = "host_code",   [ACTIVITY_IS_QUEUE_GAP] = "queue_gap",
    [ACTIVITY_IS_UNTRACED] = "untraced",     [ACTIVITY_IS_UNNAMED] = "unnamed",
    [ACTIVITY_IS_CHECKPOINT] = "checkpoint", [ACTIVITY_IS_NAMED] = "named",
};

/* These are also values of the column `doing` in the `stragglers` table, which scripts may rely on. */
static const char *const type_words[ACTIVITY_IS_NAMED] = {
    [ACTIVITY_IS_LOADING] = "data loading",
    [ACTIVITY_IS_EVALUATION] = "evaluation",
    [ACTIVITY_IS_CHECKPOINT] = "saving a checkpoint",
    [ACTIVITY_IS_HOST_CODE] = "host code outside any operator",
    [ACTIVITY_IS_QUEUE_GAP] = "(between queued work)",
    [ACTIVITY_IS_UNTRACED] = "(not in the trace)",
    [ACTIVITY_IS_UNNAMED] = "(unnamed)",
};

static ActivityType type_of(const Model *model, const BreakdownEntry *entry)
{
    if (entry->phase != NO_PHASE)
        return entry->phase == EVENT_DATALOADER ? ACTIVITY_IS_LOADING : ACTIVITY_IS_EVALUATION;
    if (entry->name != NO_NAME)
        return model_name_kind(model, entry->name).mark == MARK_CHECKPOINT ? ACTIVITY_IS_CHECKPOINT
                                                                           : ACTIVITY_IS_NAMED;
    return entry->part == PART_HOST     ? ACTIVITY_IS_HOST_CODE
           : entry->part == PART_LAUNCH ? ACTIVITY_IS_QUEUE_GAP
           : entry->part == PART_WAIT   ? ACTIVITY_IS_UNTRACED
                                        : ACTIVITY_IS_UNNAMED;
}

RankActivity rank_activity_of(const Model *model, const BreakdownEntry *entry)
{
    ActivityType type = type_of(model, entry);
    return (RankActivity){type, type == ACTIVITY_IS_NAMED ? model_name(model, entry->name) : NULL};
}

RankActivity rank_activity_from_stored(const char *type, const char *name)
{
    return (RankActivity){cell_choice((Cell){.text = type}, activity_type_names, ACTIVITY_IS_NAMED), name};
}

const char *rank_activity_words(RankActivity activity)
{
    return activity.type == ACTIVITY_IS_NAMED ? activity.name : type_words[activity.type];
}

static void add_activity(Tally *tally, const BreakdownEntry *entry)
{
    RankActivity activity = rank_activity_of(tally->model, entry);
    Cell keys[] = {{.integer = tally->model->trace->rank},
                   {.text = activity_type_names[activity.type]},
                   {.text = activity.name}};
    cell_add(&tally_keyed(tally, NOWHERE, keys)[ACTIVITY_PATH], entry->path_ns);
}

/* A rank that waits in a collective has that collective on its path, and not the kernels that run beside it.
 * So a kernel counts with all of its time, or it would seem to take longer on the late rank. The caller frees
 * the result, which has a time for each name. */
static int64_t *kernel_times(const Model *model, const Window *window)
{
    int64_t *times_ns = memory_zeroed(names_limit(&model->trace->names), sizeof *times_ns);
    MODEL_FOR_EACH (i, event, node, model, device)
        if (event->type == EVENT_KERNEL && !node->communicates && !(event->flags & DEVICE_UNTIMED) &&
            window_contains(window, node->step, event->start_ns))
            times_ns[event->name] = value_add(times_ns[event->name], event->end_ns - event->start_ns);
    return times_ns;
}

static int compare_times(const void *left, const void *right)
{
    const BreakdownEntry *a = left, *b = right;
    return a->path_ns != b->path_ns ? value_order(&b->path_ns, &a->path_ns)
                                    : (a->name > b->name) - (a->name < b->name);
}

static void add_kernels(Tally *tally, const Window *window)
{
    int64_t *times_ns = kernel_times(tally->model, window);
    PathBreakdown kernels = {0};
    for (NameId name = 0; name < names_limit(&tally->model->trace->names); name++)
        if (times_ns[name] > 0)
            *array_push(&kernels) = (BreakdownEntry){name, PART_COMPUTATION, NO_PHASE, times_ns[name]};
    if (kernels.count > 0)
        qsort(kernels.items, kernels.count, sizeof *kernels.items, compare_times);
    for (size_t i = 0; i < kernels.count && i < MOST_ACTIVITIES; i++)
        add_activity(tally, &kernels.items[i]);
    array_free(&kernels);
    free(times_ns);
}

static void collect(Tally *tally, const Model *model)
{
    if (!model_has(model, EVENT_COMMUNICATION) && !model->kernels_communicate)
        return;
    const Graph *graph = rank_graph(tally->analysis);
    Window window = window_of(graph);
    PathBreakdown breakdown = path_breakdown_of(graph, window.span);
    ARRAY_FOR_EACH (entry, &breakdown)
        if (entry->part != PART_COMMUNICATION && entry->part != PART_WAIT &&
            entry->part != PART_COMPUTATION && tally->table->row_count < MOST_ACTIVITIES)
            add_activity(tally, entry);
    add_kernels(tally, &window);
    array_free(&breakdown);
    window_free(&window);
}

const View activities_view = {
    .title = "Each rank's longest activities",
    VIEW_COLUMNS(columns),
    .internal = true,
    .needs_steps = true,
    .collect = collect,
};
