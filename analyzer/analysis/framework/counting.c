#include "analysis/framework/counting.h"

#include "model/operators.h"
#include "model/serving_steps.h"

#include <math.h>
#include <stdlib.h>

bool counting_is_possible(const Model *model)
{
    ARRAY_FOR_EACH (detail, &model->trace->details)
        if (detail->shape != NO_NAME || detail->flops != UNKNOWN)
            return true;
    return false;
}

NameId counting_batch_of(const Model *model, uint32_t host_event, FormulaChoice formula, ServingBatch *batch)
{
    *batch = (ServingBatch){0};
    return formula_needs_batch(formula) ? model_serving_batch(model, host_event, batch) : NO_NAME;
}

bool counting_apply(const Model *model, const HostEvent *event, FormulaChoice formula,
                    const ServingBatch *batch, Work *work)
{
    HostDetail detail = trace_detail_of(model->trace, event);
    *work = (Work){value_max(detail.macs, 0), detail.flops};
    if (work->flops != UNKNOWN || event->type == EVENT_MODULE)
        return work->flops != UNKNOWN;
    Operands operands;
    bool has_operands = formula_needs_operands(formula) && model_operands(model, event, &operands);
    operands.batch = *batch;
    return formula_apply(formula, has_operands ? &operands : NULL, work);
}

/* Returns the value for Counting.of. */
static uint32_t count_event(Counting *counting, const Model *model, const HostEvent *event,
                            FormulaChoice formula, const ServingBatch *batch)
{
    Work work;
    if (!counting_apply(model, event, formula, batch, &work))
        return event->type == EVENT_MODULE ? COUNTS_NOTHING : UNCOUNTED;
    *array_push(&counting->works) = work;
    return counting->works.count - 1;
}

/* Events with the same name and the same inputs have the same count, so it is cached. */
static void count_outermost(Counting *counting, const Model *model, const FormulaChoice formulas[])
{
    IdMap seen = {0};
    ARRAY(uint32_t) cached = {0};
    for (size_t i = 0; i < model->trace->host.count; i++) {
        const HostEvent *event = &model->trace->host.items[i];
        uint32_t parent = model->host[i].parent;
        if (parent != NONE && (counting->of[parent] == COUNTED_ABOVE || counting_work(counting, parent) ||
                               formulas[model->trace->host.items[parent].name].is_sparse)) {
            counting->of[i] = COUNTED_ABOVE;
        } else if (event->type == EVENT_OPERATOR || event->type == EVENT_MODULE) {
            ServingBatch batch;
            uint64_t label = counting_batch_of(model, i, formulas[event->name], &batch);
            uint32_t *index =
                id_map_at(&seen, (uint64_t)event->type << 32 | event->name, label << 32 | event->detail);
            if (*index == NONE) {
                *index = cached.count;
                *array_push(&cached) = count_event(counting, model, event, formulas[event->name], &batch);
            }
            counting->of[i] = cached.items[*index]; // NOLINT(clang-analyzer-core.NullDereference)
        } else {
            counting->of[i] = COUNTS_NOTHING;
        }
    }
    array_free(&cached);
    id_map_free(&seen);
}

/* What lies below an event, at any depth. */
enum {
    CALLS_OPERATOR = 1 << 0,
    CALLS_ARITHMETIC = 1 << 1, /* an operator that computes, whether or not it is counted */
    CALLS_UNCOUNTED = 1 << 2,
    CALLS_SPARSE = 1 << 3,
    CALLS_KERNEL = 1 << 4,
    HAS_OWN_KERNEL = 1 << 5,         /* no other operator lies between it and that kernel's launch */
    HAS_UNCOUNTED_OVERLOAD = 1 << 6, /* a child of the same name, as aten::sort has */
    ONLY_ONE_LEVEL = HAS_OWN_KERNEL | HAS_UNCOUNTED_OVERLOAD
};

/* Unless it launches a kernel itself, a backward node, such as ViewBackward0, computes only through the
 * operators that it calls. If it calls none, it computes nothing. */
