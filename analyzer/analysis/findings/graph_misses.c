#include "analysis/findings/graph_misses.h"

#include "analysis/rank_analysis.h"
#include "analysis/serving/step_costs.h"
#include "model/serving_steps.h"
#include "table/samples.h"

#include <stdlib.h>

static bool is_engines_decode(const FindingContext *context, uint32_t step)
{
    const ServingLabel *label = model_label_of(context->model, step);
    return label && label->kind == STEP_DECODE && label->engine != ENGINE_GENERATE &&
           context->window.steps[step].analyzed;
}

static bool have_most_launches(const FindingContext *context, const ServingCost costs[])
{
    const Model *model = context->model;
    int64_t balance = 0;
    MODEL_FOR_EACH (i, event, node, model, device)
        if (window_contains(&context->window, node->step, 0) && !model_is_replayed(model, node))
            balance += is_engines_decode(context, node->step) && !costs[node->step].replays_graph ? 1 : -1;
    return balance > 0;
}

GraphMisses graph_misses_of(const FindingContext *context)
{
    const Model *model = context->model;
    GraphMisses misses = {.least_requests = INT64_MAX, .most_replayed_requests = UNKNOWN};
    if (!model->serving || !context->graph->has_launches)
        return misses;
    const ServingCost *costs = rank_serving_costs(context->analysis);
    Samples *latencies[2] = {0}, *idle_times[2] = {0}; /* by whether the step replays a graph */
    for (size_t i = 0; i < model->steps.count; i++) {
        if (!is_engines_decode(context, i))
            continue;
        const ServingLabel *label = model_label_of(model, i);
        samples_add_one(&latencies[costs[i].replays_graph], context->window.steps[i].pace.latency_ns);
        samples_add_one(&idle_times[costs[i].replays_graph],
                        costs[i].idle_in_model_ns + value_max(costs[i].idle_between_ns, 0));
        if (costs[i].replays_graph) {
            misses.replayed++;
            misses.most_replayed_requests = value_max(misses.most_replayed_requests, label->requests);
        } else {
            misses.missed++;
            misses.least_requests = value_min(misses.least_requests, label->requests);
            misses.most_requests = value_max(misses.most_requests, label->requests);
        }
    }
    misses.missed_ns = samples_median(latencies[false]);
    misses.replayed_ns = samples_median(latencies[true]);
    int64_t extra_ns =
        value_max(samples_median(idle_times[false]), 0) - value_max(samples_median(idle_times[true]), 0);
    /* Idle time that few launches cause is some other finding's. */
    int64_t most_ns = launch_overhead(context).host_ns;
    if (misses.missed > 0 && extra_ns > 0)
        misses.saving_ns = extra_ns > most_ns / misses.missed ? most_ns : extra_ns * misses.missed;
    misses.have_most_launches = misses.saving_ns > 0 && have_most_launches(context, costs);
    for (int i = 0; i < 2; i++) {
        free(latencies[i]);
        free(idle_times[i]);
    }
    return misses;
}
