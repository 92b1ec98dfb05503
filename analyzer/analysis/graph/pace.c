#include "analysis/graph/pace.h"

bool pace_pauses_after(const Model *model, size_t step)
{
    const Step *steps = model->steps.items;
    return step + 1 < model->steps.count &&
           range_set_within(&model->trace->pauses, steps[step].start_ns, steps[step + 1].start_ns) > 0;
}

/* As in the `steps` table, the time between two steps belongs to the first. */
static int64_t host_done_ns(const Model *model, size_t index)
{
    const Step *step = &model->steps.items[index];
    bool is_last = index + 1 == model->steps.count || pace_pauses_after(model, index);
    return is_last ? step->end_ns : value_max(step->end_ns, step[1].start_ns);
}

static void add_device_work(StepPace steps[], const Model *model)
{
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (node->step == NONE || event->flags & DEVICE_UNTIMED || event->end_ns < steps[node->step].done_ns)
            continue;
        steps[node->step].done_ns = event->end_ns;
        steps[node->step].last_work = i;
    }
}

static void follow_previous(StepPace steps[], const Model *model, size_t index)
{
    StepPace *step = &steps[index];
    const StepPace *previous = step - 1;
    bool afresh = pace_pauses_after(model, index - 1);
    step->from_ns = afresh ? value_max(step->from_ns, previous->done_ns) : previous->done_ns;
    if (step->done_ns < step->from_ns) {
        step->done_ns = step->from_ns;
        step->last_work = previous->last_work;
    }
}

StepPace *pace_of_steps(const Model *model)
{
    StepPace *steps = memory_new(model->steps.count, sizeof *steps);
    for (size_t i = 0; i < model->steps.count; i++)
        steps[i] = (StepPace){
            .from_ns = model->steps.items[i].start_ns, .done_ns = host_done_ns(model, i), .last_work = NONE};
    if (model->steps.count > 0)
        add_device_work(steps, model);
    for (size_t i = 0; i < model->steps.count; i++) {
        if (i > 0)
            follow_previous(steps, model, i);
        steps[i].length_ns = range_set_outside(&model->trace->pauses, steps[i].from_ns, steps[i].done_ns);
    }
    return steps;
}

void pace_add_time(RangeSet *time, const Model *model, const StepPace *pace)
{
    for (int64_t from_ns = pace->from_ns, until_ns; from_ns < pace->done_ns; from_ns = until_ns) {
        until_ns = pace->done_ns;
        if (!range_set_holds(&model->trace->pauses, from_ns, &until_ns))
            range_set_add(time, from_ns, until_ns);
    }
}
