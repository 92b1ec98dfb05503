/* Long kernels have so few blocks that most of the GPU's multiprocessors have nothing to run. */
#include "analysis/device/floors.h"
#include "analysis/findings/kernel_fixes.h"
#include "analysis/rank_analysis.h"

#include <math.h>
#include <stdlib.h>

enum {
    BLOCKS = FIX_OWN_NUMBER, /* at the worst place */
    MULTIPROCESSORS,
    IS_ATTENTION,
    SMALL_DIVISOR = 4,          /* a quarter of the multiprocessors cannot even keep the memory busy */
    SHORTEST_KERNEL_NS = 10000, /* more blocks make no kernel shorter than about this */
    MOST_SLOWDOWN = 100, /* against its floor on the multiprocessors that it has; beyond this, the grid is not
                            the cause */
    MOST_NEIGHBOURS = 64
};

/* Returns the share of the multiprocessors that the kernel uses, or 1 if that is not small or not known. */
static double used_share(const Model *model, uint32_t kernel)
{
    const LaunchShape *shape =
        &model->trace->launch_shapes.items[model->trace->device.items[kernel].launch_shape];
    double blocks = (double)shape->grid[0] * shape->grid[1] * shape->grid[2];
    double multiprocessors = (double)model_device_of(model, kernel)->multiprocessors;
    return shape->grid[0] > 0 && blocks > 0 && blocks <= multiprocessors / SMALL_DIVISOR
               ? blocks / multiprocessors
               : 1;
}

/* A library chooses the grid of a product for speed. PyTorch and compilers choose that of other work from
 * the tensor's size. */
static bool has_chosen_grid(const Model *model, uint32_t kernel)
{
    if (model_kernel_is(model, kernel, KERNEL_COMPILED))
        return true;
    WorkCategory category = model->device[kernel].category;
    bool is_pytorchs = kernel_is_pytorchs(model, kernel);
    if (category == CATEGORY_GEMM || category == CATEGORY_CONVOLUTION)
        return is_pytorchs || model_kernel_is(model, kernel, KERNEL_TENSOR_CORES);
    return is_pytorchs &&
           (category == CATEGORY_ELEMENTWISE || category == CATEGORY_COPY || category == CATEGORY_OPTIMIZER);
}

/* For how long no other kernel runs beside this one. `reach_ns` is the latest end of the GPU's earlier
 * kernels. */
static int64_t time_alone_ns(const Graph *graph, uint32_t kernel, int64_t reach_ns)
{
    const DeviceEvent *events = graph->model->trace->device.items, *own = &events[kernel];
    int64_t from_ns = value_min(value_max(own->start_ns, reach_ns), own->end_ns),
            alone_ns = own->end_ns - from_ns;
    for (size_t i = kernel + 1; i < graph->timed_count && events[i].start_ns < own->end_ns; i++) {
        if (i - kernel > MOST_NEIGHBOURS * graph->model->trace->streams.count)
            return 0;
        if (events[i].type == EVENT_KERNEL &&
            graph->first_streams[events[i].stream] == graph->first_streams[own->stream])
            alone_ns -= range_cover(&from_ns, events[i].start_ns, value_min(events[i].end_ns, own->end_ns));
    }
    return alone_ns;
}

/* A kernel that shares the GPU for half of its time is meant to. */
static double saved_share(const FindingContext *context, uint32_t kernel, int64_t reach_ns)
{
    const Model *model = context->model;
    double time_ns = (double)model_device_ns(model, kernel),
           alone_ns = (double)time_alone_ns(context->graph, kernel, reach_ns);
    const OperatorRuns *runs = rank_operator_runs(context->analysis);
    const OperatorRun *run = operator_run_of(runs, kernel);
    double floor_share = run ? floor_time_ns(floor_of_run(model, runs, run)) / (double)run->device_ns : 0;
    double kept = fmax(fmax(used_share(model, kernel), SHORTEST_KERNEL_NS / time_ns), floor_share);
    bool has_other_cause = run && floor_share * MOST_SLOWDOWN < used_share(model, kernel);
    return 2 * alone_ns > time_ns && !has_other_cause ? (1 - kept) * alone_ns / time_ns : 0;
}

