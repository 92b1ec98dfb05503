/* A product's rows are no multiple of 16 bytes long, so the library falls back to a kernel with narrow loads.
 */
#include "analysis/findings/kernel_fixes.h"
#include "analysis/findings/slow_products.h"
#include "analysis/rank_analysis.h"

#include <inttypes.h>
#include <math.h>

enum {
    SIZE = FIX_OWN_NUMBER, /* the row length at the worst place */
    MULTIPLE,
    MOST_SPEEDUP = 3,
    BEST_MULTIPLE = 64, /* also fills the kernels' tiles, and costs a large size little */
    LEAST_LARGE_SIZE = 1024
};

/* Without shapes, only the kernel's name can show the problem. With them, the sizes must, because cuBLAS
 * sometimes picks such a kernel for a small product that is aligned. A trace may lack the strides that show
 * padding, so a kernel that needs alignment overrules the sizes. */
static bool is_misaligned(const Model *model, uint32_t kernel, const OperatorRun *run,
                          const OperatorCost *cost)
{
    bool is_named = model_kernel_is(model, kernel, KERNEL_MISALIGNED);
    if (!cost || !cost->traffic.has_row_lengths)
        return is_named;
    if (!is_named && run->traits & KERNEL_NEEDS_ALIGNMENT)
        return false;
    bool uses_tensor_cores =
        element_type_is_16_bit_float(cost->traffic.type) || run->traits & KERNEL_TENSOR_CORES;
    return cost->traffic.misaligned_length > 0 &&
           (is_named || (uses_tensor_cores && device_has_tensor_cores(model_device_of(model, kernel))));
}

static double saved_share(const Model *model, const OperatorRuns *runs, const OperatorRun *run)
{
    Floor floor = run ? floor_of_run(model, runs, run) : (Floor){NAN, NAN};
    return floor_is_negligible(floor) ? 0
                                      : share_saved_by_better_kernel(run, floor_time_ns(floor), MOST_SPEEDUP);
}

static void name_size(const OperatorRuns *runs, uint32_t kernel, FindingFacts *facts)
{
    const OperatorRun *run = kernel == NONE ? NULL : operator_run_of(runs, kernel);
    const Traffic *traffic = run ? &operator_run_cost(runs, run)->traffic : NULL;
    if (!traffic || traffic->misaligned_length <= 0)
        return;
    facts->numbers[SIZE] = traffic->misaligned_length;
    facts->numbers[MULTIPLE] = ALIGNED_ROW_BYTES / element_type_bytes[traffic->type];
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Model *model = context->model;
    const OperatorRuns *runs = rank_operator_runs(context->analysis);
    if (!runs->of_event && !(model->kernel_traits & KERNEL_MISALIGNED))
        return false;
    KernelFix fix = {.context = context};
    for (size_t i = 0; i < context->graph->timed_count; i++) {
        const OperatorRun *run = operator_run_of(runs, i);
        if (model->device[i].category == CATEGORY_GEMM &&
            is_misaligned(model, i, run, run ? operator_run_cost(runs, run) : NULL) &&
            kernel_is_unclaimed(context, i))
            kernel_fix_add_one(&fix, i, saved_share(model, runs, run));
    }
    name_size(runs, kernel_fix_example(&fix), facts);
    return kernel_fix_conclude(&fix, facts);
}

static char *evidence(const FindingFacts *facts)
{
    int64_t size = facts->numbers[SIZE], multiple = facts->numbers[MULTIPLE];
    Phrase problem =
        phrase("Products whose rows are no multiple of 16 bytes long run in a slow fallback kernel, for %s.",
               phrase_fix_cost(facts).text);
    if (size <= 0 || size > INT32_MAX || multiple <= 0 || multiple > BEST_MULTIPLE)
        return kernel_fix_evidence(facts, problem, "Padding them");
    int64_t step = size >= LEAST_LARGE_SIZE ? BEST_MULTIPLE : multiple;
    return kernel_fix_evidence(
        facts, problem,
        phrase("Padding such sizes, as %" PRId64 " to %" PRId64 ",", size, (size + step - 1) / step * step)
            .text);
}

const FindingDefinition misaligned_finding = {
    .tables = {VIEW_roofline, VIEW_kernels},
    .fixed_numbers = FIX_FIXED_NUMBERS,
    .test_kernels = test,
    .evidence = evidence,
    .advice = "Make the matrices' sizes multiples of 8, or better of 64: pad the vocabulary, the features or "
              "the sequence.",
    .cpp_advice = "With cuBLAS, it is enough to pad the leading dimensions.",
};
