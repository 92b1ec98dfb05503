/* Lists the steps, from their ranges or from --step-at, and works out how long each lasts. */
#include "model/steps.h"

#include "base/text.h"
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

static void replace_steps(Model *model, const char *pattern)
{
    model->steps.count = 0;
    list_matching_steps(model, pattern);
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

void model_find_steps(Model *model, const char *step_at)
{
    if (step_at)
        replace_steps(model, step_at);
    count_rounds(model);
    place_memory_events(model, !step_at);
}

void model_measure_steps(Model *model, int64_t last_work_ns)
{
    for (size_t i = 0; i < model->steps.count; i++) {
        Step *step = &model->steps.items[i];
        int64_t until_ns =
            i + 1 < model->steps.count ? step[1].start_ns : value_max(step->end_ns, last_work_ns);
        step->wall_ns = until_ns - step->start_ns;
    }
}
