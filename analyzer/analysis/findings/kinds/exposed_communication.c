/* Collectives run while their GPU computes nothing, or the GPU waits for a host that is in MPI. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"
#include "analysis/ranks/arrivals.h"

enum {
    COLLECTIVES,
    OVERLAPPED, /* how many of them overlap computation at all */
    COLLECTIVE_NS,
    EXPOSED_NS,
    MPI_CALLS /* UNKNOWN unless the time is that of the host in MPI */
};

static bool test_mpi(const FindingContext *context, FindingFacts *facts)
{
    const Cost *cost = &context->costs.mpi;
    facts->saving_ns = host_saving_ns(context, cost->host_ns);
    facts->numbers[MPI_CALLS] = cost->count;
    facts->numbers[EXPOSED_NS] = cost->host_ns;
    facts->hotspot = cost_hotspot(context, cost);
    return saving_is_significant(context, facts->saving_ns);
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Costs *costs = &context->costs;
    if (costs->mpi.host_ns > costs->exposed_ns)
        return test_mpi(context, facts);
    facts->saving_ns = costs->exposed_ns;
    facts->numbers[COLLECTIVES] = costs->collectives;
    facts->numbers[OVERLAPPED] = costs->overlapped_collectives;
    facts->numbers[COLLECTIVE_NS] = costs->collective_ns;
    facts->numbers[EXPOSED_NS] = costs->exposed_ns;
    facts->type = operation_names[model_name_kind(context->model, costs->collective).operation];
    /* If the trace lacks this much of the GPU's work, that work may well overlap the collectives. */
    bool lacks_work = value_min(costs->unseen_ns, costs->idle_ns) >= costs->exposed_ns;
    return !lacks_work && saving_is_significant(context, facts->saving_ns);
}

static Phrase sentence_overlap(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    if (numbers[EXPOSED_NS] >= numbers[COLLECTIVE_NS])
        return phrase(" The GPU computes nothing during that time.");
    int64_t alone = numbers[COLLECTIVES] - numbers[OVERLAPPED];
    Phrase clause = alone > 0 ? phrase(", and %s of the collectives overlap no computation at all",
                                       phrase_percent(alone, numbers[COLLECTIVES]).text)
                              : (Phrase){0};
    return phrase(" The GPU computes nothing during %s of that time%s.",
                  phrase_percent(numbers[EXPOSED_NS], numbers[COLLECTIVE_NS]).text, clause.text);
}

static char *evidence(const FindingFacts *facts)
{
    if (facts->numbers[MPI_CALLS] > 0)
        return memory_format(
            "The program makes %s, which block the host for %s while the GPU has no work.%s",
            phrase_count_per_step(facts, facts->numbers[MPI_CALLS], "MPI call", "MPI calls").text,
            phrase_time_per_step(facts, facts->numbers[EXPOSED_NS]).text,
            sentence_hotspot(facts, "that time").text);
    const char *noun = operation_noun(operation_from_stored(facts->type));
    Phrase count = phrase_count_per_step(facts, facts->numbers[COLLECTIVES], noun, phrase("%ss", noun).text);
    return memory_format("The program makes %s, and communication takes %s.%s", count.text,
                         phrase_time_per_step(facts, facts->numbers[COLLECTIVE_NS]).text,
                         sentence_overlap(facts).text);
}

static const char *advice_for(const FindingFacts *facts)
{
    return facts->numbers[MPI_CALLS] > 0
               ? "Launch the work that does not need the messages, such as the interior of a grid, before "
                 "you call MPI. Or send fewer and larger messages."
               : NULL;
}

const FindingDefinition exposed_communication_finding = {
    .tables = {VIEW_communication},
    .test = test,
    .evidence = evidence,
    .advice_for = advice_for,
    .advice = "Start each collective early, and wait for it only where its result is used.",
    .pytorch_advice =
        "Pass async_op=True and call wait() later. With DistributedDataParallel, tune bucket_cap_mb; "
        "with FSDP, turn on prefetching.",
    .cpp_advice = "Give NCCL a stream of its own, and join it to the others with cudaStreamWaitEvent.",
    .serving_advice =
        "Tensor parallelism waits for its collectives in every layer. If the model fits on fewer "
        "GPUs, run several copies of it instead. Otherwise keep each copy on GPUs with a fast "
        "link between them.",
    .rank_wait = RANK_WAIT_SUBTRACTED,
};
