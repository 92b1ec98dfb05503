/* Chooses where the steps come from, and works out how long each lasts. */
#include "model/steps.h"

#include "model/pauses.h"
#include "model/serving_steps.h"
#include "model/shares.h"
#include "model/stages.h"

#include <stdlib.h>

static int by_start(const void *left, const void *right)
{
    const Step *a = left, *b = right;
    int order = value_order(&a->start_ns, &b->start_ns);
    return order ? order : (a->host_event > b->host_event) - (a->host_event < b->host_event);
}

void model_sort_steps(Model *model)
{
    qsort(model->steps.items, model->steps.count, sizeof(Step), by_start);
}

uint32_t model_add_step(Model *model, uint32_t host_event)
{
    const HostEvent *event = &model->trace->host.items[host_event];
    int64_t number = trace_is_stack_function(model->trace, event)
                         ? UNKNOWN
                         : step_number_in(model_name(model, event->name));
    Step step = {.number = number == UNKNOWN ? (int64_t)model->steps.count : number,
                 .start_ns = event->start_ns,
                 .end_ns = event->end_ns,
                 .host_event = host_event,
                 .has_own_number = number != UNKNOWN};
    *array_push(&model->steps) = step;
    return model->steps.count - 1;
}

static void place_host_events(Model *model, bool by_ranges)
{
    StepCursor cursor = {.model = model};
    for (size_t i = 0; i < model->trace->host.count; i++)
        if (!by_ranges || !(model->host[i].flags & NODE_IN_STEP_RANGE))
            model->host[i].step = step_at_time(&cursor, model->trace->host.items[i].start_ns);
}

static void place_memory_events(Model *model, bool by_ranges)
{
    StepCursor cursor = {.model = model};
    for (size_t i = 0; i < model->trace->memory.count; i++) {
        MemoryNode *node = &model->memory[i];
        if (by_ranges && node->host_event != NONE && model->host[node->host_event].flags & NODE_IN_STEP_RANGE)
            node->step = model->host[node->host_event].step;
        else
            node->step = step_at_time(&cursor, model->trace->memory.items[i].time_ns);
    }
}

/* A new round begins when a step's number is not above the previous one: the numbers 0, 1, 2, 0, 1 are in
 * rounds 0, 0, 0, 1, 1. Steps that overlap are on different threads, such as one for each GPU, and never
 * begin a round. */
static void count_rounds(Model *model)
{
    Step *steps = model->steps.items;
    for (size_t i = 1; i < model->steps.count; i++) {
        bool starts_again =
            steps[i].number <= steps[i - 1].number && steps[i].start_ns >= steps[i - 1].end_ns;
        steps[i].round = steps[i - 1].round + starts_again;
    }
}

/* The step with which a recording resumes may have begun just before that. */
static void start_after_pause(const RangeSet *pauses, Step *step)
{
    size_t next = range_set_first_after(pauses, step->start_ns);
    if (next < pauses->count && pauses->items[next].start_ns <= step->start_ns &&
        pauses->items[next].end_ns < step->end_ns)
        step->start_ns = pauses->items[next].end_ns;
}

/* Returns whether any step became shorter. */
static bool end_steps_at_pauses(Model *model)
{
    bool shortened = false;
    ARRAY_FOR_EACH (step, &model->steps) {
        start_after_pause(&model->trace->pauses, step);
        int64_t pause_ns = pause_after(model->trace, step->start_ns);
        step->is_last = step + 1 == step_end || pause_ns < step[1].start_ns;
        shortened |= pause_ns < step->end_ns;
        step->end_ns = value_min(step->end_ns, pause_ns);
    }
    return shortened;
}

/* A step's range may stay open over a pause. What it holds after the pause is of some later step. */
static void release_events_after_pauses(Model *model)
{
    for (size_t i = 0; i < model->trace->host.count; i++) {
        HostNode *node = &model->host[i];
        if (node->step != NONE &&
            model->trace->host.items[i].start_ns > model->steps.items[node->step].end_ns)
            node->step = NONE;
    }
    for (size_t i = 0; i < model->trace->memory.count; i++) {
        MemoryNode *node = &model->memory[i];
        if (node->step != NONE &&
            model->trace->memory.items[i].time_ns > model->steps.items[node->step].end_ns)
            node->step = NONE;
    }
}

static StepSource source_of_ranges(const Model *model, const PhaseRules *rules)
{
    ARRAY_FOR_EACH (step, &model->steps) {
        const char *name = model_name(model, model->trace->host.items[step->host_event].name);
        if (is_named_as_step(name, rules))
            return STEPS_STATED;
    }
    bool are_engines_own =
        model->trace->host.items[model->steps.items[0].host_event].flags & HOST_TYPED_BY_NAME &&
        model->trace->run.framework == NO_NAME;
    return model->trace->run.is_native && !are_engines_own ? STEPS_STATED : STEPS_FROM_IMPORTER;
}

/* The shim sees more than a trace holds, so where it found no whole step, the optimizer's ranges give none.
 */
static void choose_steps(Model *model, const ModelOptions *options, Handover *handover)
{
    if (options->step_at) {
        model->steps.count = 0;
        model_list_matching_steps(model, options->step_at);
    } else if (model->steps.count > 0) {
        model->step_source = source_of_ranges(model, &options->phase_rules);
    } else if (options->no_inferred_steps || model->trace->stretch.marks_steps) {
        return;
    } else if (!model->trace->run.is_native && model_infer_steps(model)) {
        model->step_source = STEPS_FROM_OPTIMIZER;
    } else if (model_find_loop(model, handover)) {
        model->step_source = STEPS_FROM_LOOP;
    }
}

void model_find_steps(Model *model, const ModelOptions *options)
{
    Handover *handover = shares_await_turn(&model->trace->stretch);
    choose_steps(model, options, handover);
    bool by_ranges = !options->step_at && model->step_source < STEPS_FROM_OPTIMIZER;
    count_rounds(model);
    model_take_steps(model, handover, by_ranges);
    shares_end_turn(&model->trace->stretch);
    bool steps_grew = model_find_serving_steps(model, by_ranges);
    if (!by_ranges || steps_grew)
        place_host_events(model, by_ranges);
    place_memory_events(model, by_ranges);
    if (end_steps_at_pauses(model))
        release_events_after_pauses(model);
    if (!handover)
        count_rounds(model);
}

static void measure_step(const Model *model, Step *step, int64_t work_end_ns)
{
    int64_t until_ns = step->is_last ? value_max(step->end_ns, work_end_ns) : step[1].start_ns;
    step->wall_ns = value_min(until_ns, pause_after(model->trace, step->start_ns)) - step->start_ns;
}

void model_measure_steps_by_nodes(Model *model)
{
    int64_t *work_ends_ns = memory_new(model->steps.count, sizeof *work_ends_ns);
    for (size_t i = 0; i < model->steps.count; i++)
        work_ends_ns[i] = UNKNOWN;
    MODEL_FOR_EACH (i, event, node, model, device)
        if (node->step != NONE && !(event->flags & DEVICE_UNTIMED))
            work_ends_ns[node->step] = value_max(work_ends_ns[node->step], event->end_ns);
    for (size_t i = 0; i < model->steps.count; i++)
        measure_step(model, &model->steps.items[i], work_ends_ns[i]);
    free(work_ends_ns);
}

void model_measure_steps(Model *model, int64_t last_work_ns)
{
    if (model->trace->pauses.count > 0) {
        model_measure_steps_by_nodes(model);
        return;
    }
    ARRAY_FOR_EACH (step, &model->steps)
        measure_step(model, step, last_work_ns);
}
