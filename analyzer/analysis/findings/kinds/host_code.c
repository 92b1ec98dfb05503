/* The GPU waits while the host runs code that launches nothing. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"

enum {
    HOST_NS
};

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Cost *cost = &context->costs.host_code;
    facts->saving_ns = host_saving_ns(context, cost->host_ns);
    facts->numbers[HOST_NS] = cost->host_ns;
    facts->hotspot = cost_hotspot(context, cost);
    return context->graph->timed_count > 0 && !launch_overhead(context).includes_host_code &&
           cost_recurs(context, cost) && saving_is_significant(context, facts->saving_ns);
}

static char *evidence(const FindingFacts *facts)
{
    return memory_format("The host spends %s on the critical path without launching GPU work.%s%s",
                         phrase_time_per_step(facts, facts->numbers[HOST_NS]).text,
                         sentence_hotspot(facts, "that time").text, sentence_idle(facts).text);
}

const FindingDefinition host_code_finding = {
    .test = test,
    .evidence = evidence,
    .culprit = CULPRIT_HOST_CODE,
    .advice = "Make that code faster, or launch GPU work before it so that both run at the same time.",
    .pytorch_advice =
        "If it prepares input data, a DataLoader's workers can do that. To see which part is slow, mark "
        "parts with torch.profiler.record_function().",
    .cpp_advice =
        "It can also move to another thread. To see which part is slow, mark parts with NVTX ranges.",
};
