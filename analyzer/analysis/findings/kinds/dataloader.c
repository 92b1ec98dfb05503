/* The step waits for the data loader. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"
#include "analysis/rank_analysis.h"

enum {
    LOADING_NS,
    ON_PATH_NS,
    /* While the step waits: the time in which workers read batches, added up, and how much of it they wait
     * for a core. Both are UNKNOWN unless the hotspot is in a worker. */
    WORKERS_NS,
    WORKERS_CORE_WAIT_NS,
    STARTING_NS /* the part of ON_PATH_NS before a new worker reads its first batch */
};

enum {
    /* To receive a batch from a worker takes about half of this, so a shorter wait has no fix. */
    LEAST_PYTORCH_WAIT_NS = 1000000,
    LEAST_WORKERS_DIVISOR = 3,
    STARVED_DIVISOR = 4
};

static void add_worker(LineProfile *profile, const ThreadTimeline *worker, const RangeSet *waits,
                       double *core_wait_ns)
{
    const UserLine *lines = profile->model->lines;
    ARRAY_FOR_EACH (span, &worker->spans)
        if (lines[span->call_site].fetches_batch)
            line_profile_add(profile, span->call_site, span->leaf,
                             (double)range_set_within(waits, span->start_ns, span->end_ns));
    for (size_t i = 0; i < worker->samples.count; i++) {
        const StackSample *sample = worker->samples.items[i];
        if (lines[sample->call_site].fetches_batch && sample->end_ns > sample->start_ns)
            *core_wait_ns += (double)sample->state_ns[THREAD_WAITS_FOR_CORE] *
                             (double)range_set_within(waits, sample->start_ns, sample->end_ns) /
                             (double)(sample->end_ns - sample->start_ns);
    }
}

/* Returns false if the step does not wait for workers that read batches. */
static bool blame_workers(const FindingContext *context, const StackTimeline *timeline, FindingFacts *facts)
{
    LineProfile profile = {.model = context->model};
    double core_wait_ns = 0;
    for (uint32_t thread = 0; thread < context->model->trace->threads.count; thread++)
        if (thread != context->costs.team)
            add_worker(&profile, &timeline->threads[thread], &context->costs.loading_time, &core_wait_ns);
    SlowLine line = line_profile_slowest(&profile);
    line_profile_free(&profile);
    if (line.total_ns <= context->costs.loading.host_ns / LEAST_WORKERS_DIVISOR)
        return false;
    facts->hotspot = line_hotspot(context, line);
    facts->numbers[WORKERS_NS] = line.total_ns;
    facts->numbers[WORKERS_CORE_WAIT_NS] =
        core_wait_ns < (double)line.total_ns ? (int64_t)core_wait_ns : line.total_ns;
    return true;
}

static int64_t starting_ns(const FindingContext *context, const StackTimeline *timeline)
{
    const Model *model = context->model;
    const RangeSet *waits = &context->costs.loading_time;
    RangeSet starting = {0};
    for (uint32_t thread = 0; thread < model->trace->threads.count; thread++) {
        if (timeline->threads[thread].spans.count == 0)
            continue;
        const StackSpan *first = timeline->threads[thread].spans.items,
                        *end = first + timeline->threads[thread].spans.count;
        while (first < end && !model->lines[first->call_site].fetches_batch)
            first++;
        size_t wait = first < end ? range_set_first_after(waits, first->start_ns) : waits->count;
        if (wait == waits->count || trace_share_process(model->trace, thread, context->costs.team))
            continue;
        RangeSet until_first = {0};
        range_set_add(&until_first, waits->items[wait].start_ns, first->start_ns);
        range_set_include(&starting, &until_first);
        array_free(&until_first);
    }
    int64_t time_ns = range_set_length(&starting);
    array_free(&starting);
    return time_ns;
}

static bool starts_workers(const int64_t numbers[])
{
    return numbers[STARTING_NS] > 0 && numbers[STARTING_NS] > numbers[ON_PATH_NS] / 2;
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Cost *cost = &context->costs.loading;
    facts->saving_ns = host_saving_ns(context, cost->host_ns);
    if (!saving_is_significant(context, facts->saving_ns) ||
        (facts->language == LANGUAGE_PYTORCH &&
         cost->host_ns < value_max(cost->steps, 1) * LEAST_PYTORCH_WAIT_NS))
        return false;
    facts->numbers[LOADING_NS] = cost->total_ns;
    facts->numbers[ON_PATH_NS] = cost->host_ns;
    const StackTimeline *timeline = rank_stack_timeline(context->analysis);
    facts->numbers[STARTING_NS] = timeline ? starting_ns(context, timeline) : UNKNOWN;
    if (timeline && !starts_workers(facts->numbers) && blame_workers(context, timeline, facts))
        return true;
    SlowLine line = slowest_line_at(context, &context->costs.loading_time);
    facts->hotspot = line.source != NO_NAME ? line_hotspot(context, line) : cost_hotspot(context, cost);
    return true;
}

static bool workers_lack_cores(const int64_t numbers[])
{
    return numbers[WORKERS_NS] > 0 && numbers[WORKERS_CORE_WAIT_NS] > numbers[WORKERS_NS] / STARVED_DIVISOR;
}

static Phrase sentence_where(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    if (starts_workers(numbers))
        return phrase(" Most of that time goes to starting new workers%s%s.",
                      facts->hotspot.source ? ", at " : "",
                      facts->hotspot.source ? phrase_source(facts->hotspot.source).text : "");
    /* Without a source line, the hotspot would only repeat that this is the data loader. */
    if (numbers[WORKERS_NS] == UNKNOWN)
        return facts->hotspot.source ? sentence_hotspot(facts, "that time") : (Phrase){0};
    Phrase where = sentence_hotspot(facts, "the workers' time");
    return !workers_lack_cores(numbers)
               ? where
               : phrase("%s The workers wait for a core for %s of their time.", where.text,
                        phrase_percent(numbers[WORKERS_CORE_WAIT_NS], numbers[WORKERS_NS]).text);
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    Phrase on_path = numbers[ON_PATH_NS] < numbers[LOADING_NS]
                         ? phrase_percent(numbers[ON_PATH_NS], numbers[LOADING_NS])
                         : phrase("all");
    return memory_format("Loading data takes %s, and %s of that is on the critical path.%s%s",
                         phrase_time_per_step(facts, numbers[LOADING_NS]).text, on_path.text,
                         sentence_where(facts).text, sentence_idle(facts).text);
}

static const char *advice_for(const FindingFacts *facts)
{
    if (starts_workers(facts->numbers) && facts->language == LANGUAGE_PYTORCH)
        return "Make each DataLoader once, and give it persistent_workers=True, so that its workers outlast "
               "an epoch.";
    return workers_lack_cores(facts->numbers)
               ? "Make the workers' code faster, decode the data before the run, or give the job more "
                 "cores. More workers would not help, because these already lack cores."
               : NULL;
}

const FindingDefinition dataloader_finding = {
    .tables = {VIEW_lines, VIEW_model},
    .test = test,
    .evidence = evidence,
    .culprit = CULPRIT_DATALOADER,
    .advice = "Load the next batch while the current step runs, or decode the data before the run.",
    .pytorch_advice = "Give the DataLoader a higher num_workers, and set persistent_workers=True.",
    .cpp_advice = "Let another thread fill a second buffer, and swap the buffers in each step.",
    .advice_for = advice_for,
};
