/* The GPU finishes kernels faster than the host launches them. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"

enum {
    KERNELS,
    SHORT_KERNELS,
    OVERHEAD_NS
};

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Cost *short_kernels = &context->costs.work[WORK_SHORT_KERNEL];
    LaunchOverhead overhead = launch_overhead(context);
    facts->saving_ns = host_saving_ns(context, overhead.host_ns);
    facts->numbers[KERNELS] = overhead.kernels;
    facts->numbers[SHORT_KERNELS] = short_kernels->count - context->costs.short_graph_kernels;
    facts->numbers[OVERHEAD_NS] = overhead.host_ns;
    return overhead.is_high;
}

static Phrase short_kernels_clause(const int64_t numbers[])
{
    if (numbers[SHORT_KERNELS] <= 0)
        return (Phrase){0};
    return phrase(", and %s of them run for less than %d us",
                  phrase_percent(numbers[SHORT_KERNELS], numbers[KERNELS]).text, SHORT_KERNEL_NS / 1000);
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    return memory_format(
        "The host launches %s%s. The launches and the time between them take %s on the critical path.%s",
        phrase_count_per_step(facts, numbers[KERNELS], "kernel", "kernels").text,
        short_kernels_clause(numbers).text, phrase_time_per_step(facts, numbers[OVERHEAD_NS]).text,
        sentence_idle(facts).text);
}

const FindingDefinition launch_bound_finding = {
    .test = test,
    .evidence = evidence,
    .culprit = CULPRIT_LAUNCHES,
    .advice = "Launch fewer and larger kernels, or replay them as a CUDA graph.",
    .pytorch_advice = "Try a larger batch or torch.compile(mode=\"reduce-overhead\"). In training, also give "
                      "the optimizer fused=True.",
    .cpp_advice = "Capture the launches once with cudaStreamBeginCapture, and then call cudaGraphLaunch.",
};
