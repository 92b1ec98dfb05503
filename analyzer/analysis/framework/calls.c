#include "analysis/framework/calls.h"

#include "model/origins.h"

#include <stdlib.h>

typedef struct {
    const Model *model;
    ModuleCalls found;
} Finder;

static uint32_t add_call(Finder *finder, uint32_t index, uint32_t caller)
{
    ModuleCalls *found = &finder->found;
    uint32_t module =
        module_tree_add_call(&found->tree, finder->model, &finder->model->trace->host.items[index],
                             caller == NONE ? NONE : found->calls.items[caller].module);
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

static int64_t saturating_product(int64_t amount, int64_t times)
{
    int64_t product;
    return __builtin_mul_overflow(amount, times, &product) ? INT64_MAX : product;
}

static void charge_work(ModuleCost *cost, const Model *model, const Counting *counting, uint32_t index)
{
    const Work *work = counting_work(counting, index);
    int64_t runs = replays_runs(&counting->replays, model, index);
    if (work)
        cost_add(cost, (ModuleCost){.macs = saturating_product(work->macs, runs),
                                    .flops = saturating_product(work->flops, runs)});
    cost->uncounted += counting->of[index] == UNCOUNTED ? runs : 0;
}

/* A CUDA graph's kernels are charged both to the call that captured them and to the call that replays them.
 * When both are calls of one module, that would count them twice, so the capturing call gives them back. */
static void subtract_replayed_work(Finder *finder, const uint8_t *passes)
{
    const Model *model = finder->model;
    ModuleCall *calls = finder->found.calls.items;
    ARRAY_FOR_EACH (link, &model->trace->captures) {
        const DeviceNode *node = &model->device[link->device_event];
        const DeviceEvent *work = &model->trace->device.items[link->device_event];
        uint32_t replaying = node->launch == NONE ? NONE : finder->found.charged[node->launch];
        if (replaying == NONE || node->capture == NONE || !model_counts(model, node))
            continue;
        uint32_t capturing = finder->found.charged[node->capture];
        while (capturing != NONE && calls[capturing].module != calls[replaying].module)
            capturing = calls[capturing].caller;
        if (capturing != NONE && capturing != replaying)
            cost_add(&calls[capturing].cost[passes[node->capture]],
                     (ModuleCost){.device_ns = work->start_ns - work->end_ns});
    }
}

/* An event's time includes its children's. So when an event is charged to another call or pass than its
 * parent, its time is subtracted from the parent's call.
 *
 * Activation checkpointing runs a module's forward pass again inside a backward node. That counts as backward
 * work of the module, and not as a call made by the module that owns the node. */
static void charge_events(Finder *finder, const Counting *counting)
{
    const Model *model = finder->model;
    uint32_t *charged = finder->found.charged, *origins = origins_find(model);
    uint8_t *passes = memory_new(model->trace->host.count, 1);
    bool *in_backward_node = memory_new(model->trace->host.count, sizeof *in_backward_node);
    for (size_t i = 0; i < model->trace->host.count; i++) {
        uint32_t parent = model->host[i].parent, above = parent == NONE ? NONE : charged[parent];
        Pass pass_above = parent == NONE ? PASS_FORWARD : passes[parent];
        charged[i] = above;
        passes[i] = model->trace->host.items[i].type == EVENT_BACKWARD ? PASS_BACKWARD : pass_above;
        in_backward_node[i] = parent != NONE && in_backward_node[parent];
        if (model->trace->host.items[i].type == EVENT_MODULE) {
            charged[i] = add_call(finder, i, in_backward_node[i] ? NONE : above);
            in_backward_node[i] = false;
        } else if (origins[i] != NONE && origins[i] < i) {
            charged[i] = charged[origins[i]];
            passes[i] = PASS_BACKWARD;
            in_backward_node[i] = true;
        }
        if (charged[i] != above || passes[i] != pass_above) {
            charge_time(finder, charged[i], passes[i], i, 1);
            charge_time(finder, above, pass_above, i, -1);
        }
        if (counting && charged[i] != NONE)
            charge_work(&finder->found.calls.items[charged[i]].cost[passes[i]], model, counting, i);
    }
    subtract_replayed_work(finder, passes);
    free(in_backward_node);
    free(passes);
    free(origins);
}

ModuleCalls *module_calls_of(const Model *model, const Counting *counting)
{
    Finder finder = {.model = model, .found.charged = memory_new(model->trace->host.count, sizeof(uint32_t))};
    finder.found.tree = module_tree_new(model);
    charge_events(&finder, counting);
    ModuleCall *calls = finder.found.calls.items;
    /* Callers come first, so one reverse pass adds each call's cost to all the calls above it. */
    for (size_t i = finder.found.calls.count; i-- > 0;)
        for (int pass = 0; pass < PASS_COUNT && calls[i].caller != NONE; pass++)
            cost_add(&calls[calls[i].caller].cost[pass], calls[i].cost[pass]);
    return memcpy(memory_new(1, sizeof finder.found), &finder.found, sizeof finder.found);
}

void module_calls_free(ModuleCalls *calls)
{
    if (!calls)
        return;
    module_tree_free(&calls->tree);
    array_free(&calls->calls);
    free(calls->charged);
    free(calls);
}
