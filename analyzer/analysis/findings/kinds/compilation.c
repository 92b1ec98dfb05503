/* torch.compile compiles after the warm-up, usually because a guard of the compiled code has failed. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"

enum {
    STALLED_NS,
    FIRST_STEP, /* the number of the first step that compiles, or UNKNOWN */
    COMPILING_STEPS,
    FAILED_GUARDS
};

/* The facts name the guard that failed most often. */
static void note_marks(const FindingContext *context, FindingFacts *facts)
{
    const Model *model = context->model;
    int64_t *numbers = facts->numbers;
    PlaceTimes guards = {0};
    uint32_t last_step = NONE;
    numbers[COMPILING_STEPS] = 0;
    MODEL_FOR_EACH (i, event, node, model, host) {
        Mark mark = model_name_kind(model, event->name).mark;
        if ((mark != MARK_FAILED_GUARD && mark != MARK_COMPILATION) ||
            !window_contains(&context->window, node->step, event->start_ns))
            continue;
        if (mark == MARK_FAILED_GUARD)
            place_times_add(&guards, event->name, NO_NAME, 1);
        if (node->step != last_step && numbers[COMPILING_STEPS]++ == 0)
            numbers[FIRST_STEP] = model->steps.items[node->step].number;
        last_step = node->step;
    }
    numbers[FAILED_GUARDS] = guards.total_ns;
    facts->name = guards.total_ns ? model_name(model, guards.top_name) + strlen(FAILED_GUARD_PREFIX) : NULL;
    place_times_free(&guards);
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    if (!stall_test(context, STALL_COMPILATION, facts))
        return false;
    note_marks(context, facts);
    SlowLine line = slowest_line_at(context, &context->costs.stalls.of[STALL_COMPILATION]);
    line.call = line.inner = NO_NAME; /* They would only name the compiler's own functions. */
    facts->hotspot = line_hotspot(context, line);
    return true;
}

static Phrase steps_clause(const int64_t numbers[])
{
    if (numbers[COMPILING_STEPS] <= 0)
        return (Phrase){0};
    if (numbers[COMPILING_STEPS] == 1)
        return phrase(" in step %s", phrase_id(numbers[FIRST_STEP]).text);
    return phrase(" in %s, first in step %s", phrase_counted(numbers[COMPILING_STEPS], "step").text,
                  phrase_id(numbers[FIRST_STEP]).text);
}

static Phrase sentence_guard(const FindingFacts *facts)
{
    if (!facts->name)
        return (Phrase){0};
    if (facts->numbers[FAILED_GUARDS] == 1)
        return phrase(" It compiles again because this guard failed: %s.", phrase_name(facts->name).text);
    return phrase(" It compiles again %s times, most often because this guard failed: %s.",
                  phrase_count(facts->numbers[FAILED_GUARDS]).text, phrase_name(facts->name).text);
}

static char *evidence(const FindingFacts *facts)
{
    return memory_format("Compilation by torch.compile costs %s%s.%s%s",
                         phrase_time(facts->numbers[STALLED_NS]).text, steps_clause(facts->numbers).text,
                         sentence_guard(facts).text, sentence_hotspot(facts, "that time").text);
}

static const char *advice_for(const FindingFacts *facts)
{
    return !facts->name || facts->language != LANGUAGE_PYTORCH
               ? NULL
               : "Keep what the guard checks the same in every step. Hold a number that changes in a tensor. "
                 "Pad "
                 "inputs to a few fixed sizes, or mark a size that varies with torch._dynamo.mark_dynamic(). "
                 "A new mode, such as the first evaluation, is compiled only once.";
}

static void join(FindingFacts *joined, const FindingFacts *earlier, const FindingFacts *later)
{
    joined->numbers[FIRST_STEP] =
        earlier->numbers[FIRST_STEP] == UNKNOWN ? later->numbers[FIRST_STEP] : earlier->numbers[FIRST_STEP];
}

const FindingDefinition compilation_finding = {
    .tables = {VIEW_lines, VIEW_idle_blame},
    .join = join,
    .fixed_numbers = NUMBER(FIRST_STEP),
    .test = test,
    .evidence = evidence,
    .culprit = CULPRIT_COMPILATION,
    .in_some_steps_only = true,
    .longest_delay_ns = stalled_ns_of,
    .advice = "Run every shape and mode of the model once before you measure.",
    .pytorch_advice = "TORCH_LOGS=recompiles tells why a function is compiled again.",
    .advice_for = advice_for,
};
