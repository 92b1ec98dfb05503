/* The optimizer makes a pass over the parameters for each operator of its update, where one pass would do. */
#include "analysis/findings/kernel_fixes.h"

enum {
    LEAST_KINDS_OF_ADAM = 4
};

typedef ARRAY(uint32_t) UpdateKernels;

/* A trace without phases still shows the kernels that work on lists of tensors. */
static bool is_of_update(const Model *model, uint32_t kernel, bool has_phase)
{
    const DeviceNode *node = &model->device[kernel];
    if (has_phase ? node->phase != EVENT_OPTIMIZATION : node->category != CATEGORY_OPTIMIZER)
        return false;
    return node->category == CATEGORY_OPTIMIZER ||
           (node->category == CATEGORY_ELEMENTWISE && !model_kernel_is(model, kernel, KERNEL_FILLS));
}

/* Adam's seven operators move each parameter's size 18 times, and its fused kernel 7 times. SGD with momentum
 * has two kinds of kernels, and moves it 8 times against 5. With one kind there is nothing to fuse. Without
 * phases, two or three kinds may as well clip the gradients or keep a moving average. */
static double saved_share(const Model *model, const UpdateKernels *kernels)
{
    IdMap kinds = {0};
    ARRAY_FOR_EACH (kernel, kernels) {
        uint32_t owner = model_device_operator(model, &model->device[*kernel]);
        id_map_at(&kinds,
                  model_is_aten(model, owner) ? model->trace->host.items[owner].name
                                              : model->trace->device.items[*kernel].name,
                  0);
    }
    size_t count = kinds.count;
    id_map_free(&kinds);
    if (count >= LEAST_KINDS_OF_ADAM)
        return 1 - 7.0 / 18;
    return count > 1 && model_has(model, EVENT_OPTIMIZATION) ? 1 - 5.0 / 8 : 0;
}

/* "Optimizer.step#AdamW.step", or NULL. */
static const char *optimizer_name(const Model *model, uint32_t kernel)
{
    uint32_t event = device_node_call(&model->device[kernel]);
    while (event != NONE && model->trace->host.items[event].type != EVENT_OPTIMIZATION)
        event = model->host[event].parent;
    return event == NONE ? NULL : model_name(model, model->trace->host.items[event].name);
}

/* Returns false if the optimizer is fused already. */
static bool find_update(const FindingContext *context, UpdateKernels *kernels)
{
    const Model *model = context->model;
    bool has_phase = model_has(model, EVENT_OPTIMIZATION);
    for (size_t i = 0; i < context->graph->timed_count; i++) {
        if (!is_of_update(model, i, has_phase) || !kernel_is_unclaimed(context, i))
            continue;
        if (model_kernel_is(model, i, KERNEL_FUSED_OPTIMIZER | KERNEL_COMPILED))
            return false;
        if (model_kernel_is(model, i, KERNEL_EAGER))
            *array_push(kernels) = i;
    }
    return kernels->count > 0;
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Model *model = context->model;
    UpdateKernels kernels = {0};
    KernelFix fix = {.context = context};
    if (model->kernel_traits & KERNEL_EAGER && find_update(context, &kernels)) {
        facts->name = optimizer_name(model, kernels.items[0]);
        kernel_fix_add(&fix, (FixedKernels){kernels.items, kernels.count, saved_share(model, &kernels),
                                            .become_one = true,
                                            .what = facts->name ? facts->name : "the optimizer's step"});
    }
    array_free(&kernels);
    return kernel_fix_conclude(&fix, facts);
}

static char *evidence(const FindingFacts *facts)
{
    return kernel_fix_evidence(
        facts,
        phrase("The optimizer runs %s, which pass over the parameters again and again and take %s.",
               phrase_count_per_step(facts, facts->numbers[FIX_KERNELS], "kernel", "kernels").text,
               phrase_fix_cost(facts).text),
        "One pass");
}

const FindingDefinition unfused_optimizer_finding = {
    .tables = {VIEW_kernels},
    .fixed_numbers = FIX_FIXED_NUMBERS,
    .test_kernels = test,
    .evidence = evidence,
    .advice = "Update the parameters with one fused kernel.",
    .pytorch_advice =
        "Give Adam, AdamW or SGD fused=True. For another optimizer, call torch.compile(optimizer.step).",
};
