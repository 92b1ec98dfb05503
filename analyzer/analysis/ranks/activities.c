#include "analysis/ranks/activities.h"

#include "analysis/findings/window.h"
#include "analysis/rank_analysis.h"
#include "analysis/tally.h"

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
    [ACTIVITY_IS_LOADING] = "loading",     [ACTIVITY_IS_EVALUATION] = "evaluation",
    [ACTIVITY_IS_HOST_CODE] = "host_code", [ACTIVITY_IS_QUEUE_GAP] = "queue_gap",
    [ACTIVITY_IS_UNTRACED] = "untraced",   [ACTIVITY_IS_UNNAMED] = "unnamed",
    [ACTIVITY_IS_NAMED] = "named",
};

/* These are also values of the column `doing` in the `stragglers` table, which scripts may rely on. */
static const char *const type_words[ACTIVITY_IS_NAMED] = {
    [ACTIVITY_IS_LOADING] = "data loading",
    [ACTIVITY_IS_EVALUATION] = "evaluation",
    [ACTIVITY_IS_HOST_CODE] = "host code outside any operator",
    [ACTIVITY_IS_QUEUE_GAP] = "(between queued work)",
    [ACTIVITY_IS_UNTRACED] = "(not in the trace)",
    [ACTIVITY_IS_UNNAMED] = "(unnamed)",
};

static ActivityType type_of(const BreakdownEntry *entry)
{
    if (entry->phase != NO_PHASE)
        return entry->phase == EVENT_DATALOADER ? ACTIVITY_IS_LOADING : ACTIVITY_IS_EVALUATION;
    if (entry->name != NO_NAME)
        return ACTIVITY_IS_NAMED;
    return entry->part == PART_HOST     ? ACTIVITY_IS_HOST_CODE
           : entry->part == PART_LAUNCH ? ACTIVITY_IS_QUEUE_GAP
           : entry->part == PART_WAIT   ? ACTIVITY_IS_UNTRACED
                                        : ACTIVITY_IS_UNNAMED;
}

RankActivity rank_activity_of(const Model *model, const BreakdownEntry *entry)
{
    ActivityType type = type_of(entry);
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

static void collect(Tally *tally, const Model *model)
{
    if (!model_has(model, EVENT_COMMUNICATION) && !model->kernels_communicate)
        return;
    const Graph *graph = rank_graph(tally->analysis);
    Window window = window_of(graph);
    PathBreakdown breakdown = path_breakdown_of(graph, window.span);
    ARRAY_FOR_EACH (entry, &breakdown) {
        if (entry->part == PART_COMMUNICATION || entry->part == PART_WAIT ||
            tally->table->row_count == MOST_ACTIVITIES)
            continue;
        RankActivity activity = rank_activity_of(model, entry);
        Cell keys[] = {{.integer = model->trace->rank},
                       {.text = activity_type_names[activity.type]},
                       {.text = activity.name}};
        cell_add(&tally_keyed(tally, NOWHERE, keys)[ACTIVITY_PATH], entry->path_ns);
    }
    array_free(&breakdown);
    window_free(&window);
}

const View activities_view = {
    .title = "Each rank's longest activities",
    VIEW_COLUMNS(columns),
    .internal = true,
    .collect = collect,
};
