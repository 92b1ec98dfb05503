/* A few steps take much longer than the rest. window.c decides which steps are outliers. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"
#include "analysis/ranks/activities.h"

#include <inttypes.h>

enum {
    STEP,     /* the number of the slowest step */
    POSITION, /* its position in the trace, from 1; UNKNOWN if numbers do not repeat */
    STEP_NS,
    MEDIAN_NS,
    LARGEST_PART_NS,
    WAITING_STEP, /* the later step in which the host waits for the slowest step's work, or UNKNOWN */
    WAITING_POSITION,
    OUTLIERS,
    SELECTED_STEPS
};

/* A step lasts until its GPU work is done. If the host runs ahead of the GPU, the `steps` table shows that
 * time in a later step. This returns that step, or NONE. */
static uint32_t step_where_host_waits(const FindingContext *context, uint32_t slow)
{
    const StepPace *pace = &context->window.steps[slow].pace;
    const Step *steps = context->model->steps.items;
    uint32_t longest = slow;
    for (size_t i = slow + 1; i < context->model->steps.count && steps[i].start_ns < pace->done_ns; i++)
        longest = steps[i].wall_ns > steps[longest].wall_ns ? i : longest;
    return longest == slow || steps[longest].wall_ns < pace->length_ns / 2 ? NONE : longest;
}

static void identify_step(const Model *model, uint32_t step, int64_t *number, int64_t *position)
{
    if (step == NONE)
        return;
    bool numbers_repeat = model->steps.items[model->steps.count - 1].round > 0;
    *number = model->steps.items[step].number;
    *position = numbers_repeat ? (int64_t)step + 1 : UNKNOWN;
}

static void note_largest_part(const FindingContext *context, uint32_t step, FindingFacts *facts)
{
    PathBreakdown breakdown =
        path_breakdown_of(context->graph, window_span_of_step(&context->window, context->graph, step));
    RankActivity activity = rank_activity_of(context->model, &breakdown.items[0]);
    facts->type = activity_type_names[activity.type];
    facts->name = activity.name;
    facts->numbers[LARGEST_PART_NS] = breakdown.items[0].path_ns;
    array_free(&breakdown);
}

static void describe_slowest(const FindingContext *context, uint32_t step, FindingFacts *facts)
{
    int64_t *numbers = facts->numbers;
    identify_step(context->model, step, &numbers[STEP], &numbers[POSITION]);
    identify_step(context->model, step_where_host_waits(context, step), &numbers[WAITING_STEP],
                  &numbers[WAITING_POSITION]);
    numbers[STEP_NS] = context->window.steps[step].pace.length_ns;
    numbers[MEDIAN_NS] = context->window.median_ns;
    numbers[SELECTED_STEPS] = context->window.selected_steps;
    note_largest_part(context, step, facts);
}

static bool test(const FindingContext *context, FindingFacts *facts)
{
    const WindowStep *steps = context->window.steps;
    uint32_t slowest = NONE;
    facts->saving_ns = facts->numbers[OUTLIERS] = 0;
    for (size_t i = 0; i < context->model->steps.count; i++) {
        if (!steps[i].outlier)
            continue;
        facts->numbers[OUTLIERS]++;
        facts->saving_ns += steps[i].pace.length_ns - context->window.median_ns;
        if (slowest == NONE || steps[i].pace.length_ns > steps[slowest].pace.length_ns)
            slowest = i;
    }
    if (slowest == NONE || !saving_is_significant(context, facts->saving_ns))
        return false;
    describe_slowest(context, slowest, facts);
    return true;
}

/* "4", or where numbers repeat, "1 (at position 5 in the trace)". */
static Phrase step_label(int64_t number, int64_t position)
{
    if (position == UNKNOWN)
        return phrase_id(number);
    return phrase("%s (at position %" PRId64 " in the trace)", phrase_id(number).text, position);
}

static char *evidence(const FindingFacts *facts)
{
    const int64_t *numbers = facts->numbers;
    Phrase waits = {0}, others = {0};
    if (numbers[WAITING_STEP] != UNKNOWN)
        waits = phrase(" The host runs ahead of the GPU, so it waits for that work in step %s.",
                       step_label(numbers[WAITING_STEP], numbers[WAITING_POSITION]).text);
    if (numbers[OUTLIERS] > 1)
        others = phrase(" In total, %s of the %s are unusually slow.", phrase_count(numbers[OUTLIERS]).text,
                        phrase_counted(numbers[SELECTED_STEPS], "step").text);
    return memory_format(
        "Step %s takes %s, but the median step takes %s. Its largest part, %s, goes to %s.%s%s",
        step_label(numbers[STEP], numbers[POSITION]).text, phrase_time(numbers[STEP_NS]).text,
        phrase_time(numbers[MEDIAN_NS]).text, phrase_time(numbers[LARGEST_PART_NS]).text,
        phrase_name(rank_activity_words(rank_activity_from_stored(facts->type, facts->name))).text,
        waits.text, others.text);
}

const FindingDefinition outlier_step_finding = {
    .test = test,
    .evidence = evidence,
    .advice = "Look for work that only the slow steps do, such as evaluation, checkpoints or logging. Do it "
              "less often, "
              "or in the background.",
    .pytorch_advice = "Python's garbage collector and recompilation by torch.compile also cause slow steps; "
                      "TORCH_LOGS=recompiles shows the latter.",
    .in_some_steps_only = true,
};
