/* Times here are those of work. Waiting grows when anything else gets faster, so it is taken out of whatever
 * holds it: blocking calls and collectives on the host, and kernels that communicate on the device. */
#include "compare/sources.h"

#include <stdlib.h>

enum {
    CPU,
    DEVICE,
    CALLS
};

typedef struct {
    int64_t waiting_ns, device_work_ns, children_ns;
} Inside;

typedef struct {
    Ledger *ledger;
    const Model *model;
    Inside *inside; /* of each host event */
    uint32_t step_entry;
} Survey;

static bool communicates(Survey *survey, const HostEvent *event)
{
    return event->type == EVENT_COMMUNICATION ||
           (event->type == EVENT_OPERATOR && model_communicates(survey->model, event));
}

static bool waits(Survey *survey, const HostEvent *event)
{
    return event->type == EVENT_RUNTIME ? call_kind_may_block(model_call_kind(survey->model, event))
                                        : communicates(survey, event);
}

static int64_t device_time(const Model *model, int64_t time_ns)
{
    return model->device_timed ? time_ns : UNKNOWN;
}

static void add_to_phase(Survey *survey, EventType phase, uint32_t step, int64_t cpu_ns, int64_t device_ns)
{
    if (phase != NO_PHASE)
        ledger_add(survey->ledger, ledger_entry_named(survey->ledger, GROUP_PHASE, event_type_name(phase)),
                   step, (Amounts){{cpu_ns, device_time(survey->model, device_ns)}});
}

static void charge_device_work(Survey *survey)
{
    const Model *model = survey->model;
    for (size_t i = 0; model->device_timed && i < model->trace->device.count; i++) {
        const DeviceNode *node = &model->device[i];
        if (node->communicates || !ledger_counts(survey->ledger, node->step))
            continue;
        int64_t time_ns = model->trace->device.items[i].end_ns - model->trace->device.items[i].start_ns;
        if (node->launch != NONE)
            survey->inside[node->launch].device_work_ns =
                value_add(survey->inside[node->launch].device_work_ns, time_ns);
        add_to_phase(survey, node->phase, node->step, UNKNOWN, time_ns);
        uint32_t owner = model_device_operator(model, node);
        if (owner != NONE)
            ledger_add(survey->ledger,
                       ledger_entry(survey->ledger, GROUP_OPERATOR, model->trace->host.items[owner].name),
                       node->step, (Amounts){{[CPU] = UNKNOWN, [DEVICE] = time_ns, [CALLS] = UNKNOWN}});
    }
}

static void add_up_trees(Survey *survey)
{
    const Model *model = survey->model;
    for (size_t i = model->trace->host.count; i-- > 0;) {
        const HostEvent *event = &model->trace->host.items[i];
        Inside *inside = &survey->inside[i];
        if (waits(survey, event))
            inside->waiting_ns = event->end_ns - event->start_ns;
        if (model->host[i].parent == NONE)
            continue;
        Inside *parent = &survey->inside[model->host[i].parent];
        parent->waiting_ns = value_add(parent->waiting_ns, inside->waiting_ns);
        parent->device_work_ns = value_add(parent->device_work_ns, inside->device_work_ns);
        parent->children_ns = value_add(parent->children_ns, event->end_ns - event->start_ns);
    }
}

static void measure_call(Survey *survey, const HostEvent *event, const HostNode *node)
{
    Ledger *ledger = survey->ledger;
    int64_t time_ns = node->flags & NODE_REPEATED ? 0 : event->end_ns - event->start_ns;
    ledger_add(ledger, ledger_entry(ledger, GROUP_CALL, event->name), node->step, (Amounts){{time_ns, 1}});
    bool lies_in_call =
        node->parent != NONE && survey->model->trace->host.items[node->parent].type == EVENT_RUNTIME;
    if (!lies_in_call && !(event->flags & HOST_CAPTURED))
        ledger_add(ledger, survey->step_entry, node->step,
                   (Amounts){{0, call_kind_launches(model_call_kind(survey->model, event)),
                              call_kind_synchronizes(model_call_kind(survey->model, event))}});
}

static void measure_event(Survey *survey, uint32_t index)
{
    Ledger *ledger = survey->ledger;
    const Trace *trace = survey->model->trace;
    const HostEvent *event = &trace->host.items[index];
    const HostNode *node = &survey->model->host[index];
    const Inside *inside = &survey->inside[index];
    int64_t time_ns = event->end_ns - event->start_ns;
    if (event->type == EVENT_RUNTIME) {
        measure_call(survey, event, node);
    } else if (event->type == EVENT_OPERATOR) {
        int64_t own_ns = communicates(survey, event) ? UNKNOWN : value_max(time_ns - inside->children_ns, 0);
        ledger_add(ledger, ledger_entry(ledger, GROUP_OPERATOR, event->name), node->step,
                   (Amounts){{own_ns, device_time(survey->model, 0), 1}});
    } else if (event->type == EVENT_RANGE) {
        bool outermost = !(node->flags & NODE_REPEATED);
        ledger_add(ledger, ledger_entry(ledger, GROUP_RANGE, event->name), node->step,
                   (Amounts){{outermost * value_max(time_ns - inside->waiting_ns, 0),
                              device_time(survey->model, outermost * inside->device_work_ns), 1}});
    } else if (event->type == EVENT_COMMUNICATION) {
        int64_t bytes = event->detail == NONE ? UNKNOWN : trace->details.items[event->detail].bytes;
        ledger_add(ledger, ledger_entry(ledger, GROUP_COLLECTIVE, event->name), node->step,
                   (Amounts){{1, bytes}});
    }
    /* A phase's outermost events carry all the waiting in it. */
    if (inside->waiting_ns > 0 &&
        (node->parent == NONE || survey->model->host[node->parent].phase == NO_PHASE))
        add_to_phase(survey, node->phase, node->step, -value_min(inside->waiting_ns, time_ns), 0);
}

void measure_host(Ledger *ledger)
{
    const Model *model = ledger->model;
    Survey survey = {
        .ledger = ledger,
        .model = model,
        .inside = memory_zeroed(model->trace->host.count, sizeof(Inside)),
        .step_entry = ledger_entry_named(ledger, GROUP_STEP, "step"),
    };
    ledger_add(ledger, survey.step_entry, NONE, (Amounts){{model->end_ns - model->start_ns}});
    ARRAY_FOR_EACH (step, &model->steps)
        ledger_add(ledger, survey.step_entry, step - model->steps.items, (Amounts){{step->wall_ns}});
    ARRAY_FOR_EACH (span, &model->phases)
        add_to_phase(&survey, span->phase, span->step, span->end_ns - span->start_ns, 0);
    charge_device_work(&survey);
    add_up_trees(&survey);
    for (size_t i = 0; i < model->trace->host.count; i++)
        if (ledger_counts(ledger, model->host[i].step))
            measure_event(&survey, i);

    free(survey.inside);
}
