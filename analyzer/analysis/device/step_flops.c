#include "analysis/device/step_flops.h"

#include "analysis/device/floors.h"
#include "analysis/graph/pace.h"

#include <math.h>
#include <stdlib.h>

enum {
    LEAST_COUNTED_DIVISOR = 10
};

typedef struct {
    const Model *model;
    const Counting *counting;
    StepFlops *steps;
    uint32_t *counted_by; /* for each host event, the event at or above it that a formula counted, or NONE */
    IdMap forward_calls;  /* the names and shapes of the operators that ran outside the backward pass */
    IdMap recorded_calls; /* the starts and threads of the calls that autograd recorded during a backward pass
                           */
    bool has_recorded_calls;
} FlopFinder;

/* Returns NULL for work outside the selected steps. */
static StepFlops *step_at(const FlopFinder *finder, uint32_t step)
{
    const Model *model = finder->model;
    if (model->steps.count == 0)
        return finder->steps;
    return step != NONE && model->steps.items[step].selected ? &finder->steps[step] : NULL;
}

static bool is_useful(const FlopFinder *finder, uint32_t index)
{
    const Trace *trace = finder->model->trace;
    const Work *work = counting_work(finder->counting, index);
    uint32_t detail = trace->host.items[index].detail;
    return work && (work->macs > 0 || (detail != NONE && trace->details.items[detail].flops > 0));
}

static bool autograd_recorded(FlopFinder *finder, const HostEvent *event)
{
    const Framework *framework = &finder->model->trace->framework;
    for (size_t i = 0; !finder->has_recorded_calls && i < framework->marks.count; i++)
        if (!framework->marks.items[i].backward)
            *id_map_at(&finder->recorded_calls, framework->marks.items[i].start_ns,
                       framework->marks.items[i].thread) = 0;
    finder->has_recorded_calls = true;
    return id_map_get(&finder->recorded_calls, event->start_ns, event->thread) != NONE;
}

/* A call in the backward pass is a recomputation if the forward pass made one with the same name and shapes,
 * and it is forward work: a module, attention, or an operator that autograd records. A gradient's own
 * products are not recorded, though with square weights they have the shapes of the forward pass. */
static bool is_recomputed(FlopFinder *finder, uint32_t index)
{
    const Model *model = finder->model;
    const HostEvent *event = &model->trace->host.items[index];
    NameId shape = event->detail == NONE ? NO_NAME : model->trace->details.items[event->detail].shape;
    if (model->host[index].phase != EVENT_BACKWARD) {
        *id_map_at(&finder->forward_calls, event->name, shape) = 0;
        return false;
    }
    return id_map_get(&finder->forward_calls, event->name, shape) != NONE &&
           (event->type == EVENT_MODULE ||
            model_name_kind(model, event->name).operator_work == CATEGORY_ATTENTION ||
            autograd_recorded(finder, event));
}

static void add_call(FlopFinder *finder, uint32_t index, bool recomputed, uint32_t step_index)
{
    StepFlops *step = step_at(finder, step_index);
    if (!step)
        return;
    int64_t *flops = recomputed ? &step->recomputed_flops : &step->flops;
    *flops = value_add(*flops, counting_work(finder->counting, index)->flops);
}

static void add_flops(FlopFinder *finder)
{
    const Model *model = finder->model;
    const Counting *counting = finder->counting;
    for (size_t i = 0; i < model->trace->host.count; i++) {
        uint32_t parent = model->host[i].parent;
        finder->counted_by[i] = counting_work(counting, i)         ? i
                                : counting->of[i] == COUNTED_ABOVE ? finder->counted_by[parent]
                                                                   : NONE;
        if (!is_useful(finder, i))
            continue;
        bool recomputed = is_recomputed(finder, i);
        if (!replays_captured(&counting->replays, i) && model->launched[i].kernel_ns > 0)
            add_call(finder, i, recomputed, model->host[i].step);
    }
    ARRAY_FOR_EACH (replay, &counting->replays.list)
        if (is_useful(finder, replay->event))
            add_call(finder, replay->event, is_recomputed(finder, replay->event),
                     model->host[replay->launch].step);
}

/* A graph's replay counts as an operator with no arithmetic, but that says nothing about its kernels. */
static bool has_formula(const FlopFinder *finder, const DeviceNode *node)
{
    const Model *model = finder->model;
    uint32_t call = device_node_call(node);
    uint32_t counted = call == NONE ? NONE : finder->counted_by[call];
    if (counted == NONE || model_call_kind(model, &model->trace->host.items[call]) == CALL_GRAPH_LAUNCH)
        return false;
    return !work_multiplies_matrices(node->category) || is_useful(finder, counted);
}

