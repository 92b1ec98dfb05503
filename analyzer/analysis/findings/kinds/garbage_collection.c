/* Python's garbage collector stops the program. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"

enum {
    STALLED_NS,
    PAUSES,
    LONGEST_NS
};

/* A collection's time counts for the line that started it, on whichever thread. */
static bool test(const FindingContext *context, FindingFacts *facts)
{
    if (!stall_test(context, STALL_COLLECTION, facts))
        return false;
    const Model *model = context->model;
    LineProfile starts = {.model = model};
    facts->numbers[PAUSES] = facts->numbers[LONGEST_NS] = 0;
    MODEL_FOR_EACH (i, event, node, model, host) {
        if (model_name_kind(model, event->name).mark != MARK_COLLECTION ||
            !trace_share_process(model->trace, event->thread, context->costs.team))
            continue;
        int64_t stalled_ns =
            range_set_within(&context->costs.stalls.of[STALL_COLLECTION], event->start_ns, event->end_ns);
        facts->numbers[PAUSES] += stalled_ns > 0;
        facts->numbers[LONGEST_NS] = value_max(facts->numbers[LONGEST_NS], stalled_ns);
        line_profile_add(&starts, model_call_site_of(model, i), NO_NAME, (double)stalled_ns);
    }
    SlowLine line = line_profile_slowest(&starts);
    line.inner = NO_NAME;
    facts->hotspot = line_hotspot(context, line);
    line_profile_free(&starts);
    return true;
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    return memory_format(
        "Python's garbage collector stops the program %s. That takes %s, and the longest pause takes %s.%s%s",
        phrase_how_often(facts, numbers[PAUSES]).text, phrase_time_per_step(facts, numbers[STALLED_NS]).text,
        phrase_time(numbers[LONGEST_NS]).text, sentence_hotspot(facts, "that time").text,
        sentence_blamed(facts).text);
}

static void join(FindingFacts *joined, const FindingFacts *earlier, const FindingFacts *later)
{
    joined->numbers[LONGEST_NS] = value_max(earlier->numbers[LONGEST_NS], later->numbers[LONGEST_NS]);
}

static int64_t longest_delay_ns(const FindingFacts *facts)
{
    return facts->numbers[LONGEST_NS];
}

const FindingDefinition garbage_collection_finding = {
    .tables = {VIEW_idle_blame, VIEW_lines},
    .longest_delay_ns = longest_delay_ns,
    .join = join,
    .fixed_numbers = NUMBER(LONGEST_NS),
    .test = test,
    .evidence = evidence,
    .culprit = CULPRIT_COLLECTION,
    .in_some_steps_only = true,
    .advice =
        "Call gc.freeze() once the model and the data are loaded, so that collections skip those objects. "
        "Remove any gc.collect() from the loop. If the loop itself makes many objects, raise "
        "gc.set_threshold().",
};
