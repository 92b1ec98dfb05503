#include "analysis/ranks/endings.h"

#include "analysis/graph/idle_causes.h"
#include "analysis/tally.h"
#include "model/language.h"

static const Column columns[] = {
    [ENDING_RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [ENDING_LAST_SEEN] = {"last_seen", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [ENDING_LAST_NAME] = {"last_name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [ENDING_LAST_SOURCE] = {"last_source", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [ENDING_LAST_IS_OPEN] = {"last_is_open", CELL_FLAG, MERGE_KEY, SHOW_ALWAYS},
    [ENDING_LANGUAGE] = {"language", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [ENDING_CUT_OFF] = {"cut_off", CELL_FLAG, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_WORLD_SIZE] = {"world_size", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_WINDOW] = {"window_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_STEPS] = {"steps", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS},
    [ENDING_START] = {"start_ns", CELL_TIME, MERGE_MIN, SHOW_ALWAYS},
};

/* The innermost event, other than a step, that is still open when the trace ends; or NONE. */
static uint32_t open_event(const Trace *trace)
{
    for (size_t i = trace->host.count; trace->health[HEALTH_UNFINISHED_CALLS] > 0 && i-- > 0;)
        if (trace->host.items[i].flags & HOST_UNFINISHED && trace->host.items[i].type != EVENT_STEP)
            return i;
    return NONE;
}

static void note_last_event(const Model *model, Cell keys[])
{
    const Trace *trace = model->trace;
    if (trace->host.count == 0)
        return;
    uint32_t open = open_event(trace), last = open != NONE ? open : trace->host.count - 1;
    NameId name = trace->host.items[last].name, source = blamed_source(model, last);
    keys[ENDING_LAST_NAME].text = name == NO_NAME ? NULL : model_name(model, name);
    keys[ENDING_LAST_SOURCE].text = source == NO_NAME ? NULL : model_name(model, source);
    keys[ENDING_LAST_IS_OPEN].integer = open != NONE;
}

static void note_window(const Model *model, Cell row[])
{
    row[ENDING_WINDOW].integer = model->steps.count == 0 ? model->end_ns - model->start_ns : 0;
    row[ENDING_STEPS].integer = 0;
    if (model->steps.count == 0)
        row[ENDING_START].integer = model->start_ns;
    ARRAY_FOR_EACH (step, &model->steps) {
        if (!step->selected)
            continue;
        cell_lower(&row[ENDING_START], step->start_ns);
        cell_add(&row[ENDING_WINDOW], step->wall_ns);
        row[ENDING_STEPS].integer++;
    }
}

static void collect(Tally *tally, const Model *model)
{
    const Trace *trace = model->trace;
    Cell keys[ENDING_CUT_OFF] = {
        [ENDING_RANK].integer = trace->rank, [ENDING_LANGUAGE].text = language_names[model_language(model)]};
    note_last_event(model, keys);
    Cell *row = tally_keyed(tally, NOWHERE, keys);
    row[ENDING_CUT_OFF].integer =
        trace->health[HEALTH_UNFINISHED_CALLS] > 0 || trace->health[HEALTH_TRUNCATED_FILES] > 0;
    row[ENDING_WORLD_SIZE].integer = trace->world_size;
    note_window(model, row);
}

const View endings_view = {
    .title = "How each rank's trace ends",
    VIEW_COLUMNS(columns),
    .internal = true,
    .collect = collect,
};
