#include "analysis/framework/counting.h"

#include "model/operators.h"

#include <math.h>
#include <stdlib.h>

bool counting_is_possible(const Model *model)
{
    ARRAY_FOR_EACH (detail, &model->trace->details)
        if (detail->shape != NO_NAME || detail->flops != UNKNOWN)
            return true;
    return false;
}

static bool apply_builtin_formula(const Model *model, const HostEvent *event, FormulaChoice formula,
                                  Work *work)
{
    Operands operands;
    bool has_operands = formula_needs_operands(formula) && model_operands(model, event, &operands);
    return formula_apply(formula, has_operands ? &operands : NULL, work);
}

/* Returns the value for Counting.of. The result of the user's own formula, which the trace stores, comes
 * before the built-in formula. */
static uint32_t count_event(Counting *counting, const Model *model, const HostEvent *event,
                            FormulaChoice formula)
{
    HostDetail detail =
        event->detail == NONE ? host_detail_empty() : model->trace->details.items[event->detail];
    Work work = {value_max(detail.macs, 0), detail.flops};
    if (work.flops == UNKNOWN) {
        if (event->type == EVENT_MODULE)
            return COUNTS_NOTHING;
        if (!apply_builtin_formula(model, event, formula, &work))
            return UNCOUNTED;
    }
    *array_push(&counting->works) = work;
    return counting->works.count - 1;
}

/* Events with the same name and the same inputs have the same count, so it is cached. */
static void count_outermost(Counting *counting, const Model *model)
{
    FormulaChoice *formulas = model_operator_formulas(model);
    IdMap seen = {0};
    ARRAY(uint32_t) cached = {0};
    for (size_t i = 0; i < model->trace->host.count; i++) {
        const HostEvent *event = &model->trace->host.items[i];
        uint32_t parent = model->host[i].parent;
        if (parent != NONE && (counting->of[parent] == COUNTED_ABOVE || counting_work(counting, parent))) {
            counting->of[i] = COUNTED_ABOVE;
        } else if (event->type == EVENT_OPERATOR || event->type == EVENT_MODULE) {
            uint32_t *index = id_map_at(&seen, (uint64_t)event->type << 32 | event->name, event->detail);
            if (*index == NONE) {
                *index = cached.count;
                *array_push(&cached) = count_event(counting, model, event, formulas[event->name]);
            }
            counting->of[i] = cached.items[*index]; // NOLINT(clang-analyzer-core.NullDereference)
        } else {
            counting->of[i] = COUNTS_NOTHING;
        }
    }
    array_free(&cached);
    id_map_free(&seen);
    free(formulas);
}

enum {
    CALLS_OPERATOR = 1 << 0,
    CALLS_ARITHMETIC = 1 << 1,
};

/* A backward node, such as ViewBackward0, computes only through the operators that it calls. If it calls
 * none, it computes nothing. */
static bool is_backward_node(const Model *model, uint32_t event)
{
    uint32_t parent = model->host[event].parent;
    return parent != NONE && model->trace->host.items[parent].type == EVENT_BACKWARD &&
           !model_name_is(model, model->trace->host.items[event].name, NAME_ATEN);
}

/* A module that calls no operator and no other module may still compute something that the trace does not
 * show. Identity and an empty Sequential are known not to. */
static bool may_compute_unrecorded(const Model *model, uint32_t event)
{
    const Trace *trace = model->trace;
    uint32_t detail = trace->host.items[event].detail;
    uint32_t module = detail == NONE ? NONE : trace->details.items[detail].module;
    NameId name =
        module == NONE ? trace->host.items[event].name : trace->framework.modules.items[module].class_name;
    return !model_name_is(model, name, NAME_PASSES_THROUGH);
}

/* Visits children before their parents, so `below` tells what each event calls, at any depth. */
static void find_uncounted(Counting *counting, const Model *model)
{
    uint8_t *below = memory_zeroed(model->trace->host.count, 1);
    for (size_t i = model->trace->host.count; i-- > 0;) {
        uint32_t *own = &counting->of[i], parent = model->host[i].parent;
        EventType type = model->trace->host.items[i].type;
        if (*own == UNCOUNTED && (below[i] & CALLS_ARITHMETIC || is_backward_node(model, i)))
            *own = COUNTS_NOTHING;
        else if (*own == COUNTS_NOTHING && type == EVENT_MODULE && !below[i] &&
                 may_compute_unrecorded(model, i))
            *own = UNCOUNTED;
        const Work *work = counting_work(counting, i);
        if (parent != NONE)
            below[parent] |= below[i] |
                             (type == EVENT_OPERATOR || type == EVENT_MODULE ? CALLS_OPERATOR : 0) |
                             (*own == UNCOUNTED || (work && work->flops > 0) ? CALLS_ARITHMETIC : 0);
    }
    free(below);
}

Counting counting_of(const Model *model)
{
    Counting counting = {.of = memory_new(model->trace->host.count, sizeof *counting.of)};
    count_outermost(&counting, model);
    find_uncounted(&counting, model);
    if (model->trace->captures.count > 0) {
        bool *counted = memory_new(model->trace->host.count, sizeof *counted);
        for (size_t i = 0; i < model->trace->host.count; i++)
            counted[i] = counting.of[i] <= UNCOUNTED;
        counting.replays = replays_of(model, counted);
        free(counted);
    }
    return counting;
}

void counting_release(Counting *counting)
{
    free(counting->of);
    array_free(&counting->works);
    replays_release(&counting->replays);
}

double counting_rate(int64_t flops, int64_t cpu_ns, int64_t device_ns)
{
    int64_t time_ns = device_ns == 0 ? cpu_ns : device_ns;
    return flops > 0 && time_ns > 0 ? 1e9 * flops / time_ns : NAN;
}
