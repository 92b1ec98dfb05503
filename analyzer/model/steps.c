/* Lists the steps, from their ranges or from --step-at, and works out how long each lasts. */
#include "model/steps.h"

#include "base/text.h"
#include "model/pauses.h"
#include "model/stages.h"

#include <stdlib.h>

static void add_step(Model *model, int64_t number, int64_t start_ns, int64_t end_ns, uint32_t host_event)
{
    Step step = {.number = number, .start_ns = start_ns, .end_ns = end_ns, .host_event = host_event};
    if (number == UNKNOWN)
        step.number = model->steps.count;
    *array_push(&model->steps) = step;
}

uint32_t model_add_step(Model *model, uint32_t host_event)
{
    const HostEvent *event = &model->trace->host.items[host_event];
    add_step(model, step_number_in(model_name(model, event->name)), event->start_ns, event->end_ns,
             host_event);
    return model->steps.count - 1;
}

static void add_matches(Model *model, const char *pattern)
{
    const Trace *trace = model->trace;
    bool *matches = memory_new(names_limit(&trace->names), sizeof *matches);
    for (NameId name = 0; name < names_limit(&trace->names); name++)
        matches[name] = text_matches(pattern, model_name(model, name));
    ARRAY_FOR_EACH (event, &trace->host)
        if (matches[event->name] && !(event->flags & HOST_CAPTURED))
            add_step(model, 0, event->start_ns, event->end_ns, event - trace->host.items);
    ARRAY_FOR_EACH (event, &trace->device) {
        uint32_t launch = model->device[event - trace->device.items].launch;
        if (event->type != EVENT_KERNEL || !matches[event->name])
            continue;
        if (launch != NONE)
            add_step(model, 0, trace->host.items[launch].start_ns, trace->host.items[launch].end_ns, launch);
        else if (!(event->flags & DEVICE_UNTIMED))
            add_step(model, 0, event->start_ns, event->start_ns, NONE);
    }
    free(matches);
}

static int compare_matches(const void *left, const void *right)
{
    const Step *a = left;
    const Step *b = right;
    if (a->start_ns != b->start_ns)
        return a->start_ns < b->start_ns ? -1 : 1;
    return (a->host_event > b->host_event) - (a->host_event < b->host_event);
}

/* If the pattern matches no whole name, it is searched for inside names, because a kernel's name includes its
 * arguments. A match that starts inside the previous match does not start a step. That happens when a range
 * launches a kernel of the same name. */
static void list_matching_steps(Model *model, const char *pattern)
{
    add_matches(model, pattern);
    if (model->steps.count == 0) {
        char *anywhere = memory_format("*%s*", pattern);
        add_matches(model, anywhere);
        free(anywhere);
    }
    if (model->steps.count == 0)
        return;
    Step *steps = model->steps.items;
    qsort(steps, model->steps.count, sizeof *steps, compare_matches);
    size_t kept = 1;
    for (size_t i = 1; i < model->steps.count; i++) {
        if (steps[i].start_ns < steps[kept - 1].end_ns || steps[i].start_ns == steps[kept - 1].start_ns)
            continue;
        steps[kept - 1].end_ns = steps[i].start_ns;
        steps[kept] = steps[i];
        steps[kept].number = kept;
        kept++;
    }
    model->steps.count = kept;
    steps[kept - 1].end_ns = value_max(model->end_ns, steps[kept - 1].start_ns + 1);
}

static void place_host_events(Model *model)
{
    StepCursor cursor = {.model = model};
    for (size_t i = 0; i < model->trace->host.count; i++)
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
    return model->trace->run.is_native ? STEPS_STATED : STEPS_FROM_IMPORTER;
}

/* The shim sees more than a trace holds, so a recording in which it found no whole step has none. */
static void choose_steps(Model *model, const ModelOptions *options)
{
    if (options->step_at) {
        model->steps.count = 0;
        list_matching_steps(model, options->step_at);
    } else if (model->steps.count > 0) {
        model->step_source = source_of_ranges(model, &options->phase_rules);
    } else if (!model->trace->run.is_native && model_infer_steps(model)) {
        model->step_source = STEPS_FROM_OPTIMIZER;
    }
}

void model_find_steps(Model *model, const ModelOptions *options)
{
    choose_steps(model, options);
    bool by_ranges = !options->step_at && model->step_source != STEPS_FROM_OPTIMIZER;
    if (!by_ranges)
        place_host_events(model);
    place_memory_events(model, by_ranges);
    if (end_steps_at_pauses(model))
        release_events_after_pauses(model);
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
