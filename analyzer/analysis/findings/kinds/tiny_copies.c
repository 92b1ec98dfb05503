/* The program makes many copies that are so small that the fixed cost of each call outweighs the data. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"

enum {
    COPIES,
    BYTES,
    ON_PATH_NS,
    WITH_CODE_NS /* the same with the host code that leads up to each copy */
};

enum {
    MOST_COPIES_OF_GENERATE = 32
};

/* generate() makes some copies for each token itself, and its caller cannot join those. */
static bool are_those_of_generate(const FindingFacts *facts)
{
    return facts->engine == ENGINE_GENERATE &&
           facts->numbers[COPIES] <= MOST_COPIES_OF_GENERATE * facts->steps;
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Cost *cost = &context->costs.work[WORK_TINY_COPY];
    facts->saving_ns = work_saving_ns(context, cost);
    facts->numbers[COPIES] = cost->count;
    facts->numbers[BYTES] = cost->bytes;
    facts->numbers[ON_PATH_NS] = value_add(cost->operator_ns, cost->path_ns);
    facts->numbers[WITH_CODE_NS] = value_add(cost->host_ns, cost->path_ns);
    facts->hotspot = cost_hotspot(context, cost);
    /* The saving includes all the host code that leads up to each copy. That code may have nothing to do with
     * the copy, so the decision counts only the operators that copy. */
    Cost in_operators = {.host_ns = cost->operator_ns, .path_ns = cost->path_ns, .total_ns = cost->total_ns};
    return count_is_high(context, cost->count) && !are_those_of_generate(facts) &&
           saving_is_significant(context, work_saving_ns(context, &in_operators));
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    Phrase with_code = numbers[WITH_CODE_NS] > numbers[ON_PATH_NS]
                           ? phrase(", or %s with the host code before each",
                                    phrase_time_per_step(facts, numbers[WITH_CODE_NS]).text)
                           : (Phrase){0};
    return memory_format(
        "The program makes %s, of %s each on average. They take %s on the critical path%s.%s%s",
        phrase_count_per_step(facts, numbers[COPIES], "small copy", "small copies").text,
        phrase_bytes(finding_average(numbers[BYTES], numbers[COPIES])).text,
        phrase_time_per_step(facts, numbers[ON_PATH_NS]).text, with_code.text,
        sentence_hotspot(facts, "the host's time for them").text, sentence_blamed(facts).text);
}

const FindingDefinition tiny_copies_finding = {
    .tables = {VIEW_transfers, VIEW_copies},
    .test = test,
    .evidence = evidence,
    .culprit = CULPRIT_TINY_COPIES,
    .advice = "Copy many values at once, or keep them on the GPU.",
    .pytorch_advice =
        "Join small tensors with torch.stack() or torch.cat() before .to() or .cpu(), and create "
        "constants on the GPU once.",
    .cpp_advice =
        "Pack the values into one buffer for one cudaMemcpyAsync, or pass them as kernel arguments.",
};
