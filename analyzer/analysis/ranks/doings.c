/* What each rank spent its time on, and what it was in when its trace ended: the internal views `activities`
 * and `endings`. */
#include "analysis/findings/window.h"
#include "analysis/graph/idle_causes.h"
#include "analysis/graph/profile.h"
#include "analysis/rank_analysis.h"
#include "analysis/ranks/records.h"
#include "analysis/tally.h"

#include <stdlib.h>

enum {
    MOST_ACTIVITIES = 24
};

static const Column activity_columns[] = {
    [ACTIVITY_RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [ACTIVITY_NAME] = {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [ACTIVITY_PATH] = {"path_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
};

static const Column ending_columns[] = {
    [ENDING_RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [ENDING_LAST_SEEN] = {"last_seen", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [ENDING_CUT_OFF] = {"cut_off", CELL_FLAG, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_WORLD_SIZE] = {"world_size", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_WINDOW] = {"window_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_STEPS] = {"steps", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_START] = {"start_ns", CELL_TIME, MERGE_MIN, SHOW_ALWAYS},
};

static void collect_activities(Tally *tally, const Model *model)
{
    if (!model_has(model, EVENT_COMMUNICATION) && !model->kernels_communicate)
        return;
    const Graph *graph = rank_graph(tally->analysis);
    Window window = window_of(graph);
    Profile profile = profile_of(graph, window.span);
    ARRAY_FOR_EACH (entry, &profile) {
        if (entry->part == PART_COMMUNICATION || entry->part == PART_WAIT ||
            tally->table->row_count == MOST_ACTIVITIES)
            continue;
        Cell keys[] = {{.integer = model->trace->rank}, {.text = profile_label(model, entry)}};
        cell_add(&tally_keyed(tally, keys, NOWHERE)[ACTIVITY_PATH], entry->path_ns);
    }
    array_free(&profile);
    window_free(&window);
}

/* The innermost event that is still open, else the last to start; to be freed. */
static char *last_seen(const Model *model)
{
    const Trace *trace = model->trace;
    uint32_t open = NONE;
    for (size_t i = trace->host.count; trace->health[HEALTH_UNFINISHED_CALLS] > 0 && open == NONE && i-- > 0;)
        if (trace->host.items[i].flags & HOST_UNFINISHED && trace->host.items[i].type != EVENT_STEP)
            open = i;
    if (trace->host.count == 0)
        return NULL;
    uint32_t event = open != NONE ? open : trace->host.count - 1;
    char *place = blame_text(model, trace->host.items[event].name, blamed_source(model, event));
    char *text = memory_format("%s %s", open != NONE ? "in" : "after", place);
    free(place);
    return text;
}

static void collect_endings(Tally *tally, const Model *model)
{
    const Trace *trace = model->trace;
    char *text = last_seen(model);
    Cell *row = tally_keyed(tally, (Cell[]){{.integer = trace->rank}, {.text = text}}, NOWHERE);
    free(text);
    row[ENDING_CUT_OFF].integer =
        trace->health[HEALTH_UNFINISHED_CALLS] > 0 || trace->health[HEALTH_TRUNCATED_FILES] > 0;
    row[ENDING_WORLD_SIZE].integer = trace->world_size;
    row[ENDING_WINDOW].integer = model->steps.count == 0 ? model->end_ns - model->start_ns : 0;
    row[ENDING_STEPS].integer = 0;
    if (model->steps.count == 0)
        row[ENDING_START].integer = model->start_ns;
    ARRAY_FOR_EACH (step, &model->steps) {
        if (step->selected)
            cell_lower(&row[ENDING_START], step->start_ns);
        cell_add(&row[ENDING_WINDOW], step->selected ? step->wall_ns : 0);
        row[ENDING_STEPS].integer += step->selected;
    }
}

const View activities_view = {
    .title = "Each rank's longest activities",
    VIEW_COLUMNS(activity_columns),
    .internal = true,
    .collect = collect_activities,
};

const View endings_view = {
    .title = "How each rank's trace ends",
    VIEW_COLUMNS(ending_columns),
    .internal = true,
    .collect = collect_endings,
};
