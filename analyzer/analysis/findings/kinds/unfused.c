/* Chains of memory-bound kernels pass their results through memory; see device/chains.h. */
#include "analysis/device/chains.h"
#include "analysis/findings/kernel_fixes.h"
#include "analysis/rank_analysis.h"

static bool is_unclaimed(const FindingContext *context, const uint32_t kernels[], size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!kernel_is_unclaimed(context, kernels[i]))
            return false;
    return true;
}

/* What an optimizer's chains need is the subject of unfused_optimizer. */
static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Chains *chains = rank_chains(context->analysis);
    KernelFix fix = {.context = context};
    ARRAY_FOR_EACH (chain, &chains->list) {
        const uint32_t *kernels = &chains->kernels.items[chain->first_kernel];
        const ChainKind *kind = &chains->kinds.items[chain->kind];
        if (chain_repeats(chains, chain) && context->model->device[*kernels].phase != EVENT_OPTIMIZATION &&
            is_unclaimed(context, kernels, chain->kernel_count))
            kernel_fix_add(
                &fix, (FixedKernels){
                          kernels, chain->kernel_count, (double)chain->saving_ns / (double)chain->device_ns,
                          .become_one = true, .example = &chain->example,
                          .module = kind->module == NO_NAME ? NULL : names_text(&chains->texts, kind->module),
                          .what = names_text(&chains->texts, kind->operators)});
    }
    return kernel_fix_conclude(&fix, facts);
}

static char *evidence(const FindingFacts *facts)
{
    return kernel_fix_evidence(
        facts,
        phrase("Chains of memory-bound kernels pass their results through memory, and take %s.",
               phrase_fix_cost(facts).text),
        "One kernel for each chain");
}

const FindingDefinition unfused_finding = {
    .tables = {VIEW_fusions, VIEW_kernels},
    .fixed_numbers = FIX_FIXED_NUMBERS,
    .test_kernels = test,
    .evidence = evidence,
    .advice = "Fuse each chain into one kernel; --view fusions lists them all.",
    .pytorch_advice = "torch.compile() does that, for the model or for just these parts.",
};