static bool is_backward_node(const Model *model, uint32_t event)
{
    uint32_t parent = model->host[event].parent;
    return parent != NONE && model->trace->host.items[parent].type == EVENT_BACKWARD &&
           !model_is_aten(model, event);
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

/* Whether the recorder made the operator from a frame of a call's stack. */
static bool is_stack_frame(const Model *model, uint32_t event)
{
    const Trace *trace = model->trace;
    uint32_t detail = trace->host.items[event].detail;
    return trace->run.is_native && (detail == NONE || trace->details.items[detail].shape == NO_NAME);
}

/* Whether an operator that could not be counted does no arithmetic but that of the operators below it. On the
 * host, only its name can show that. On a device, so can its kernels. Of PyTorch's own operators that nest,
 * such as the variants of a convolution, only the innermost is listed. An extension's operator is listed too,
 * since that is the name which its users know. */
static bool only_wraps(const Model *model, uint32_t event, FormulaChoice formula, unsigned below)
{
    if (below & HAS_UNCOUNTED_OVERLOAD)
        return true;
    if (below & HAS_OWN_KERNEL)
        return false;
    if (is_backward_node(model, event))
        return true;
    if (!(below & CALLS_ARITHMETIC))
        return false;
    if (formula.kind == FORMULA_COMPOSITE || formula.kind == FORMULA_ON_LISTS)
        return true;
    if (!(below & CALLS_UNCOUNTED))
        return below & CALLS_KERNEL;
    return formula.kind == FORMULA_ON_TENSORS || (formula.is_builtin && below & CALLS_KERNEL) ||
           is_stack_frame(model, event);
}

/* A formula reads the shapes, and those do not tell how many elements a sparse tensor has. */
static bool is_on_sparse_tensors(const Counting *counting, const Model *model, uint32_t index, unsigned below)
{
    const Work *work = counting_work(counting, index);
    uint32_t detail = model->trace->host.items[index].detail;
    return below & CALLS_SPARSE && work && work->flops > 0 &&
           model->trace->details.items[detail].flops == UNKNOWN;
}

/* Returns the event's value for Counting.of, given what lies below it. */
static uint32_t reconsider(const Counting *counting, const Model *model, uint32_t index,
                           FormulaChoice formula, unsigned below)
{
    uint32_t value = counting->of[index];
    if (value == UNCOUNTED)
        return only_wraps(model, index, formula, below) ? COUNTS_NOTHING : UNCOUNTED;
    if (value == COUNTS_NOTHING && model->trace->host.items[index].type == EVENT_MODULE)
        return !(below & CALLS_OPERATOR) && may_compute_unrecorded(model, index) ? UNCOUNTED : COUNTS_NOTHING;
    return is_on_sparse_tensors(counting, model, index, below) ? UNCOUNTED : value;
}

/* What the event itself adds to what lies below its parent. */
static unsigned seen_from_above(const Counting *counting, uint32_t index, EventType type,
                                FormulaChoice formula)
{
    const Work *work = counting_work(counting, index);
    return (type == EVENT_OPERATOR || type == EVENT_MODULE ? CALLS_OPERATOR : 0) |
           (counting->of[index] == UNCOUNTED ? CALLS_ARITHMETIC | CALLS_UNCOUNTED : 0) |
           (work && work->flops > 0 ? CALLS_ARITHMETIC : 0) | (formula.is_sparse ? CALLS_SPARSE : 0);
}

static uint8_t *mark_kernels(const Model *model)
{
    uint8_t *below = memory_zeroed(model->trace->host.count, 1);
    MODEL_FOR_EACH (i, event, node, model, device) {
        uint32_t owner =
            event->type == EVENT_KERNEL && !node->communicates ? model_device_operator(model, node) : NONE;
        if (owner != NONE)
            below[owner] = HAS_OWN_KERNEL | CALLS_KERNEL;
    }
    return below;
}

/* Visits children before their parents, so `below` is complete when an event is reached. */
static void find_uncounted(Counting *counting, const Model *model, const FormulaChoice formulas[])
{
    uint8_t *below = mark_kernels(model);
    for (size_t i = model->trace->host.count; i-- > 0;) {
        const HostEvent *event = &model->trace->host.items[i];
        uint32_t parent = model->host[i].parent;
        counting->of[i] = reconsider(counting, model, i, formulas[event->name], below[i]);
        if (parent == NONE)
            continue;
        below[parent] |=
            (below[i] & ~ONLY_ONE_LEVEL) | seen_from_above(counting, i, event->type, formulas[event->name]);
        if (model->trace->host.items[parent].name == event->name &&
            (counting->of[i] == UNCOUNTED || below[i] & HAS_UNCOUNTED_OVERLOAD))
            below[parent] |= HAS_UNCOUNTED_OVERLOAD;
    }
    free(below);
}

Counting *counting_of(const Model *model)
{
    Counting *counting = memory_zeroed(1, sizeof *counting);
    counting->of = memory_new(model->trace->host.count, sizeof *counting->of);
    FormulaChoice *formulas = model_operator_formulas(model);
    count_outermost(counting, model, formulas);
    find_uncounted(counting, model, formulas);
    free(formulas);
    if (model->trace->captures.count > 0) {
        bool *counted = memory_new(model->trace->host.count, sizeof *counted);
        for (size_t i = 0; i < model->trace->host.count; i++)
            counted[i] = counting->of[i] <= UNCOUNTED;
        counting->replays = replays_of(model, counted);
        free(counted);
    }
    return counting;
}

void counting_free(Counting *counting)
{
    if (!counting)
        return;
    free(counting->of);
    array_free(&counting->works);
    replays_release(&counting->replays);
    free(counting);
}

double counting_rate(int64_t flops, int64_t cpu_ns, int64_t device_ns)
{
    int64_t time_ns = device_ns == 0 ? cpu_ns : device_ns;
    return flops > 0 && flops < INT64_MAX && time_ns > 0 ? 1e9 * flops / time_ns : NAN;
}
