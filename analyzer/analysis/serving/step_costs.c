#include "analysis/serving/step_costs.h"

#include "analysis/device/floors.h"
#include "analysis/device/step_flops.h"
#include "analysis/rank_analysis.h"
#include "analysis/stacks/selected_time.h"
#include "model/serving_steps.h"

#include <math.h>
#include <stdlib.h>

/* The time in the events that have a mark, and the part of that in which they do not wait for the GPU. */
typedef struct {
    RangeSet all, working;
} MarkedTime;

static MarkedTime marked_time(const Model *model, Mark mark)
{
    MarkedTime time = {0};
    RangeSet blocked = {0};
    uint32_t *latest = memory_new_indexes(model->trace->threads.count);
    const HostEvent *events = model->trace->host.items;
    MODEL_FOR_EACH (i, event, node, model, host) {
        uint32_t *open = &latest[event->thread];
        bool is_inside = *open != NONE && event->start_ns < events[*open].end_ns;
        if (!is_inside && model_name_kind(model, event->name).mark == mark) {
            range_set_add(&time.all, event->start_ns, event->end_ns);
            *open = i;
        } else if (is_inside && call_kind_may_block(model_call_kind(model, event))) {
            range_set_add(&blocked, event->start_ns, event->end_ns);
        }
    }
    time.working = range_set_difference(&time.all, &blocked);
    array_free(&blocked);
    free(latest);
    return time;
}

static int64_t working_ns(const MarkedTime *time, const Step *step)
{
    return time->all.count > 0 ? range_set_within(&time->working, step->start_ns, step->end_ns) : UNKNOWN;
}

/* Some labels cover the sampling too. */
static void add_host_times(ServingCost costs[], const Graph *graph)
{
    const Model *model = graph->model;
    MarkedTime sampling = marked_time(model, MARK_SAMPLING), scheduling = marked_time(model, MARK_SCHEDULING);
    RangeSet busy = busy_time_of(graph), busy_or_sampling = range_set_union(&busy, &sampling.all);
    for (size_t i = 0; i < model->steps.count; i++) {
        if (!model_label_of(model, i))
            continue;
        const Step *step = &model->steps.items[i];
        const HostEvent *label = &model->trace->host.items[model->serving[i].event];
        costs[i].sampling_ns = working_ns(&sampling, step);
        costs[i].scheduling_ns = working_ns(&scheduling, step);
        costs[i].idle_in_model_ns =
            range_set_outside(&busy_or_sampling, value_max(label->start_ns, step->start_ns),
                              value_min(label->end_ns, step->end_ns));
        costs[i].idle_between_ns =
            range_set_outside(&busy, step->start_ns, step->end_ns) - costs[i].idle_in_model_ns;
        if (graph->timed_count == 0)
            costs[i].idle_in_model_ns = costs[i].idle_between_ns = UNKNOWN;
    }
    RangeSet *sets[] = {&sampling.all, &sampling.working, &scheduling.all, &scheduling.working,
                        &busy,         &busy_or_sampling};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        array_free(sets[i]);
}

/* The least time in which the memory could move a step's bytes, and the time of the kernels that move them.
 */
typedef struct {
    double floor_ns;
    int64_t kernel_ns;
} MemoryFloor;

static MemoryFloor *memory_floors(const Model *model, const OperatorRuns *runs)
{
    MemoryFloor *floors = memory_zeroed(model->steps.count, sizeof *floors);
    ARRAY_FOR_EACH (run, &runs->list) {
        uint32_t step = model->device[run->longest].step;
        double floor_ns = floor_of_run(model, runs, run).memory_ns;
        if (step == NONE || isnan(floor_ns))
            continue;
        floors[step].floor_ns += floor_ns;
        floors[step].kernel_ns = value_add(floors[step].kernel_ns, run->device_ns);
    }
    return floors;
}

/* The bytes say little unless they are known for half of the kernels' time. */
static void add_peaks(ServingCost costs[], RankAnalysis *analysis)
{
    const Model *model = analysis->model;
    const StepFlops *flops = rank_step_flops(analysis);
    MemoryFloor *floors = memory_floors(model, rank_operator_runs(analysis));
    for (size_t i = 0; i < model->steps.count; i++) {
        bool has_bytes = floors[i].kernel_ns > flops[i].kernel_ns / 2 && flops[i].time_ns > 0;
        costs[i].of_peak = model->serving[i].label.kind != STEP_DECODE ? step_flops_mfu(&flops[i])
                           : has_bytes ? floors[i].floor_ns / (double)flops[i].time_ns
                                       : NAN;
    }
    free(floors);
}

ServingCost *serving_costs_find(RankAnalysis *analysis)
{
    const Model *model = analysis->model;
    if (!model->serving)
        return NULL;
    ServingCost *costs = memory_zeroed(model->steps.count, sizeof *costs);
    add_host_times(costs, rank_graph(analysis));
    add_peaks(costs, analysis);
    MODEL_FOR_EACH (i, event, node, model, host)
        if (node->step != NONE && model_call_kind(model, event) == CALL_GRAPH_LAUNCH)
            costs[node->step].replays_graph = true;
    return costs;
}
