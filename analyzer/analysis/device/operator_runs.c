#include "analysis/device/operator_runs.h"

#include "analysis/framework/counting.h"
#include "model/operators.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_LEVELS_ABOVE = 6,
    UNKNOWN_COST = 0 /* the first of OperatorRuns.costs */
};

typedef struct {
    const Model *model;
    OperatorRuns *runs;
    FormulaChoice *formulas;
    IdMap costs;
    uint32_t *last_run; /* for each host event, its latest run or NONE */
} RunFinder;

static bool read_operands(const Model *model, uint32_t host_event, uint32_t device_event, Operands *operands)
{
    const HostEvent *event = &model->trace->host.items[host_event];
    if (!model_operands(model, event, operands))
        return false;
    KernelKind kernel = model_name_kind(model, model->trace->device.items[device_event].name).kernel;
    model_add_layouts(model, event, kernel.element_type, operands);
    return true;
}

bool operator_run_operands(const Model *model, const OperatorRun *run, Operands *operands)
{
    return read_operands(model, run->event, run->longest, operands);
}

static OperatorCost unknown_cost(void)
{
    return (OperatorCost){.work.flops = UNKNOWN, .traffic.bytes = NAN};
}

static OperatorCost measure_cost(const RunFinder *finder, uint32_t host_event, uint32_t device_event,
                                 const ServingBatch *batch)
{
    const HostEvent *event = &finder->model->trace->host.items[host_event];
    FormulaChoice formula = finder->formulas[event->name];
    OperatorCost cost = unknown_cost();
    Operands operands;
    if (!read_operands(finder->model, host_event, device_event, &operands))
        return cost;
    operands.batch = *batch;
    Work work;
    bool has_work = counting_apply(finder->model, event, formula, batch, &work);
    return (OperatorCost){has_work ? work : cost.work,
                          traffic_of(formula, &operands, has_work ? &work : NULL)};
}

static uint32_t cost_of(RunFinder *finder, uint32_t host_event, uint32_t device_event)
{
    const Model *model = finder->model;
    const HostEvent *event = &model->trace->host.items[host_event];
    ServingBatch batch;
    const DeviceNode *node = &model->device[device_event];
    uint64_t label = counting_batch_of(model, node->capture == NONE ? host_event : node->launch,
                                       finder->formulas[event->name], &batch);
    uint64_t type = model_name_kind(model, model->trace->device.items[device_event].name).kernel.element_type;
    uint32_t *index = id_map_at(&finder->costs, type << 32 | event->name, label << 32 | event->detail);
    if (*index == NONE) {
        *index = finder->runs->costs.count;
        *array_push(&finder->runs->costs) = measure_cost(finder, host_event, device_event, &batch);
    }
    return *index;
}

static WorkCategory category_of_operator(const Model *model, uint32_t host_event)
{
    return model_name_kind(model, model->trace->host.items[host_event].name).operator_work;
}

static OperatorRun choose_operator(RunFinder *finder, uint32_t launching, uint32_t device_event)
{
    const Model *model = finder->model;
    WorkCategory own = category_of_operator(model, launching);
    WorkCategory wanted = own == CATEGORY_OTHER ? model->device[device_event].category : own;
    uint32_t event = launching;
    for (int level = 0; event != NONE && level <= MOST_LEVELS_ABOVE; level++) {
        bool suits = level == 0 || (wanted != CATEGORY_OTHER && category_of_operator(model, event) == wanted);
        uint32_t cost = suits ? cost_of(finder, event, device_event) : UNKNOWN_COST;
        if (!isnan(finder->runs->costs.items[cost].traffic.bytes))
            return (OperatorRun){.event = event, .cost = cost};
        event = model_operator_above(model, event);
    }
    return (OperatorRun){.event = launching, .cost = cost_of(finder, launching, device_event)};
}

/* The nodes of a graph belong to the same run only if the same launch replays them. */
static bool continues(const Model *model, const OperatorRun *run, const DeviceNode *node)
{
    return node->capture == NONE || model->device[run->longest].launch == node->launch;
}

