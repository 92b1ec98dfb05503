/* The main thread is ready to run, but gets no core. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"

enum {
    STALLED_NS,
    OTHERS_RUN_NS /* how long the run's other threads of Python ran in the window, added up */
};

/* The run's other threads are named only if they ran for at least half as long as the main thread waited. */
static void note_other_threads(const FindingContext *context, FindingFacts *facts)
{
    LineProfile others = {.model = context->model};
    ARRAY_FOR_EACH (sample, &context->model->trace->stacks.samples)
        if (context->graph->teams[sample->thread] != context->costs.team &&
            range_set_within(&context->window.time, sample->start_ns, sample->end_ns) > 0)
            line_profile_add(&others, sample->call_site, NO_NAME, (double)sample->state_ns[THREAD_RUNS]);
    SlowLine line = line_profile_slowest(&others);
    line_profile_free(&others);
    facts->numbers[OTHERS_RUN_NS] = line.total_ns;
    if (line.total_ns >= facts->numbers[STALLED_NS] / 2)
        facts->hotspot = line_hotspot(context, line);
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    if (!stall_test(context, STALL_CORE, facts))
        return false;
    note_other_threads(context, facts);
    return true;
}

static Phrase sentence_rivals(const FindingFacts *facts)
{
    if (facts->numbers[OTHERS_RUN_NS] < facts->numbers[STALLED_NS] / 2)
        return phrase(
            " The cores go to other programs or to native threads, or a CPU limit holds the program back.");
    return phrase(" Its other threads and workers run Python for %s.%s",
                  phrase_time_per_step(facts, facts->numbers[OTHERS_RUN_NS]).text,
                  sentence_hotspot(facts, "their time").text);
}

static char *evidence(const FindingFacts *facts)
{
    int64_t stalled_ns = facts->numbers[STALLED_NS];
    return memory_format(
        "The program's main thread is ready to run, but waits %s for a core (%s of the time).%s%s",
        phrase_time_per_step(facts, stalled_ns).text, phrase_percent(stalled_ns, facts->window_ns).text,
        sentence_rivals(facts).text, sentence_blamed(facts).text);
}

const FindingDefinition cpu_contention_finding = {
    .tables = {VIEW_lines, VIEW_idle_blame},
    .test = test,
    .evidence = evidence,
    .culprit = CULPRIT_CORE,
    .advice = "Give the job more cores, or run less beside it. Check its CPU limit and its affinity.",
    .pytorch_advice = "The ranks' OMP_NUM_THREADS and their DataLoaders' num_workers should not add up to "
                      "more than the cores.",
    .serving_advice = "Give the job more cores, or run less beside it. Check its CPU limit and its affinity. "
                      "Each of its busy processes needs a core of its own.",
};
