#include "analysis/findings/step_gain.h"

#include "analysis/device/kernel_places.h"
#include "analysis/graph/replay.h"

#include <math.h>
#include <stdlib.h>

enum {
    DEEP_QUEUE = 256, /* CUDA's queue holds about a thousand launches */
    UNBLOCKED_LAUNCH_NS = 10000
};

static float *new_factors(size_t count)
{
    float *factors = memory_new(count, sizeof *factors);
    for (size_t i = 0; i < count; i++)
        factors[i] = 1;
    return factors;
}

/* When the host is far ahead, the queue is full and each launch waits for room. That is the GPU's slowness
 * and not the host's, so such a launch is replayed at its usual cost. Returns the factors of the host's
 * events, or NULL if there is no such launch. */
static float *unblock_launches(const Graph *graph)
{
    const Model *model = graph->model;
    float *factors = NULL;
    for (size_t i = DEEP_QUEUE; i < graph->timed_count; i++) {
        uint32_t launch = model->device[i].launch;
        if (launch == NONE || launch == model->device[i - 1].launch)
            continue;
        const HostEvent *call = &model->trace->host.items[launch];
        int64_t call_ns = call->end_ns - call->start_ns;
        if (call_ns <= UNBLOCKED_LAUNCH_NS ||
            model->trace->device.items[i - DEEP_QUEUE].start_ns <= call->end_ns)
            continue;
        factors = factors ? factors : new_factors(model->trace->host.count);
        factors[launch] = (float)UNBLOCKED_LAUNCH_NS / (float)call_ns;
    }
    return factors;
}

/* A graph's operators do not run when it is replayed, so they save the host nothing. */
static bool shorten_operators(const Model *model, const ShorterKernel kernels[], size_t count,
                              float factors[])
{
    bool has_any = false;
    for (const ShorterKernel *shorter = kernels; shorter < kernels + count; shorter++) {
        const DeviceNode *node = &model->device[shorter->kernel];
        if (shorter->host_factor == 1 || node->launch == NONE || model_is_replayed(model, node))
            continue;
        uint32_t written = kernel_written_operator(model, shorter->kernel);
        float *factor = &factors[model_is_aten(model, written) ? written : node->launch];
        *factor = fminf(*factor, shorter->host_factor);
        has_any = true;
    }
    for (size_t i = 0; has_any && i < model->trace->host.count; i++)
        if (model->host[i].parent != NONE && factors[i] > factors[model->host[i].parent])
            factors[i] = factors[model->host[i].parent];
    return has_any;
}

/* A step's gain can show in a later one, as when the host waits only at the end, so all steps are added. */
static int64_t gain_over_all_steps(const Model *model, const ReplayedStep steps[])
{
    if (model->steps.count == 0)
        return range_set_outside(&model->trace->pauses, model->start_ns, model->end_ns) - steps[0].wall_ns;
    int64_t gain_ns = 0;
    for (size_t i = 0; i < model->steps.count; i++)
        gain_ns = value_add(gain_ns, model->steps.items[i].wall_ns - steps[i].wall_ns);
    return gain_ns;
}

static int64_t replayed_gain_ns(const Graph *graph, const Factors *factors)
{
    ReplayedStep *steps = replay_steps(graph, factors, NULL);
    int64_t gain_ns = gain_over_all_steps(graph->model, steps);
    free(steps);
    return gain_ns;
}

/* A GPU that is seldom idle may still have a host that only just keeps up. Fused operators cost that host
 * less too, which lets the gain through. Where the GPU idles for longer than the fix saves, the launches are
 * the subject of launch_bound, and do not count here. */
int64_t step_gain_ns(const Graph *graph, const ShorterKernel kernels[], size_t count, int64_t saving_ns,
                     int64_t idle_ns)
{
    const Model *model = graph->model;
    int64_t beyond_idle_ns = value_max(saving_ns - idle_ns, 0);
    /* A trace of the GPU alone does not show what it waits for. */
    if (!graph->has_launches)
        return beyond_idle_ns;
    float *device_factors = new_factors(model->trace->device.count), *host_factors = unblock_launches(graph);
    for (size_t i = 0; i < count; i++)
        device_factors[kernels[i].kernel] = kernels[i].device_factor;
    Factors factors = {.model = model, .of_host_event = host_factors, .of_device_event = device_factors};
    int64_t gain_ns = replayed_gain_ns(graph, &factors);
    if (gain_ns < beyond_idle_ns) {
        factors.of_host_event = host_factors =
            host_factors ? host_factors : new_factors(model->trace->host.count);
        if (shorten_operators(model, kernels, count, host_factors))
            gain_ns = value_min(replayed_gain_ns(graph, &factors), beyond_idle_ns);
    }
    free(device_factors);
    free(host_factors);
    return value_min(value_max(gain_ns, 0), saving_ns);
}