static void add_kernel(StepFlops *step, const FlopFinder *finder, const DeviceNode *node, int64_t time_ns)
{
    int64_t no_formula_ns = has_formula(finder, node) ? 0 : time_ns;
    step->kernel_ns = value_add(step->kernel_ns, time_ns);
    step->no_formula_ns = value_add(step->no_formula_ns, no_formula_ns);
    if (work_multiplies_matrices(node->category)) {
        step->matrix_ns = value_add(step->matrix_ns, time_ns);
        step->matrix_no_formula_ns = value_add(step->matrix_no_formula_ns, no_formula_ns);
        if (model_is_replayed(finder->model, node))
            step->graph_no_formula_ns = value_add(step->graph_no_formula_ns, no_formula_ns);
    }
}

static void add_device(StepFlops *step, const Device *device)
{
    int64_t peak = device_peak_flops(device);
    step->peak_flops_per_second = peak <= 0 || step->peak_flops_per_second == UNKNOWN
                                      ? UNKNOWN
                                      : value_add(step->peak_flops_per_second, peak);
}

static void add_kernels(FlopFinder *finder)
{
    const Model *model = finder->model;
    IdMap used = {0}; /* by step and device */
    Range span = {INT64_MAX, UNKNOWN};
    MODEL_FOR_EACH (i, event, node, model, device) {
        StepFlops *step = step_at(finder, node->step);
        if (!step || event->type != EVENT_KERNEL || event->flags & DEVICE_UNTIMED)
            continue;
        span.start_ns = work_multiplies_matrices(node->category) ? value_min(span.start_ns, event->start_ns)
                                                                 : span.start_ns;
        span.end_ns = value_max(span.end_ns, event->end_ns);
        if (node->communicates)
            continue;
        add_kernel(step, finder, node, event->end_ns - event->start_ns);
        uint32_t *seen =
            id_map_at(&used, step - finder->steps, model->trace->streams.items[event->stream].device);
        if (*seen == NONE)
            add_device(step, model_device_of(model, i));
        *seen = 0;
    }
    if (model->steps.count == 0 && span.start_ns < span.end_ns)
        finder->steps->time_ns = range_set_outside(&model->trace->pauses, span.start_ns, span.end_ns);
    id_map_free(&used);
}

/* Device events are in the order of their starts. */
static int64_t earlier_work_ns(const Model *model)
{
    int64_t start_ns = model->steps.items[0].start_ns, done_ns = start_ns;
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (event->flags & DEVICE_UNTIMED)
            continue;
        if (node->step != NONE && event->type == EVENT_KERNEL)
            return value_max(value_min(done_ns, event->start_ns) - start_ns, 0);
        if (node->step == NONE)
            done_ns = value_max(done_ns, event->end_ns);
    }
    return 0;
}

/* A step's wall time is the host's. Where the GPU lags behind the host, the step's pace is its true length.
 * Elsewhere the two are equal. */
static void add_times(const FlopFinder *finder)
{
    StepPace *paces = pace_of_steps(finder->model);
    for (size_t i = 0; i < finder->model->steps.count; i++)
        finder->steps[i].time_ns = paces[i].length_ns;
    free(paces);
    if (finder->model->steps.count > 0 && finder->model->steps.items[0].selected && !finder->model->serving)
        finder->steps[0].earlier_work_ns = earlier_work_ns(finder->model);
}

StepFlops *step_flops_find(const Model *model, const Counting *counting)
{
    FlopFinder finder = {model, counting,
                         .steps = memory_zeroed(model->steps.count + 1, sizeof *finder.steps)};
    if (!counting || !model->kernel_categories)
        return finder.steps;
    finder.counted_by = memory_new(model->trace->host.count, sizeof *finder.counted_by);
    add_flops(&finder);
    add_kernels(&finder);
    add_times(&finder);
    free(finder.counted_by);
    id_map_free(&finder.forward_calls);
    id_map_free(&finder.recorded_calls);
    return finder.steps;
}

bool step_flops_are_known(const StepFlops *step)
{
    return step->flops > 0 && step->time_ns > 0 &&
           step->matrix_ns - step->matrix_no_formula_ns >= step->matrix_ns / LEAST_COUNTED_DIVISOR;
}

double step_flops_mfu(const StepFlops *step)
{
    if (!step_flops_are_known(step) || step->peak_flops_per_second <= 0)
        return NAN;
    return 1e9 * (double)step->flops / (double)step->time_ns / (double)step->peak_flops_per_second;
}
