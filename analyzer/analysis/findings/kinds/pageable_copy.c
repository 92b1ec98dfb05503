/* Large copies use host memory that is not pinned. Such a copy is slower, and it can block the host. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"

enum {
    BYTES,
    COPY_NS,
    BLOCKED_NS
};

/* Without steps, two copies are probably the one upload of the input and the one download of the result. */
enum {
    MOST_SETUP_COPIES = 2
};

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Cost *cost = &context->costs.work[WORK_PAGEABLE_COPY];
    facts->saving_ns = work_saving_ns(context, cost);
    facts->numbers[BYTES] = cost->bytes;
    facts->numbers[COPY_NS] = cost->total_ns;
    facts->numbers[BLOCKED_NS] = cost->host_ns;
    facts->hotspot = cost_hotspot(context, cost);
    bool repeats = facts->steps > 0 || cost->count > MOST_SETUP_COPIES;
    return repeats && saving_is_significant(context, facts->saving_ns);
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    Phrase blocked = numbers[BLOCKED_NS] > 0 ? phrase(", and block the host for %s",
                                                      phrase_time_per_step(facts, numbers[BLOCKED_NS]).text)
                                             : (Phrase){0};
    return memory_format("The program copies %s to or from pageable host memory. The copies take %s%s.%s%s",
                         phrase_bytes_per_step(facts, numbers[BYTES]).text,
                         phrase_time_per_step(facts, numbers[COPY_NS]).text, blocked.text,
                         sentence_hotspot(facts, "that time").text, sentence_blamed(facts).text);
}

const FindingDefinition pageable_copy_finding = {
    .tables = {VIEW_copies, VIEW_transfers},
    .test = test,
    .evidence = evidence,
    .culprit = CULPRIT_PAGEABLE_COPIES,
    .advice = "Use pinned host memory, and copy asynchronously.",
    .pytorch_advice =
        "Set pin_memory=True on the DataLoader or the host tensor, and pass non_blocking=True to "
        ".to() or .copy_().",
    .cpp_advice = "Allocate the buffer with cudaMallocHost, and call cudaMemcpyAsync in a separate stream.",
};
