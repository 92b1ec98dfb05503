/* The program keeps allocating and freeing memory through the driver. Those calls are slow, and a free also
 * waits for the GPU. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"

enum {
    CALLS,
    HOST_NS
};

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Cost *cost = &context->costs.allocation;
    facts->saving_ns = host_saving_ns(context, cost->host_ns);
    facts->numbers[CALLS] = cost->count;
    facts->numbers[HOST_NS] = cost->host_ns;
    facts->hotspot = cost_hotspot(context, cost);
    bool repeats = facts->steps > 0 ? cost_recurs(context, cost) : count_is_high(context, cost->count);
    return repeats && saving_is_significant(context, facts->saving_ns);
}

static char *evidence(const FindingFacts *facts)
{
    return memory_format(
        "The program asks the driver to allocate or free memory %s, which blocks the host for %s.%s%s",
        phrase_how_often(facts, facts->numbers[CALLS]).text,
        phrase_time_per_step(facts, facts->numbers[HOST_NS]).text, sentence_hotspot(facts, "that time").text,
        sentence_idle(facts).text);
}

const FindingDefinition allocation_finding = {
    .tables = {VIEW_api},
    .test = test,
    .evidence = evidence,
    .culprit = CULPRIT_ALLOCATION,
    .advice = "Keep memory and reuse it, instead of returning it to the driver.",
    .pytorch_advice = "Do not call torch.cuda.empty_cache() in the loop. If tensor sizes vary, set "
                      "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True.",
    .cpp_advice = "Allocate before the loop, or use cudaMallocAsync and cudaFreeAsync, which keep a pool.",
};
