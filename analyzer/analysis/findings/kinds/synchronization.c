/* The host waits for the GPU although it has more work to launch. The GPU's queue is then empty, and the GPU
 * is idle until the host has launched that work. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"

enum {
    WAITS,
    BLOCKED_NS,
    READS_A_SCALAR /* 1 if the hotspot is the operator behind PyTorch's Tensor.item() */
};

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Cost *cost = &context->costs.synchronization;
    NameId top = cost->places.top_name;
    facts->saving_ns = host_saving_ns(context, cost->host_ns);
    facts->numbers[WAITS] = cost->count;
    facts->numbers[BLOCKED_NS] = cost->host_ns;
    facts->numbers[READS_A_SCALAR] = model_name_is(context->model, top, NAME_ATEN) &&
                                     model_name_is(context->model, top, NAME_READS_RESULTS);
    facts->hotspot = cost_hotspot(context, cost);
    return saving_is_significant(context, facts->saving_ns);
}

static Phrase sentence_where(const FindingFacts *facts)
{
    Phrase hotspot = sentence_hotspot(facts, "that time");
    if (!*hotspot.text || facts->numbers[READS_A_SCALAR] != 1)
        return hotspot;
    return phrase("%s That operator is called by .item(), and by using a tensor as a number or a condition.",
                  hotspot.text);
}

static char *evidence(const FindingFacts *facts)
{
    return memory_format(
        "The host waits for the GPU %s although it has more work to launch. That blocks it for %s.%s%s",
        phrase_how_often(facts, facts->numbers[WAITS]).text,
        phrase_time_per_step(facts, facts->numbers[BLOCKED_NS]).text, sentence_where(facts).text,
        sentence_idle(facts).text);
}

const FindingDefinition synchronization_finding = {
    .tables = {VIEW_idle_blame, VIEW_api},
    .fixed_numbers = NUMBER(READS_A_SCALAR),
    .test = test,
    .evidence = evidence,
    .culprit = CULPRIT_SYNCHRONIZATION,
    .advice = "Launch all of a step's work before you wait for a result.",
    .pytorch_advice =
        "Move .item(), .cpu(), printing of tensors and torch.cuda.synchronize() to the end of the "
        "step. Copy to the GPU from pinned memory, with non_blocking=True.",
    .cpp_advice = "Order streams with cudaStreamWaitEvent instead of synchronizing the host, and copy with "
                  "cudaMemcpyAsync and pinned memory.",
    .serving_advice = "Read a step's tokens once, at its end. Look for a logits processor or other code of "
                      "your own that reads a tensor before that.",
    .rank_wait = RANK_WAIT_MAY_EXPLAIN,
};
