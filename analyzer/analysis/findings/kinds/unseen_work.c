/* Launched work starts late, or a wait returns late, and nothing in the trace explains why. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"

enum {
    WAIT_NS,
    LOST_KERNELS, /* launches whose work the trace lacks */
    LOST_GRAPHS
};

static void count_lost_launches(const FindingContext *context, int64_t numbers[])
{
    numbers[LOST_KERNELS] = numbers[LOST_GRAPHS] = 0;
    MODEL_FOR_EACH (i, event, node, context->model, host)
        if (node->flags & NODE_WORK_MISSING && window_contains(&context->window, node->step, event->start_ns))
            numbers[model_call_kind(context->model, event) == CALL_GRAPH_LAUNCH ? LOST_GRAPHS
                                                                                : LOST_KERNELS]++;
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    facts->saving_ns = facts->numbers[WAIT_NS] = value_min(context->costs.unseen_ns, context->costs.idle_ns);
    if (!saving_is_significant(context, facts->saving_ns))
        return false;
    count_lost_launches(context, facts->numbers);
    return true;
}

static Phrase sentence_lost(const FindingFacts *facts, int64_t count, const char *singular,
                            const char *plural)
{
    if (count <= 0)
        return (Phrase){0};
    return phrase(" It lacks the work of %s.", phrase_count_per_step(facts, count, singular, plural).text);
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    return memory_format("The host, or work that it has launched, waits for %s. The trace does not show what "
                         "it waits for.%s%s%s",
                         phrase_time_per_step(facts, numbers[WAIT_NS]).text,
                         sentence_lost(facts, numbers[LOST_GRAPHS], "graph launch", "graph launches").text,
                         sentence_lost(facts, numbers[LOST_KERNELS], "kernel launch", "kernel launches").text,
                         sentence_blamed(facts).text);
}

const FindingDefinition unseen_work_finding = {
    .tables = {VIEW_idle, VIEW_api},
    .test = test,
    .evidence = evidence,
    .culprit = CULPRIT_UNSEEN_WORK,
    .advice = "The GPU may be busy with work that was not recorded. Use a profiler that sees the kernels of "
              "CUDA graphs, wait for the GPU before the recording starts, and check whether another process "
              "uses the GPU. Otherwise, the runtime may be slow to end a wait, so wait less often.",
    .cpp_advice = "A host callback from cudaLaunchHostFunc also holds up its stream.",
};
