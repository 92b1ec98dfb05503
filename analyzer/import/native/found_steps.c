#include "import/native/found_steps.h"

#include "model/serving_labels.h"
#include "model/step_boundaries.h"

#include <inttypes.h>
#include <stdio.h>

void found_steps_add(FoundSteps *steps, uint32_t cause, FoundStep step)
{
    if (cause < steps->cause)
        return;
    if (cause > steps->cause)
        steps->list.count = 0;
    steps->cause = cause;
    if (steps->list.count && steps->list.items[steps->list.count - 1].number == step.number)
        steps->list.count--;
    *array_push(&steps->list) = step;
}

static void add_event(Trace *trace, const FoundStep *found, EventType type, const char *name)
{
    *array_push(&trace->host) =
        (HostEvent){.start_ns = found->start_ns,
                    .end_ns = found->end_ns,
                    .name = found->label != NO_NAME ? found->label : names_add(&trace->names, name),
                    .detail = NONE,
                    .thread = found->thread,
                    .type = type};
}

void found_evaluations_place(FoundSteps *evaluations, Trace *trace, FirstEvents first)
{
    if (!step_list_sort(evaluations))
        return;
    step_list_nest(evaluations, trace, first.host);
    ARRAY_FOR_EACH (evaluation, &evaluations->list)
        add_event(trace, evaluation, EVENT_EVALUATION, event_type_name(EVENT_EVALUATION));
}

/* An engine that the shim does not know, such as TensorRT-LLM, labels its steps with NVTX. Those labels say
 * more than the calls of its model do. */
static bool has_better_steps(const FoundSteps *steps, const Trace *trace, size_t first_event)
{
    bool are_plain_calls = steps->cause <= KSPAN_AFTER_CALL;
    ARRAY_FOR_EACH (step, &steps->list)
        are_plain_calls &= step->label == NO_NAME;
    for (size_t i = first_event; i < trace->host.count; i++) {
        const HostEvent *event = &trace->host.items[i];
        if (event->type == EVENT_STEP || (are_plain_calls && event->type == EVENT_RANGE &&
                                          serving_is_label(names_text(&trace->names, event->name))))
            return true;
    }
    return false;
}

void found_steps_place(FoundSteps *steps, Trace *trace, FirstEvents first, const RangeSet *kept,
                       int64_t clock_offset_ns)
{
    if (!step_list_sort(steps) || has_better_steps(steps, trace, first.host))
        return;
    step_boundaries_adjust(steps, trace, first);
    int64_t last_ns = step_list_nest(steps, trace, first.host);
    ARRAY_FOR_EACH (step, &steps->list) {
        /* The step after the last mark is cut off by the end of the program. Drop it if it is empty. */
        if (steps->cause == KSPAN_AFTER_MARK && step + 1 == step_end && step->start_ns >= last_ns)
            break;
        int64_t end_ns = step->end_ns - clock_offset_ns;
        if (range_set_outside(kept, end_ns, end_ns + 1) > 0)
            continue;
        char name[32];
        snprintf(name, sizeof name, "step %" PRId64, step->number);
        add_event(trace, step, EVENT_STEP, name);
    }
}
