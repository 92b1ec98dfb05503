/* Launched work starts late, and nothing in the trace explains why. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"

enum {
    WAIT_NS
};

static bool test(const FindingContext *context, FindingFacts *facts)
{
    facts->saving_ns = facts->numbers[WAIT_NS] = value_min(context->costs.unseen_ns, context->costs.idle_ns);
    return saving_is_significant(context, facts->saving_ns);
}

static char *evidence(const FindingFacts *facts)
{
    return memory_format(
        "Work that is launched and first in its stream waits for %s before it starts. The trace "
        "does not show what it waits for.",
        phrase_time_per_step(facts, facts->numbers[WAIT_NS]).text);
}

const FindingDefinition unseen_work_finding = {
    .test = test,
    .evidence = evidence,
    .advice =
        "The GPU may be busy with work that was not recorded. Use a profiler that sees the kernels of CUDA "
        "graphs, and check whether another process uses the GPU.",
    .cpp_advice = "A host callback from cudaLaunchHostFunc also holds up its stream.",
};
