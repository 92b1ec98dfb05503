#include "analysis/graph/pace.h"

#include "model/recorded_time.h"
#include "model/serving_steps.h"

enum {
    LEAST_HELD_UP_NS = 1000000
};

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

static bool follows_unrecorded_step(const Model *model, uint32_t step)
{
    const ServingLabel *label = model_label_of(model, step);
    const Trace *trace = model->trace;
    if (!label || label->engine == ENGINE_GENERATE)
        return false;
    if (step == 0)
        return !trace->run.is_native || trace->run.began_late;
    return trace_stops_recording(trace, model->steps.items[step - 1].start_ns,
                                 model->steps.items[step].start_ns);
}

/* The GPU runs work from before the trace if it seems idle while a step's first work is queued. */
static void skip_earlier_work(StepPace steps[], const Model *model)
{
    int64_t busy_until_ns = UNKNOWN;
    uint32_t skipped = NONE;
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (event->flags & DEVICE_UNTIMED)
            break;
        if (node->launch != NONE && node->step != skipped && follows_unrecorded_step(model, node->step)) {
            const HostEvent *call = &model->trace->host.items[node->launch];
            int64_t queued_ns = event->type == EVENT_KERNEL ? call->end_ns : call->start_ns;
            if (event->start_ns - value_max(queued_ns, busy_until_ns) >= LEAST_HELD_UP_NS) {
                steps[node->step].from_ns = event->start_ns;
                skipped = node->step;
            } else if (work_multiplies_matrices(node->category)) {
                skipped = node->step;
            }
        }
        busy_until_ns = value_max(busy_until_ns, event->end_ns);
    }
}

static bool overlaps_neighbor(const Model *model, size_t index)
{
    const Step *step = &model->steps.items[index];
    return (index > 0 && step[-1].end_ns > step->start_ns) ||
           (index + 1 < model->steps.count && step->end_ns > step[1].start_ns);
}

StepPace *pace_of_steps(const Model *model)
{
    StepPace *steps = memory_new(model->steps.count, sizeof *steps);
    for (size_t i = 0; i < model->steps.count; i++)
        steps[i] = (StepPace){
            .from_ns = model->steps.items[i].start_ns, .done_ns = host_done_ns(model, i), .last_work = NONE};
    if (model->steps.count > 0)
        add_device_work(steps, model);
    if (model->serving)
        skip_earlier_work(steps, model);
    for (size_t i = 0; i < model->steps.count; i++) {
        int64_t own_ns = steps[i].done_ns - steps[i].from_ns;
        if (i > 0)
            follow_previous(steps, model, i);
        steps[i].length_ns = range_set_outside(&model->trace->pauses, steps[i].from_ns, steps[i].done_ns);
        steps[i].latency_ns = overlaps_neighbor(model, i) ? own_ns : steps[i].length_ns;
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
