/* A short run spends much of its time in first calls, which initialize a library or load a kernel. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"

enum {
    CALLS,
    HOST_NS
};

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Cost *cost = &context->costs.warm_up;
    facts->saving_ns = host_saving_ns(context, cost->host_ns);
    facts->numbers[CALLS] = cost->count;
    facts->numbers[HOST_NS] = cost->host_ns;
    facts->hotspot = cost_hotspot(context, cost);
    return saving_is_significant(context, facts->saving_ns);
}

static char *evidence(const FindingFacts *facts)
{
    return memory_format(
        "The host spends %s in %s, probably to initialize a library or to load a kernel.%s%s",
        phrase_time(facts->numbers[HOST_NS]).text,
        phrase_counted(facts->numbers[CALLS], "slow runtime call").text,
        sentence_hotspot(facts, "that time").text, sentence_blamed(facts).text);
}

const FindingDefinition warm_up_finding = {
    .tables = {VIEW_steps},
    .test = test,
    .evidence = evidence,
    .culprit = CULPRIT_SLOW_CALLS,
    .advice =
        "Run a few steps before you record, or skip the first steps with --steps. If the trace has no steps, "
        "define them with --step-at.",
};
