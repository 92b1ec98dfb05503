/* The main thread waits while another thread of Python holds the GIL. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"

enum {
    STALLED_NS
};

/* A sample of the GIL's holder counts for as long as the main thread waited during it. */
static Hotspot find_holder(const FindingContext *context)
{
    const Trace *trace = context->model->trace;
    uint32_t waiter = context->costs.team;
    LineProfile holders = {.model = context->model};
    ARRAY_FOR_EACH (sample, &trace->stacks.samples)
        if (sample->holds_gil && sample->thread != waiter &&
            trace_share_process(trace, sample->thread, waiter))
            line_profile_add(&holders, sample->call_site, NO_NAME,
                             (double)range_set_within(&context->costs.stalls.of[STALL_GIL], sample->start_ns,
                                                      sample->end_ns));
    Hotspot holder = line_hotspot(context, line_profile_slowest(&holders));
    line_profile_free(&holders);
    return holder;
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    if (!stall_test(context, STALL_GIL, facts))
        return false;
    facts->hotspot = find_holder(context);
    return true;
}

static char *evidence(const FindingFacts *facts)
{
    return memory_format("The main thread waits %s for the GIL, while other threads run Python.%s%s",
                         phrase_time_per_step(facts, facts->numbers[STALLED_NS]).text,
                         sentence_hotspot(facts, "their time").text, sentence_idle(facts).text);
}

const FindingDefinition gil_finding = {
    .tables = {VIEW_lines},
    .test = test,
    .evidence = evidence,
    .culprit = CULPRIT_GIL,
    .advice = "Move the other threads' work into a process of its own, or into a library that releases the "
              "GIL. A thread "
              "that polls should sleep, or wait on a queue.",
};
