/* A few steps take much longer than the rest. window.c decides which steps are outliers. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"
#include "analysis/rank_analysis.h"
#include "analysis/ranks/activities.h"
#include "base/text.h"
#include "table/samples.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    STEP,     /* the number of the slowest step */
    POSITION, /* its position in the trace, from 1; UNKNOWN if numbers do not repeat */
    STEP_NS,
    MEDIAN_NS,
    LARGEST_PART_NS, /* only in a summary that lacks EXTRA_NS */
    WAITING_STEP,    /* the later step in which the host waits for the slowest step's work, or UNKNOWN */
    WAITING_POSITION,
    OUTLIERS,
    SELECTED_STEPS,
    EXTRA_NS, /* how much longer than in a typical step the activity takes that grew the most */
    IS_UNLOADED =
        LARGEST_PART_NS /* 1 if EXTRA_NS is Window.unloaded_ns, which only begins with the activity */
};

/* The facts have this type if the activity is a collective. */
#define COLLECTIVE_TYPE "collective"

enum {
    LEAST_SAMPLED_EXCESS_NS = 4000000, /* Samples cannot tell a shorter delay from a wait for a core. */
    LEAST_CAUSE_DIVISOR = 5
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
    *position = numbers_repeat ? model->steps_before + step + 1 : UNKNOWN;
}

static bool is_ordinary(const WindowStep *step)
{
    return step->analyzed && !step->outlier;
}

/* The ordinary step like the slow one whose length is nearest to the median. */
static uint32_t typical_step(const FindingContext *context, uint32_t slow)
{
    const Window *window = &context->window;
    uint32_t typical = NONE;
    int64_t least_ns = INT64_MAX;
    for (size_t i = 0; i < context->model->steps.count; i++) {
        int64_t distance_ns = llabs(window->steps[i].pace.length_ns - window->steps[slow].usual_ns);
        if (is_ordinary(&window->steps[i]) && window->steps[i].class == window->steps[slow].class &&
            distance_ns < least_ns) {
            typical = i;
            least_ns = distance_ns;
        }
    }
    return typical;
}

static PathBreakdown breakdown_of_step(const FindingContext *context, uint32_t step)
{
    return step == NONE ? (PathBreakdown){0}
                        : path_breakdown_of(context->graph,
                                            window_span_of_step(&context->window, context->graph, step));
}

/* A slow step's path may run through other events than a typical step's does. So an activity that has grown
 * by much more than the step has is not the cause. A checkpoint is named even if it is not the largest. */
static const BreakdownEntry *likeliest_cause(const Model *model, const PathBreakdown *growth,
                                             int64_t excess_ns)
{
    const BreakdownEntry *cause = NULL;
    ARRAY_FOR_EACH (entry, growth) {
        if (entry->path_ns < excess_ns / LEAST_CAUSE_DIVISOR ||
            entry->path_ns - excess_ns > excess_ns / LEAST_CAUSE_DIVISOR)
            continue;
        if (!cause || rank_activity_of(model, entry).type == ACTIVITY_IS_CHECKPOINT)
            cause = entry;
    }
    return cause ? cause : growth->items;
}

static void note_activity(const Model *model, const BreakdownEntry *entry, FindingFacts *facts)
{
    RankActivity activity = rank_activity_of(model, entry);
    bool communicates =
        activity.type == ACTIVITY_IS_NAMED &&
        (entry->part == PART_COMMUNICATION || model_name_is(model, entry->name, NAME_COLLECTIVE));
    facts->type = communicates ? COLLECTIVE_TYPE : activity_type_names[activity.type];
    facts->name = activity.name;
}

static void note_extra_activity(const FindingContext *context, uint32_t slow, uint32_t typical,
                                int64_t excess_ns, FindingFacts *facts)
{
    PathBreakdown breakdown = breakdown_of_step(context, slow), usual = breakdown_of_step(context, typical);
    path_breakdown_subtract(&breakdown, &usual);
    if (breakdown.count > 0) {
        const BreakdownEntry *cause = likeliest_cause(context->model, &breakdown, excess_ns);
        note_activity(context->model, cause, facts);
        facts->numbers[EXTRA_NS] = cause->path_ns;
    }
    array_free(&breakdown);
    array_free(&usual);
}

static void add_lines(const FindingContext *context, uint32_t step, double weight, LineProfile *profile)
{
    RangeSet time = {0};
    pace_add_time(&time, context->model, &context->window.steps[step].pace);
    range_set_keep(&time, &context->costs.host_path);
    range_set_remove(&time, &context->costs.stalls.all);
    line_profile_add_times(profile, rank_stack_timeline(context->analysis), context->costs.team, &time,
                           weight);
    array_free(&time);
}

static void note_extra_line(const FindingContext *context, uint32_t slow, uint32_t typical, int64_t excess_ns,
                            FindingFacts *facts)
{
    LineProfile profile = {.model = context->model};
    add_lines(context, slow, 1, &profile);
    if (typical != NONE)
        add_lines(context, typical, -1, &profile);
    SlowLine line = line_profile_slowest(&profile);
    line.total_ns = excess_ns;
    facts->hotspot = line_hotspot(context, line);
    line_profile_free(&profile);
}

