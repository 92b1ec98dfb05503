/* Allocated memory grows from step to step. This is reported whatever it costs in time, because the program
 * may run out of memory later. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"
#include "analysis/memory/leaks.h"
#include "base/text.h"
#include "model/allocation_failures.h"

#include <stdlib.h>

enum {
    FIRST_BYTES,
    LAST_BYTES,
    STEP_BYTES, /* the average growth from one step to the next */
    DEVICE_BYTES,
    FULL_AT_STEP,
    STEPS_LEFT,
    CONCATENATES
};

enum {
    LEAST_RISES = 3,
    MOST_URGENT_STEPS = 100000
};

static bool has_run_out(const Model *model, NameId place)
{
    AllocationFailures failures = allocation_failures_find(model);
    bool found = false;
    ARRAY_FOR_EACH (each, &failures)
        found |= each->outcome != OUTCOME_CAUGHT &&
                 model->trace->allocator_states.items[each->last].place == place;
    array_free(&failures);
    return found;
}

/* The peak of a step rises with the leak, and it is the peak that must fit. */
static void predict(const Model *model, const Leak *leak, int64_t numbers[])
{
    int64_t size = model_bytes_of_place(model, leak->place);
    int64_t peak = value_max(leak->peaks[POOL_ALLOCATED], leak->peaks[POOL_RESERVED]);
    if (size < peak || leak->step_bytes <= 0 || has_run_out(model, leak->place))
        return;
    numbers[DEVICE_BYTES] = size;
    numbers[STEPS_LEFT] = value_add((size - peak) / leak->step_bytes, 1);
    numbers[FULL_AT_STEP] = value_add(model->steps.items[leak->last_step].number, numbers[STEPS_LEFT]);
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Model *model = context->model;
    if (facts->steps <= LEAST_RISES)
        return false;
    bool *steps = memory_new(model->steps.count, sizeof *steps);
    for (size_t i = 0; i < model->steps.count; i++)
        steps[i] = window_contains(&context->window, i, 0);
    Leak leak = leak_find(context->analysis, (LeakSearch){steps, NO_NAME, LEAST_RISES});
    free(steps);
    if (leak.place == NO_NAME || leak.tensors_grow)
        return false;
    /* The only time that a fix saves is that of the calls that allocate. */
    facts->saving_ns = host_saving_ns(context, context->costs.allocation.host_ns);
    facts->name = model_name(model, leak.place);
    facts->numbers[FIRST_BYTES] = leak.first_bytes;
    facts->numbers[LAST_BYTES] = leak.last_bytes;
    facts->numbers[STEP_BYTES] = leak.step_bytes;
    facts->numbers[CONCATENATES] = leak.concatenates;
    predict(model, &leak, facts->numbers);
    facts->hotspot = leak_hotspot(
        model_name_or_null(model, leak.holder.use.owner), model_name_or_null(model, leak.holder.use.source),
        model_name_or_null(model, leak.last_source), leak.holder.held.bytes, leak.holder.all_bytes);
    return true;
}

static Phrase sentence_prediction(const int64_t numbers[])
{
    if (numbers[FULL_AT_STEP] == UNKNOWN)
        return (Phrase){0};
    return phrase(" At this rate, the GPU's %s will be full at about step %s%s.",
                  phrase_bytes(numbers[DEVICE_BYTES]).text, phrase_count(numbers[FULL_AT_STEP]).text,
                  numbers[STEPS_LEFT] > MOST_URGENT_STEPS ? ", so a shorter run needs no change" : "");
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    int64_t step_bytes = numbers[STEP_BYTES] != UNKNOWN
                             ? numbers[STEP_BYTES]
                             : finding_average(numbers[LAST_BYTES] - numbers[FIRST_BYTES], facts->steps - 1);
    return memory_format("Memory allocated on %s grows by %s per step on average, from %s to %s in %s.%s%s",
                         phrase_name(facts->name).text, phrase_bytes(step_bytes).text,
                         phrase_bytes(numbers[FIRST_BYTES]).text, phrase_bytes(numbers[LAST_BYTES]).text,
                         phrase_counted(facts->steps, "step").text, sentence_prediction(numbers).text,
                         sentence_leak(&facts->hotspot).text);
}

/* A leak is urgent if it fills the GPU within MOST_URGENT_STEPS. If the GPU's size is not known, it must add
 * a MiB a step, and double the memory within that many steps. */
static bool is_urgent(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    int64_t steps = numbers[STEPS_LEFT] != UNKNOWN
                        ? numbers[STEPS_LEFT]
                        : finding_average(numbers[LAST_BYTES], numbers[STEP_BYTES]);
    return steps != UNKNOWN && steps <= MOST_URGENT_STEPS &&
           (numbers[STEPS_LEFT] != UNKNOWN || numbers[STEP_BYTES] >= 1 << 20);
}

static const char *advice_for(const FindingFacts *facts)
{
    if (facts->numbers[CONCATENATES] > 0)
        return CONCATENATION_ADVICE;
    return facts->language == LANGUAGE_CPP && text_equal(facts->name, "pinned")
               ? "Check that each cudaMallocHost or cudaHostAlloc in the loop has its cudaFreeHost."
               : NULL;
}

/* The prediction is the later one. */
static void join(FindingFacts *joined, const FindingFacts *earlier, const FindingFacts *later)
{
    if (!text_equal(earlier->name, later->name))
        return;
    memcpy(joined->numbers, later->numbers, sizeof joined->numbers);
    joined->numbers[FIRST_BYTES] = earlier->numbers[FIRST_BYTES];
    joined->numbers[STEP_BYTES] = finding_average(
        value_add(later->numbers[LAST_BYTES], -earlier->numbers[FIRST_BYTES]), joined->steps - 1);
}

const FindingDefinition memory_growth_finding = {
    .tables = {VIEW_alive_at_peak, VIEW_memory},
    .fixed_numbers = ~0U,
    .join = join,
    .test = test,
    .evidence = evidence,
    .advice_for = advice_for,
    .culprit = CULPRIT_ALLOCATION,
    .at_any_cost = true,
    .is_urgent = is_urgent,
    .advice = "Find what each step allocates and keeps; --view alive_at_peak shows what holds the memory.",
    .pytorch_advice = LEAK_ADVICE,
    .generate_advice = "Keep only the tokens of each call. With return_dict_in_generate=True, its result "
                       "also holds the cache and the scores.",
    .serving_advice =
        "Find what each step allocates and keeps; --view alive_at_peak shows what holds the memory.",
    .cpp_advice = "Check that each cudaMalloc in the loop has its cudaFree.",
};
