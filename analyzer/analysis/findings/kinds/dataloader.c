/* The step waits for the data loader. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"

enum {
    LOADING_NS,
    ON_PATH_NS
};

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Cost *cost = &context->costs.loading;
    facts->saving_ns = host_saving_ns(context, cost->host_ns);
    facts->numbers[LOADING_NS] = cost->total_ns;
    facts->numbers[ON_PATH_NS] = cost->host_ns;
    facts->hotspot = cost_hotspot(context, cost);
    return saving_is_significant(context, facts->saving_ns);
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    Phrase on_path = numbers[ON_PATH_NS] < numbers[LOADING_NS]
                         ? phrase_percent(numbers[ON_PATH_NS], numbers[LOADING_NS])
                         : phrase("all");
    /* Without a source line, the hotspot would only repeat that this is the data loader. */
    Phrase hotspot = facts->hotspot.source ? sentence_hotspot(facts, "that time") : (Phrase){0};
    return memory_format("Loading data takes %s, and %s of that is on the critical path.%s%s",
                         phrase_time_per_step(facts, numbers[LOADING_NS]).text, on_path.text, hotspot.text,
                         sentence_idle(facts).text);
}

const FindingDefinition dataloader_finding = {
    .test = test,
    .evidence = evidence,
    .culprit = CULPRIT_DATALOADER,
    .advice = "Load the next batch while the current step runs, or decode the data before the run.",
    .pytorch_advice = "Give the DataLoader a higher num_workers, and set persistent_workers=True.",
    .cpp_advice = "Let another thread fill a second buffer, and swap the buffers in each step.",
};
