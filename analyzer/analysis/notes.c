/* The notes of the recorder and the importers on how the trace was made, and of the model on its steps. */
#include "analysis/graph/pace.h"
#include "analysis/tally.h"

#include <stdlib.h>

static const Column columns[] = {{"note", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS}};

static void add_note(Tally *tally, const char *note)
{
    tally_keyed(tally, NOWHERE, (Cell[]){{.text = note}});
}

/* The run is measured from the GPU's first work, because starting CUDA is no part of the program's own time.
 */
static bool steps_miss_most(const Model *model)
{
    const DeviceEvent *events = model->trace->device.items;
    size_t timed = model->trace->device.count;
    while (timed > 0 && events[timed - 1].flags & DEVICE_UNTIMED)
        timed--;
    if (timed == 0 || model->steps.count == 0 || model->trace->stretch.is_part)
        return false;
    const Step *first = model->steps.items, *last = first + model->steps.count - 1;
    return last->start_ns + last->wall_ns - first->start_ns <
           (events[timed - 1].end_ns - events[0].start_ns) / 2;
}

/* Whether most of the steps' work starts only after its step has ended on the host. */
static bool host_runs_ahead(const Model *model)
{
    int64_t balance = 0;
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (node->step != NONE && !(event->flags & DEVICE_UNTIMED))
            balance += event->start_ns > model->steps.items[node->step].end_ns ? 1 : -1;
    }
    return balance > 0;
}

/* Whether most of the steps' GPU time is in graphs whose captures were not given. */
static bool lacks_captures(const Model *model)
{
    int64_t all_ns = 0, unknown_ns = 0;
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (node->step == NONE || node->launch == NONE)
            continue;
        all_ns = value_add(all_ns, model_device_ns(model, i));
        if (node->capture == NONE && model_is_replayed(model, node))
            unknown_ns = value_add(unknown_ns, model_device_ns(model, i));
    }
    return unknown_ns > all_ns / 2 && model->trace->health[HEALTH_UNATTRIBUTED_GRAPH_WORK] == 0;
}

static bool first_step_is_held_up(const Model *model)
{
    StepPace *paces = pace_of_steps(model);
    bool is_held_up = model->steps.items[0].selected && paces[0].from_ns > model->steps.items[0].start_ns;
    free(paces);
    return is_held_up;
}

static void collect(Tally *tally, const Model *model)
{
    ARRAY_FOR_EACH (note, &model->trace->run.notes)
        add_note(tally, model_name(model, *note));
    if (model->serving && model_has(model, EVENT_OPERATOR) && !model->trace->run.is_native &&
        lacks_captures(model))
        add_note(tally, "Most kernels run in CUDA graphs, and so have no operator or shapes. To get those, "
                        "pass a trace of the graphs' capture to --captures, or use kernspan record.");
    if (model->serving && first_step_is_held_up(model))
        add_note(tally, "The first step waits for GPU work from before the trace. Its latency leaves that "
                        "wait out, and its other times include it.");
    if (model->step_source == STEPS_FROM_OPTIMIZER)
        add_note(tally, "The trace marks no steps, so they are inferred from the optimizer's steps.");
    if (model->step_source == STEPS_FROM_LOOP)
        add_note(tally, "The trace marks no steps, so they are inferred from the launches that repeat. "
                        "To choose others, use --step-at.");
    if (model->step_source == STEPS_FROM_LOOP && steps_miss_most(model))
        add_note(tally,
                 "Most of the run lies before or after the steps, and findings and shares leave that out. "
                 "To include it, use --no-inferred-steps.");
    if (model->step_source == STEPS_FROM_LOOP && host_runs_ahead(model))
        add_note(tally,
                 "With no wait in the loop, the host runs ahead, and most steps' times are only those of "
                 "their launches. \"device per step\" shows what a step costs.");
}

const View notes_view = {
    .title = "Notes",
    VIEW_COLUMNS(columns),
    .layout = LAYOUT_WARNINGS,
    .brief_rows = 8,
    .collect = collect,
};
