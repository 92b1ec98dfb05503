/* The program makes many collectives that are so small that their latency outweighs the data. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"
#include "analysis/ranks/arrivals.h"

enum {
    COLLECTIVES,
    DEVICE_NS,
    HOST_NS
};

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Cost *cost = &context->costs.work[WORK_TINY_COLLECTIVE];
    facts->saving_ns = work_saving_ns(context, cost);
    facts->numbers[COLLECTIVES] = cost->count;
    facts->numbers[DEVICE_NS] = cost->total_ns;
    facts->numbers[HOST_NS] = cost->host_ns;
    facts->type = operation_names[model_name_kind(context->model, context->costs.collective).operation];
    facts->hotspot = cost_hotspot(context, cost);
    return count_is_high(context, cost->count) && saving_is_significant(context, facts->saving_ns);
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    const char *noun = operation_noun(operation_from_stored(facts->type));
    Phrase one = phrase("small %s", noun), many = phrase("small %ss", noun);
    Phrase host =
        numbers[HOST_NS] > 0
            ? phrase(" Launching them, with the host code before each, takes %s on the critical path.",
                     phrase_time_per_step(facts, numbers[HOST_NS]).text)
            : (Phrase){0};
    /* Without a source line, the hotspot is usually only the name of the collective. */
    Phrase hotspot = facts->hotspot.source ? sentence_hotspot(facts, "that time") : (Phrase){0};
    return memory_format("The program makes %s, and each takes %s on the GPU on average.%s%s%s",
                         phrase_count_per_step(facts, numbers[COLLECTIVES], one.text, many.text).text,
                         phrase_time(finding_average(numbers[DEVICE_NS], numbers[COLLECTIVES])).text,
                         host.text, hotspot.text, sentence_blamed(facts).text);
}

const FindingDefinition tiny_collectives_finding = {
    .tables = {VIEW_collectives},
    .test = test,
    .evidence = evidence,
    .culprit = CULPRIT_TINY_COLLECTIVES,
    .advice = "Put more data into each collective.",
    .pytorch_advice =
        "Let DistributedDataParallel group the gradients (see its bucket_cap_mb), or join small "
        "tensors with torch.cat() first.",
    .cpp_advice = "Use one flat buffer, or put the calls between ncclGroupStart and ncclGroupEnd.",
    .serving_advice =
        "Give each step more requests. If the model fits on fewer GPUs, run several copies of it "
        "instead of dividing one.",
    .rank_wait = RANK_WAIT_MAY_EXPLAIN,
};