static void describe_launch(const Model *model, uint32_t kernel, FindingFacts *facts)
{
    const LaunchShape *shape =
        &model->trace->launch_shapes.items[model->trace->device.items[kernel].launch_shape];
    facts->numbers[BLOCKS] = (int64_t)shape->grid[0] * shape->grid[1] * shape->grid[2];
    facts->numbers[MULTIPROCESSORS] = model_device_of(model, kernel)->multiprocessors;
    facts->numbers[IS_ATTENTION] = model->device[kernel].category == CATEGORY_ATTENTION;
}

static bool has_small_grids(const Model *model)
{
    int64_t multiprocessors = 0;
    for (size_t i = 0; i < model->trace->streams.count; i++)
        multiprocessors = value_max(multiprocessors, model->stream_devices[i].multiprocessors);
    ARRAY_FOR_EACH (shape, &model->trace->launch_shapes)
        if (shape->grid[0] > 0 && (double)shape->grid[0] * shape->grid[1] * shape->grid[2] * SMALL_DIVISOR <=
                                      (double)multiprocessors)
            return true;
    return false;
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Model *model = context->model;
    if (!has_small_grids(model))
        return false;
    KernelFix fix = {.context = context};
    int64_t *reach_ns = memory_new(model->trace->streams.count, sizeof *reach_ns); /* of each GPU */
    for (size_t i = 0; i < model->trace->streams.count; i++)
        reach_ns[i] = UNKNOWN;
    for (size_t i = 0; i < context->graph->timed_count; i++) {
        const DeviceEvent *event = &model->trace->device.items[i];
        if (event->type != EVENT_KERNEL)
            continue;
        int64_t *reach = &reach_ns[context->graph->first_streams[event->stream]];
        if (event->end_ns - event->start_ns > 2 * (int64_t)SHORTEST_KERNEL_NS &&
            event->launch_shape != NONE && used_share(model, i) < 1 &&
            !model_kernel_is(model, i, KERNEL_WAITS) && !has_chosen_grid(model, i) &&
            kernel_is_unclaimed(context, i))
            kernel_fix_add_one(&fix, i, saved_share(context, i, *reach));
        *reach = value_max(*reach, event->end_ns);
    }
    free(reach_ns);
    if (fix.kernels.count > 0)
        describe_launch(model, kernel_fix_example(&fix), facts);
    return kernel_fix_conclude(&fix, facts);
}

static char *evidence(const FindingFacts *facts)
{
    return kernel_fix_evidence(
        facts,
        phrase("Kernels with too few blocks to fill the GPU run alone for %s. The worst has %s for %s.",
               phrase_fix_cost(facts).text, phrase_counted(facts->numbers[BLOCKS], "block").text,
               phrase_counted(facts->numbers[MULTIPROCESSORS], "multiprocessor").text),
        "Using the whole GPU");
}

static const char *advice_for(const FindingFacts *facts)
{
    return facts->numbers[IS_ATTENTION] > 0
               ? "This attention kernel has a block for each sequence and head. Run more sequences at once, "
                 "or use a decoding kernel that splits the keys among blocks (split-KV)."
               : NULL;
}

const FindingDefinition small_grid_finding = {
    .tables = {VIEW_occupancy, VIEW_kernels},
    .fixed_numbers = FIX_FIXED_NUMBERS,
    .test_kernels = test,
    .advice_for = advice_for,
    .evidence = evidence,
    .advice = "Give each launch more work that can run in parallel, or run several such kernels at once in "
              "separate streams.",
    .pytorch_advice =
        "Use a larger batch, or stack the tensors of a loop so that one operator handles them all.",
    .cpp_advice =
        "Launch at least as many blocks as there are multiprocessors, each with a smaller part of the data.",
};