static void add_to_run(RunFinder *finder, uint32_t launching, uint32_t index)
{
    const Model *model = finder->model;
    OperatorRuns *runs = finder->runs;
    OperatorRun chosen = choose_operator(finder, launching, index);
    uint32_t *last = &finder->last_run[chosen.event];
    if (*last == NONE || !continues(model, &runs->list.items[*last], &model->device[index])) {
        *last = runs->list.count;
        chosen.longest = index;
        *array_push(&runs->list) = chosen;
    }
    OperatorRun *run = &runs->list.items[*last];
    run->device_ns = value_add(run->device_ns, model_device_ns(model, index));
    run->traits |= model_name_kind(model, model->trace->device.items[index].name).kernel.traits;
    if (model_device_ns(model, index) > model_device_ns(model, run->longest))
        run->longest = index;
    runs->of_event[index] = *last;
}

/* PyTorch copies a contiguous tensor with cudaMemcpyAsync, and any other with a kernel. */
static bool does_work_of(const Model *model, const DeviceEvent *event, uint32_t launching)
{
    return event->type == EVENT_KERNEL || (event->type == EVENT_MEMCPY && event->direction == DIRECTION_D2D &&
                                           category_of_operator(model, launching) == CATEGORY_COPY);
}

static bool has_shapes(const Model *model, uint32_t host_event)
{
    uint32_t detail = model->trace->host.items[host_event].detail;
    return detail != NONE && model->trace->details.items[detail].shape != NO_NAME;
}

/* An operator that leaves its products to another one has only helper kernels, which its cost does not
 * describe. */
static void forget_costs_above(RunFinder *finder, const OperatorRun *run)
{
    uint32_t event = model_operator_above(finder->model, run->event);
    for (int level = 0; event != NONE && level < MOST_LEVELS_ABOVE; level++) {
        if (finder->last_run[event] != NONE)
            finder->runs->list.items[finder->last_run[event]].cost = UNKNOWN_COST;
        event = model_operator_above(finder->model, event);
    }
}

static void complete_run(RunFinder *finder, OperatorRun *run)
{
    const Model *model = finder->model;
    WorkCategory stated = category_of_operator(model, run->event);
    bool multiplies = operator_run_cost(finder->runs, run)->work.macs > 0;
    bool is_kernel = model->trace->device.items[run->longest].type == EVENT_KERNEL;
    run->category = !is_kernel || (multiplies && work_multiplies_matrices(stated))
                        ? stated
                        : model->device[run->longest].category;
    if (multiplies)
        forget_costs_above(finder, run);
}

OperatorRuns *operator_runs_find(const Model *model)
{
    const Trace *trace = model->trace;
    OperatorRuns *runs = memory_zeroed(1, sizeof *runs);
    if (trace->device.count == 0 || !counting_is_possible(model))
        return runs;
    *array_push(&runs->costs) = unknown_cost();
    runs->of_event = memory_new_indexes(trace->device.count);
    RunFinder finder = {model, runs, model_operator_formulas(model),
                        .last_run = memory_new_indexes(trace->host.count)};
    MODEL_FOR_EACH (i, event, node, model, device) {
        uint32_t launching = model_device_operator(model, node);
        if (launching != NONE && !(event->flags & DEVICE_UNTIMED) && !node->communicates &&
            model_counts(model, node) && does_work_of(model, event, launching) &&
            has_shapes(model, launching))
            add_to_run(&finder, launching, i);
    }
    ARRAY_FOR_EACH (run, &runs->list)
        complete_run(&finder, run);
    free(finder.formulas);
    free(finder.last_run);
    id_map_free(&finder.costs);
    return runs;
}

void operator_runs_free(OperatorRuns *runs)
{
    if (!runs)
        return;
    array_free(&runs->costs);
    array_free(&runs->list);
    free(runs->of_event);
    free(runs);
}
