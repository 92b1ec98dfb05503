/* The operators and module classes that have no FLOP formula. */
#include "analysis/framework/calls.h"
#include "analysis/rank_analysis.h"
#include "analysis/tally.h"

enum {
    TYPE,
    NAME,
    CALLS,
    CPU,
    DEVICE
};

static const Column columns[] = {
    [TYPE] = {"type", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [NAME] = {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [CALLS] = {"calls", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [CPU] = {"cpu_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [DEVICE] = {"device_ns", CELL_TIME, MERGE_SUM, SHOW_IF_NONZERO},
};

static void collect(Tally *tally, const Model *model)
{
    const Counting *counting = rank_counting(tally->analysis);
    if (!counting)
        return;
    const ModuleCalls *found = rank_module_calls(tally->analysis);
    const ModuleCall *next_call = found ? found->calls.items : NULL;
    for (size_t i = 0; i < model->trace->host.count; i++) {
        const HostEvent *event = &model->trace->host.items[i];
        const ModuleCall *call = next_call && event->type == EVENT_MODULE ? next_call++ : NULL;
        if (counting->of[i] != UNCOUNTED || !model_counts(model, &model->host[i]))
            continue;
        Cell keys[] = {[TYPE].text = event_type_name(event->type),
                       [NAME].text = call ? found->tree.modules.items[call->module].class_name
                                          : model_name(model, event->name)};
        Cell *row = tally_keyed(tally, where_on_host(model, i), keys);
        row[CALLS].integer++;
        cell_add(&row[CPU], event->end_ns - event->start_ns);
        tally_add_device_time(tally, &row[DEVICE], model->launched[i].device_ns);
    }
}

const View uncounted_view = {
    .title = "No formula for FLOPs",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST,
    .order = {"device_ns", "cpu_ns"},
    .cpu_order = {"cpu_ns"},
    .gpu_order = {"device_ns"},
    .collect = collect,
};
