/* Infers the steps of a trace that marks none from its optimizers, by the rules of the PyTorch shim.
 *
 * A step lasts from the work that leads up to an update until one of its optimizers runs again. So passes
 * that accumulate gradients are one step, and so are the turns of a GAN's optimizers D and G:
 *
 *     fetch  forward  backward  D.step  forward  backward  G.step  loss.item()  fetch  forward ...
 *     |------------------------- step 0 ---------------------------------------|--- step 1
 *
 * step_boundaries.h then divides the time between two steps, here loss.item(). No host event is added, so an
 * export holds what the trace held, and its steps are inferred again. */
#include "model/pauses.h"
#include "model/step_boundaries.h"
#include "model/steps.h"
#include "model/updates.h"

#include <stdlib.h>

enum {
    MOST_LEAD_IN_EVENTS = 4096 /* how far before a first step its lead-in is looked for */
};

/* The host events with which a step's work begins and ends. */
typedef struct {
    uint32_t first, last;
} StepEvents;

typedef struct {
    const Model *model;
    FoundSteps steps;         /* sorted, as the updates are */
    ARRAY(StepEvents) events; /* parallel to the steps */
    IdMap last_steps;         /* (thread, optimizer) -> the latest step in which it ran */
    bool has_backward;        /* the latest step has a backward pass */
    bool was_skipped;         /* its last update was skipped */
} Grouping;

/* `last_step` is the latest step in which the update's optimizer ran, or NONE. An optimizer that first runs
 * after several steps, on a batch of its own, begins a new stage of training. Two updates with no backward
 * pass between them apply the gradients of one pass. */
static bool extends_step(const Grouping *grouping, const Update *update, uint32_t last_step)
{
    const Trace *trace = grouping->model->trace;
    size_t count = grouping->steps.list.count;
    const FoundStep *step = count ? &grouping->steps.list.items[count - 1] : NULL;
    if (!step || step->thread != update->thread || update->is_skipped || grouping->was_skipped ||
        pause_after(trace, step->start_ns) < trace->host.items[update->event].start_ns)
        return false;
    if (last_step == NONE)
        return step->number == 0 || !update->has_fetch;
    return last_step != count - 1 || (grouping->has_backward && !update->has_backward);
}

static void begin_step(Grouping *grouping, const Update *update)
{
    size_t count = grouping->steps.list.count;
    const FoundStep *previous = count ? &grouping->steps.list.items[count - 1] : NULL;
    FoundStep step = {.start_ns = grouping->model->trace->host.items[update->first_event].start_ns,
                      .number = previous && previous->thread == update->thread ? previous->number + 1 : 0,
                      .thread = update->thread};
    array_push(&grouping->events)->first = update->first_event;
    *array_push(&grouping->steps.list) = step;
    grouping->has_backward = false;
}

static void add_update(Grouping *grouping, const Update *update)
{
    uint32_t *last_step = id_map_at(&grouping->last_steps, update->thread, update->optimizer);
    if (!extends_step(grouping, update, *last_step))
        begin_step(grouping, update);
    *last_step = grouping->steps.list.count - 1;
    FoundStep *step = &grouping->steps.list.items[*last_step];
    step->end_ns = grouping->model->trace->host.items[update->event].end_ns;
    grouping->events.items[*last_step].last = update->event;
    grouping->has_backward |= update->has_backward;
    grouping->was_skipped = update->is_skipped;
}

static Grouping group_updates(const Model *model)
{
    Grouping grouping = {.model = model, .steps.cause = KSPAN_AFTER_OPTIMIZER};
    Updates updates = updates_find(model);
    ARRAY_FOR_EACH (update, &updates)
        add_update(&grouping, update);
    array_free(&updates);
    id_map_free(&grouping.last_steps);
    return grouping;
}

static StepEvents events_of(const Grouping *grouping, const FoundStep *step)
{
    return grouping->events.items[step - grouping->steps.list.items];
}

/* Returns the last outermost operator or phase before `event` on the step's thread, or NONE. */
static uint32_t call_before(const Grouping *grouping, const FoundStep *step, uint32_t event)
{
    const Model *model = grouping->model;
    const HostEvent *events = model->trace->host.items;
    while (event-- > 0 && events_of(grouping, step).first - event <= MOST_LEAD_IN_EVENTS &&
           pause_after(model->trace, events[event].start_ns) >= step->start_ns) {
        uint32_t parent = model->host[event].parent;
        if (events[event].thread == step->thread &&
            (events[event].type == EVENT_OPERATOR || event_type_is_phase(events[event].type)) &&
            model_operator_of(model, parent) == NONE &&
            (parent == NONE || model->host[parent].phase == NO_PHASE))
            return event;
    }
    return NONE;
}

/* A first step has no gap before it to divide. It gets the calls that repeat the lead-in of the next step,
 * such as zero_grad() and the move of a batch, and so none of the program's set-up. With no next step it gets
 * all. */
static void add_lead_in(const Grouping *grouping, FoundStep *step, const FoundStep *next)
{
    const HostEvent *events = grouping->model->trace->host.items;
    if (events[events_of(grouping, step).first].type == EVENT_DATALOADER)
        return;
    uint32_t expected = next ? events_of(grouping, next).first : NONE;
    for (uint32_t call = events_of(grouping, step).first;
         (call = call_before(grouping, step, call)) != NONE;) {
        if (next &&
            ((expected = call_before(grouping, next, expected)) == NONE ||
             events[expected].start_ns < next->start_ns || events[expected].name != events[call].name))
            return;
        step->start_ns = events[call].start_ns;
    }
}

static void add_lead_ins(Grouping *grouping)
{
    FoundSteps *steps = &grouping->steps;
    ARRAY_FOR_EACH (step, &steps->list) {
        const FoundStep *previous = found_step_neighbor(steps, step, -1);
        if (!previous || pause_after(grouping->model->trace, previous->start_ns) < step->start_ns)
            add_lead_in(grouping, step, found_step_neighbor(steps, step, 1));
    }
}

bool model_infer_steps(Model *model)
{
    Grouping grouping = group_updates(model);
    if (grouping.steps.list.count == 0)
        return false;
    step_boundaries_adjust(&grouping.steps, model->trace, (FirstEvents){0});
    add_lead_ins(&grouping);
    step_list_nest(&grouping.steps, model->trace, 0);
    ARRAY_FOR_EACH (step, &grouping.steps.list)
        *array_push(&model->steps) = (Step){.number = step->number,
                                            .start_ns = step->start_ns,
                                            .end_ns = value_max(step->end_ns, step->start_ns),
                                            .host_event = events_of(&grouping, step).last};
    model_sort_steps(model);
    array_free(&grouping.steps.list);
    array_free(&grouping.events);
    return true;
}