static void describe_slowest(const FindingContext *context, uint32_t step, int64_t excess_ns,
                             FindingFacts *facts)
{
    int64_t *numbers = facts->numbers;
    identify_step(context->model, step, &numbers[STEP], &numbers[POSITION]);
    identify_step(context->model, step_where_host_waits(context, step), &numbers[WAITING_STEP],
                  &numbers[WAITING_POSITION]);
    numbers[STEP_NS] = context->window.steps[step].pace.length_ns;
    numbers[MEDIAN_NS] = context->window.steps[step].usual_ns;
    numbers[SELECTED_STEPS] = context->window.selected_steps;
    uint32_t typical = typical_step(context, step);
    note_extra_activity(context, step, typical, excess_ns, facts);
    if (context->model->call_sites)
        note_extra_line(context, step, typical, excess_ns, facts);
}

/* Only the first part of the time until the next step is loaded, so only that can be named. */
static void describe_unloaded(const FindingContext *context, FindingFacts *facts)
{
    const Model *model = context->model;
    uint32_t step = model->steps.count - 1;
    int64_t *numbers = facts->numbers;
    identify_step(model, step, &numbers[STEP], &numbers[POSITION]);
    numbers[EXTRA_NS] = context->window.unloaded_ns;
    numbers[IS_UNLOADED] = 1;
    numbers[STEP_NS] = context->window.steps[step].pace.length_ns + context->window.unloaded_ns;
    numbers[MEDIAN_NS] = context->window.median_ns;
    numbers[SELECTED_STEPS] = context->window.selected_steps;
    PathSpan span = window_span_of_step(&context->window, context->graph, step);
    PathBreakdown after = path_breakdown_of(
        context->graph,
        (PathSpan){span.end_ns, value_min(model->end_ns, span.end_ns + numbers[EXTRA_NS]), span.team, NONE});
    if (after.count > 0)
        note_activity(model, after.items, facts);
    array_free(&after);
}

/* A native program has no samples, but its calls have lines. */
static void note_code_between_lines(const FindingContext *context, FindingFacts *facts)
{
    Hotspot code = cost_hotspot(context, &context->costs.outlier_code);
    /* The slow steps also run the host code of an ordinary one. */
    int64_t usual_ns = context->costs.host_code.host_ns / context->window.analyzed_steps;
    code.time_ns = value_min(code.time_ns - usual_ns * facts->numbers[OUTLIERS], facts->saving_ns);
    code.total_ns = facts->saving_ns;
    if (code.time_ns > code.total_ns / 2)
        facts->hotspot = code;
}

static int64_t length_without(const RangeSet *stalls, const WindowStep *step)
{
    return step->pace.length_ns - range_set_within(stalls, step->pace.from_ns, step->pace.done_ns);
}

static int64_t median_unstalled_ns(const FindingContext *context)
{
    if (context->costs.stalls.all.count == 0 || context->window.selected_steps < LEAST_STEPS_FOR_OUTLIERS)
        return context->window.median_ns;
    Samples *lengths = NULL;
    for (size_t i = 0; i < context->model->steps.count; i++)
        if (context->window.steps[i].analyzed)
            samples_add_one(&lengths, length_without(&context->costs.stalls.all, &context->window.steps[i]));
    int64_t median_ns = samples_median(lengths);
    free(lengths);
    return median_ns;
}

/* A step that is slow because of a stall did nothing that the others did not, so it is no outlier here. */
static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Window *window = &context->window;
    uint32_t slowest = NONE;
    int64_t most_ns = 0, unstalled_ns = median_unstalled_ns(context);
    /* An inferred loop's iterations can be shorter than the scheduler's time slice. */
    bool may_be_descheduled =
        context->model->trace->stacks.samples.count > 0 || context->model->step_source == STEPS_FROM_LOOP;
    facts->saving_ns = facts->numbers[OUTLIERS] = 0;
    for (size_t i = 0; i < context->model->steps.count; i++) {
        const WindowStep *step = &window->steps[i];
        int64_t median_ns = context->model->serving ? step->usual_ns : unstalled_ns;
        int64_t least_ns = value_max(step->usual_ns / 2, may_be_descheduled ? LEAST_SAMPLED_EXCESS_NS : 0);
        /* A step that is only slow in MPI waits for another rank. */
        if (!step->outlier || length_without(&context->costs.mpi_time, step) - median_ns <= least_ns)
            continue;
        int64_t excess_ns = length_without(&context->costs.stalls.all, step) - median_ns;
        if (length_without(&context->costs.stalls.suspect, step) - median_ns <= least_ns)
            continue;
        facts->numbers[OUTLIERS]++;
        facts->saving_ns += excess_ns;
        if (excess_ns > most_ns) {
            slowest = i;
            most_ns = excess_ns;
        }
    }
    /* Unless some steps have followed one another closely, every step may have such a time after it. */
    int64_t unloaded_ns = context->model->steps.count >= LEAST_STEPS_FOR_WARM_UP ? window->unloaded_ns : 0;
    facts->numbers[OUTLIERS] += unloaded_ns > 0 && !window->steps[context->model->steps.count - 1].outlier;
    facts->saving_ns += unloaded_ns;
    if (!saving_is_significant(context, facts->saving_ns))
        return false;
    if (slowest == NONE || unloaded_ns > most_ns) {
        describe_unloaded(context, facts);
        return true;
    }
    describe_slowest(context, slowest, most_ns, facts);
    if (!context->model->call_sites)
        note_code_between_lines(context, facts);
    return true;
}

