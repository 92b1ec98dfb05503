/* The convolution library transposes tensors to the layout that its kernels want, and back. */
#include "analysis/findings/kernel_fixes.h"

enum {
    IS_AMD = FIX_OWN_NUMBER
};

static bool test(const FindingContext *context, FindingFacts *facts)
{
    if (!(context->model->kernel_traits & KERNEL_CHANGES_LAYOUT))
        return false;
    KernelFix fix = {.context = context};
    for (size_t i = 0; i < context->graph->timed_count; i++)
        if (model_kernel_is(context->model, i, KERNEL_CHANGES_LAYOUT) && kernel_is_unclaimed(context, i))
            kernel_fix_add_one(&fix, i, 1);
    facts->numbers[IS_AMD] =
        fix.kernels.count > 0 && device_is_amd(model_device_of(context->model, kernel_fix_example(&fix)));
    return kernel_fix_conclude(&fix, facts);
}

static char *evidence(const FindingFacts *facts)
{
    return kernel_fix_evidence(
        facts,
        phrase("Convolutions transpose their tensors between NCHW and NHWC %s, which takes %s.",
               phrase_how_often(facts, facts->numbers[FIX_KERNELS]).text, phrase_fix_cost(facts).text),
        "Staying in NHWC");
}

static const char *advice_for(const FindingFacts *facts)
{
    if (facts->numbers[IS_AMD] <= 0 || facts->language != LANGUAGE_PYTORCH)
        return NULL;
    return "Convert the model and its input with .to(memory_format=torch.channels_last), and set "
           "PYTORCH_MIOPEN_SUGGEST_NHWC=1.";
}

const FindingDefinition layout_finding = {
    .tables = {VIEW_kernels},
    .fixed_numbers = FIX_FIXED_NUMBERS,
    .test_kernels = test,
    .evidence = evidence,
    .advice_for = advice_for,
    .advice = "Keep the activations and the weights in NHWC.",
    .pytorch_advice = "Convert the model and its input with .to(memory_format=torch.channels_last), or "
                      "channels_last_3d for video.",
    .cpp_advice = "Describe them to cuDNN as CUDNN_TENSOR_NHWC.",
};
