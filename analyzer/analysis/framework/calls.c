#include "analysis/framework/calls.h"

#include "analysis/framework/origins.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct {
    const Model *model;
    ModuleCalls found;
    IdMap module_of_name;
} Finder;

static uint32_t add_module(ModuleCalls *found, TreeModule module)
{
    const TreeModule *parent = module.parent == NONE ? NULL : &found->modules.items[module.parent];
    module.root = parent ? parent->root : found->modules.count;
    module.depth = parent ? parent->depth + 1 : 0;
    *array_push(&found->modules) = module;
    return found->modules.count - 1;
}

/* A producer that defines no modules calls them CLASS_N. Each hangs under its first caller. */
static uint32_t add_named_module(ModuleCalls *found, const char *name, uint32_t caller)
{
    size_t length = strlen(name);
    while (length > 0 && isdigit((unsigned char)name[length - 1]))
        length--;
    bool is_numbered = length > 1 && name[length] && name[length - 1] == '_';
    const char *class_name =
        is_numbered ? names_text(&found->texts, names_intern(&found->texts, name, length - 1)) : name;
    bool is_first_root = caller == NONE && is_numbered && strcmp(name + length, "0") == 0;
    return add_module(found, (TreeModule){.name = is_first_root ? class_name : name,
                                          .class_name = class_name,
                                          .parent = caller == NONE ? NONE : found->calls.items[caller].module,
                                          .parameters = UNKNOWN});
}

static uint32_t add_call(Finder *finder, uint32_t index, uint32_t caller)
{
    const Trace *trace = finder->model->trace;
    const HostEvent *event = &trace->host.items[index];
    ModuleCalls *found = &finder->found;
    uint32_t module = event->detail == NONE ? NONE : trace->details.items[event->detail].module;
    if (module == NONE) {
        uint32_t *named = id_map_at(&finder->module_of_name, event->name, 0);
        if (*named == NONE)
            *named = add_named_module(found, model_name(finder->model, event->name), caller);
        module = *named;
    }
    found->modules.items[module].is_called = true;
    *array_push(&found->calls) = (ModuleCall){.event = index, .module = module, .caller = caller};
    return found->calls.count - 1;
}

static void charge_time(Finder *finder, uint32_t call, Pass pass, uint32_t index, int sign)
{
    const HostEvent *event = &finder->model->trace->host.items[index];
    if (call != NONE)
        cost_add(&finder->found.calls.items[call].cost[pass],
                 (ModuleCost){.cpu_ns = sign * (event->end_ns - event->start_ns),
                              .device_ns = sign * finder->model->launched[index].device_ns});
}

static int64_t repeated(int64_t amount, int64_t times)
{
    int64_t product;
    return __builtin_mul_overflow(amount, times, &product) ? INT64_MAX : product;
}

static void charge_work(ModuleCost *cost, const Model *model, const Counting *counting, uint32_t index)
{
    const Work *work = counting_work(counting, index);
    int64_t runs = replays_runs(&counting->replays, model, index);
    if (work)
        cost_add(cost,
                 (ModuleCost){.macs = repeated(work->macs, runs), .flops = repeated(work->flops, runs)});
    cost->uncounted += counting->of[index] == UNCOUNTED ? runs : 0;
}

/* A module that replays a graph of its own work pays for each node then, and so not at the capture as well.
 */
static void refund_captures(Finder *finder, const uint8_t *passes)
{
    const Model *model = finder->model;
    ModuleCall *calls = finder->found.calls.items;
    ARRAY_FOR_EACH (link, &model->trace->captures) {
        const DeviceNode *node = &model->device[link->device_event];
        const DeviceEvent *work = &model->trace->device.items[link->device_event];
        uint32_t replaying = node->launch == NONE ? NONE : finder->found.charged[node->launch];
        if (replaying == NONE || node->capture == NONE || !model_selects(model, node->step))
            continue;
        uint32_t capturing = finder->found.charged[node->capture];
        while (capturing != NONE && calls[capturing].module != calls[replaying].module)
            capturing = calls[capturing].caller;
        if (capturing != NONE && capturing != replaying)
            cost_add(&calls[capturing].cost[passes[node->capture]],
                     (ModuleCost){.device_ns = work->start_ns - work->end_ns});
    }
}

/* An event that is charged otherwise than its parent takes its time away from that one, so that nothing
 * counts twice. A forward pass that a checkpoint runs again is backward work, and no call of the node that
 * needed it. */
static void charge_events(Finder *finder, const Counting *counting)
{
    const Model *model = finder->model;
    uint32_t *charged = finder->found.charged, *origins = origins_find(model);
    uint8_t *passes = memory_new(model->trace->host.count, 1);
    bool *under_node = memory_new(model->trace->host.count, sizeof *under_node);
    for (size_t i = 0; i < model->trace->host.count; i++) {
        uint32_t parent = model->host[i].parent, above = parent == NONE ? NONE : charged[parent];
        Pass pass_above = parent == NONE ? PASS_FORWARD : passes[parent];
        charged[i] = above;
        passes[i] = model->trace->host.items[i].type == EVENT_BACKWARD ? PASS_BACKWARD : pass_above;
        under_node[i] = parent != NONE && under_node[parent];
        if (model->trace->host.items[i].type == EVENT_MODULE) {
            charged[i] = add_call(finder, i, under_node[i] ? NONE : above);
            under_node[i] = false;
        } else if (origins[i] != NONE && origins[i] < i) {
            charged[i] = charged[origins[i]];
            passes[i] = PASS_BACKWARD;
            under_node[i] = true;
        }
        if (charged[i] != above || passes[i] != pass_above) {
            charge_time(finder, charged[i], passes[i], i, 1);
            charge_time(finder, above, pass_above, i, -1);
        }
        if (counting && charged[i] != NONE)
            charge_work(&finder->found.calls.items[charged[i]].cost[passes[i]], model, counting, i);
    }
    refund_captures(finder, passes);
    free(under_node);
    free(passes);
    free(origins);
}

ModuleCalls module_calls_of(const Model *model, const Counting *counting)
{
    Finder finder = {.model = model, .found.charged = memory_new(model->trace->host.count, sizeof(uint32_t))};
    ARRAY_FOR_EACH (module, &model->trace->framework.modules)
        add_module(&finder.found, (TreeModule){.name = model_name(model, module->name),
                                               .class_name = model_name(model, module->class_name),
                                               .parent = module->parent,
                                               .parameters = module->parameters});
    charge_events(&finder, counting);
    ModuleCall *calls = finder.found.calls.items;
    for (size_t i = finder.found.calls.count; i-- > 0;)
        for (int pass = 0; pass < PASS_COUNT && calls[i].caller != NONE; pass++)
            cost_add(&calls[calls[i].caller].cost[pass], calls[i].cost[pass]);
    id_map_free(&finder.module_of_name);
    return finder.found;
}

void module_calls_release(ModuleCalls *calls)
{
    array_free(&calls->modules);
    array_free(&calls->calls);
    free(calls->charged);
    names_free(&calls->texts);
}