/* "4", or where numbers repeat, "1 (at position 5 in the trace)". */
static Phrase step_label(int64_t number, int64_t position)
{
    if (position == UNKNOWN)
        return phrase_id(number);
    return phrase("%s (at position %" PRId64 " in the trace)", phrase_id(number).text, position);
}

/* The line says more than "host code outside any operator" does. */
static Phrase sentence_difference(const FindingFacts *facts)
{
    RankActivity activity = rank_activity_from_stored(facts->type, facts->name);
    Phrase words = phrase_name(rank_activity_words(activity)),
           line = sentence_hotspot(facts, "the extra time");
    if (facts->numbers[EXTRA_NS] == UNKNOWN)
        return phrase(" Its largest part, %s, goes to %s.", phrase_time(facts->numbers[LARGEST_PART_NS]).text,
                      words.text);
    if (facts->numbers[IS_UNLOADED] == 1)
        return phrase(" Of that, %s lie between its end and the next step%s%s.",
                      phrase_time(facts->numbers[EXTRA_NS]).text, facts->type ? ", and begin with " : "",
                      facts->type ? words.text : "");
    bool is_between_lines = !facts->hotspot.name && !facts->hotspot.function;
    if (*line.text && (activity.type == ACTIVITY_IS_HOST_CODE || is_between_lines))
        return line;
    return phrase(" It spends %s more than a typical step on %s.%s",
                  phrase_time(facts->numbers[EXTRA_NS]).text, words.text, line.text);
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
                        phrase_counted(value_max(numbers[SELECTED_STEPS], facts->steps), "step").text);
    return memory_format("Step %s takes %s, but the median step%s takes %s.%s%s%s",
                         step_label(numbers[STEP], numbers[POSITION]).text,
                         phrase_time(numbers[STEP_NS]).text, facts->engine ? " of its kind and size" : "",
                         phrase_time(numbers[MEDIAN_NS]).text, sentence_difference(facts).text, waits.text,
                         others.text);
}

static bool waits_for_others(const FindingFacts *facts)
{
    return text_equal(facts->type, COLLECTIVE_TYPE);
}

static int64_t longest_delay_ns(const FindingFacts *facts)
{
    return facts->numbers[STEP_NS] - facts->numbers[MEDIAN_NS];
}

static const char *advice_for(const FindingFacts *facts)
{
    if (waits_for_others(facts))
        return "A collective lasts until the last rank has reached it. Look at what the other ranks do in "
               "that step and the one before. If all arrive on time, look at the network.";
    ActivityType type = rank_activity_from_stored(facts->type, facts->name).type;
    if (type == ACTIVITY_IS_EVALUATION)
        return "Evaluate less often or on less data, or evaluate the checkpoints in another job.";
    if (type == ACTIVITY_IS_CHECKPOINT)
        return "Save less often, or in the background: torch.distributed.checkpoint.async_save() writes "
               "while the steps go on.";
    if (type == ACTIVITY_IS_LOADING)
        return "If those steps begin an epoch, keep the loader's workers alive between epochs. Otherwise "
               "look for the samples that are slow to read.";
    return type == ACTIVITY_IS_HOST_CODE && finding_source(facts)
               ? "Do that work less often, make it faster, or move it to the background."
               : NULL;
}

static void join(FindingFacts *joined, const FindingFacts *earlier, const FindingFacts *later)
{
    const FindingFacts *slowest = later->numbers[STEP_NS] > earlier->numbers[STEP_NS] ? later : earlier;
    memcpy(joined->numbers, slowest->numbers, sizeof joined->numbers);
    joined->numbers[OUTLIERS] = value_add(earlier->numbers[OUTLIERS], later->numbers[OUTLIERS]);
    joined->name = slowest->name;
    joined->type = slowest->type;
    joined->hotspot = slowest->hotspot;
}

const FindingDefinition outlier_step_finding = {
    .tables = {VIEW_steps},
    .join = join,
    .test = test,
    .evidence = evidence,
    .advice = "Look for work that only the slow steps do, such as evaluation, checkpoints or logging. Do it "
              "less often, "
              "or in the background.",
    .pytorch_advice = "Python's garbage collector and recompilation by torch.compile also cause slow steps; "
                      "TORCH_LOGS=recompiles shows the latter.",
    .serving_advice = "Look for work that only the slow steps do, such as compiling a kernel for a new shape "
                      "or logging. Send such shapes once at start-up, and move the rest to the background.",
    .advice_for = advice_for,
    .in_some_steps_only = true,
    .longest_delay_ns = longest_delay_ns,
    .waits_for_others = waits_for_others,
};
