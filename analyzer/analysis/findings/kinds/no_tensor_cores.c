/* Products and convolutions run on the GPU's plain cores, although it has tensor cores. */
#include "analysis/findings/kernel_fixes.h"
#include "analysis/findings/slow_products.h"
#include "analysis/rank_analysis.h"

#include <math.h>

enum {
    HAS_TF32 = FIX_OWN_NUMBER,
    MOST_SPEEDUP = 4,
    FIRST_MAJOR_WITH_TF32 = 8
};

/* cuBLAS marks each kernel that uses tensor cores, so a product of fp32 tensors with no such mark uses none,
 * unless it is too fast for that. A compiler's kernel has no marks. */
static bool avoids_tensor_cores(const Model *model, uint32_t kernel, const OperatorRun *run,
                                const OperatorCost *cost)
{
    ElementType type = cost ? cost->traffic.type : ELEMENT_UNKNOWN;
    if (type != ELEMENT_UNKNOWN && type != ELEMENT_FP32)
        return false;
    if (model_kernel_is(model, kernel, KERNEL_PLAIN_FP32))
        return true;
    return type == ELEMENT_FP32 && cost->work.macs > 0 && model->device[kernel].category == CATEGORY_GEMM &&
           !(run->traits & KERNEL_COMPILED) && !run_uses_tf32(model_device_of(model, kernel), run, cost);
}

/* Tensor cores do not help a product that waits for memory. */
static double saved_share(const Model *model, const OperatorRuns *runs, const OperatorRun *run)
{
    Floor floor = run ? floor_of_run(model, runs, run) : (Floor){NAN, NAN};
    if (floor_is_negligible(floor) || floor.memory_ns > floor.compute_ns)
        return 0;
    return share_saved_by_better_kernel(run, run ? floor_time_ns(floor_in_16_bits(model, runs, run)) : NAN,
                                        MOST_SPEEDUP);
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Model *model = context->model;
    const unsigned products = 1U << CATEGORY_GEMM | 1U << CATEGORY_CONVOLUTION;
    const OperatorRuns *runs = rank_operator_runs(context->analysis);
    if (!(model->kernel_categories & products) ||
        !(runs->of_event || model->kernel_traits & KERNEL_PLAIN_FP32))
        return false;
    KernelFix fix = {.context = context};
    for (size_t i = 0; i < context->graph->timed_count; i++) {
        const OperatorRun *run = operator_run_of(runs, i);
        if (products >> model->device[i].category & 1 &&
            avoids_tensor_cores(model, i, run, run ? operator_run_cost(runs, run) : NULL) &&
            device_has_tensor_cores(model_device_of(model, i)) && kernel_is_unclaimed(context, i))
            kernel_fix_add_one(&fix, i, saved_share(model, runs, run));
    }
    facts->numbers[HAS_TF32] =
        fix.kernels.count > 0 &&
        model_device_of(model, kernel_fix_example(&fix))->compute_major >= FIRST_MAJOR_WITH_TF32;
    return kernel_fix_conclude(&fix, facts);
}

static char *evidence(const FindingFacts *facts)
{
    return kernel_fix_evidence(
        facts,
        phrase("Products or convolutions in fp32 leave the tensor cores unused, and take %s.",
               phrase_fix_cost(facts).text),
        "Using them");
}

static const char *advice_for(const FindingFacts *facts)
{
    if (facts->numbers[HAS_TF32] > 0)
        return NULL;
    return facts->language == LANGUAGE_PYTORCH
               ? "This GPU's tensor cores need fp16. Run the model under torch.autocast(\"cuda\", "
                 "torch.float16), train with a GradScaler, and check its accuracy."
               : "This GPU's tensor cores need fp16 inputs. Use those, and check the accuracy.";
}

const FindingDefinition no_tensor_cores_finding = {
    .tables = {VIEW_roofline, VIEW_kernels},
    .fixed_numbers = FIX_FIXED_NUMBERS,
    .test_kernels = test,
    .evidence = evidence,
    .advice_for = advice_for,
    .advice = "Use a 16-bit type or allow TF32, and check the accuracy.",
    .pytorch_advice = "Run the model under torch.autocast(\"cuda\", torch.bfloat16), or call "
                      "torch.set_float32_matmul_precision(\"high\").",
    .cpp_advice = "With cuBLAS, call cublasSetMathMode(handle, CUBLAS_TF32_TENSOR_OP_MATH).",
};
