/* Lists the outermost range of each phase. PyTorch needs more than that, for four reasons:
 *
 * - The forward pass is not marked, or only in part. forward.c says which events may belong to it.
 * - The backward pass runs on the autograd thread, while a range around loss.backward() waits for it. The two
 *   are one pass.
 * - optimizer.step(closure) contains the forward and backward passes, as in every Lightning program.
 *   Only what it does after a backward pass is optimization.
 * - nn.DataParallel calls the model on other threads. They are in the phase of the thread that waits
 *   for them. */
#include "model/forward.h"
#include "model/stages.h"

#include <stdlib.h>

typedef struct {
    uint32_t step;
    struct {
        bool has_begun, has_called_model;
        bool is_over; /* zero_grad() came after the model's call, so only another call continues the pass */
    } forward;        /* the state of the forward pass since the last backward pass */
    uint32_t forward_span; /* the span that the next forward event would extend, or NONE */

    /* Inside optimizer.step(closure): */
    int64_t closure_until_ns, last_backward_end_ns;
    uint32_t optimizing_span; /* from the end of a backward pass until another phase begins, or NONE */
} ThreadPhases;

typedef struct {
    Model *model;
    uint8_t *roles; /* ForwardRole */
    ThreadPhases *threads;
    int64_t waiting_until_ns; /* a thread is waiting for the autograd thread until this time */
    uint32_t closure_thread;  /* the last thread that entered optimizer.step(closure), or NONE */
    uint32_t parallel_call;   /* the latest call of nn.DataParallel, or NONE */
    bool has_closures, has_loose_launches;
} Finder;

static uint32_t add_span(Model *model, PhaseSpan span)
{
    *array_push(&model->phases) = span;
    return model->phases.count - 1;
}

static PhaseSpan span_of(const Model *model, uint32_t index, EventType phase)
{
    const HostEvent *event = &model->trace->host.items[index];
    return (PhaseSpan){event->start_ns,         event->end_ns, event->thread,
                       model->host[index].step, phase,         SHARE_OWN};
}

/* The end of the last backward pass that this range holds or waits for, or UNKNOWN. */
static int64_t last_backward_within(const Model *model, uint32_t index)
{
    const HostEvent *events = model->trace->host.items, *range = &events[index];
    int64_t end_ns = UNKNOWN;
    for (size_t i = index + 1; i < model->trace->host.count && events[i].start_ns < range->end_ns; i++)
        if (events[i].type == EVENT_BACKWARD && events[i].end_ns <= range->end_ns &&
            (events[i].thread == range->thread ||
             !(model->threads[events[i].thread].types & 1U << EVENT_OPTIMIZATION)))
            end_ns = value_max(end_ns, events[i].end_ns);
    return end_ns;
}

static bool enter_closure(Finder *finder, uint32_t index)
{
    const HostEvent *event = &finder->model->trace->host.items[index];
    int64_t last_ns = last_backward_within(finder->model, index);
    if (last_ns == UNKNOWN)
        return false;
    ThreadPhases *thread = &finder->threads[event->thread];
    thread->closure_until_ns = value_max(thread->closure_until_ns, event->end_ns);
    thread->last_backward_end_ns = last_ns;
    finder->closure_thread = event->thread;
    return finder->has_closures = true;
}

static bool is_optimizing(const Model *model, const ThreadPhases *thread, const HostEvent *event)
{
    const PhaseSpan *span =
        thread->optimizing_span == NONE ? NULL : &model->phases.items[thread->optimizing_span];
    return span && event->start_ns >= span->start_ns && event->start_ns < span->end_ns;
}

static void stop_optimizing(Model *model, ThreadPhases *thread, const HostEvent *event)
{
    if (is_optimizing(model, thread, event))
        model->phases.items[thread->optimizing_span].end_ns = event->start_ns;
}

/* The autograd engine marks a backward range for each node of its graph. A program may mark one for the whole
 * pass. */
static bool is_autograd_node(const Model *model, const HostEvent *event)
{
    return model_name_is(model, event->name, NAME_BACKWARD_NODE);
}

/* Inside optimizer.step(closure), starts an optimization span where a backward pass ends. torch.profiler
 * has no range for the whole pass, so there the end of its last node is used. */
static void optimize_after(Finder *finder, uint32_t backward)
{
    Model *model = finder->model;
    const HostEvent *event = &model->trace->host.items[backward];
    bool is_own = event->end_ns <= finder->threads[event->thread].closure_until_ns;
    uint32_t optimizer = is_own ? event->thread : finder->closure_thread;
    ThreadPhases *thread = optimizer == NONE ? NULL : &finder->threads[optimizer];
    if (thread && event->end_ns <= thread->closure_until_ns &&
        (event->end_ns == thread->last_backward_end_ns || (is_own && !is_autograd_node(model, event))))
        thread->optimizing_span =
            add_span(model, (PhaseSpan){event->end_ns, thread->closure_until_ns, optimizer,
                                        model->host[backward].step, EVENT_OPTIMIZATION, SHARE_OWN});
}

static EventType begin_phase(Finder *finder, uint32_t index)
{
    Model *model = finder->model;
    const HostEvent *event = &model->trace->host.items[index];
    ThreadPhases *thread = &finder->threads[event->thread];
    stop_optimizing(model, thread, event);
    thread->forward_span = NONE;
    thread->forward.is_over |= event->type == EVENT_OPTIMIZATION && thread->forward.has_called_model;
    if (event->type == EVENT_OPTIMIZATION && enter_closure(finder, index))
        return NO_PHASE;
    if (event->type != EVENT_BACKWARD) {
        add_span(model, span_of(model, index, event->type));
        return event->type;
    }
    memset(&thread->forward, 0, sizeof thread->forward);
    bool is_new = event->end_ns > finder->waiting_until_ns;
    if (is_new) {
        add_span(model, span_of(model, index, EVENT_BACKWARD));
        if (finder->has_closures)
            optimize_after(finder, index);
    }
    if (on_thread_of_step(model, event, model->host[index].step) ||
        (is_new && !is_autograd_node(model, event)))
        finder->waiting_until_ns = event->end_ns;
    return EVENT_BACKWARD;
}

static EventType add_to_forward(Finder *finder, uint32_t index)
{
    Model *model = finder->model;
    const HostEvent *event = &model->trace->host.items[index];
    ThreadPhases *thread = &finder->threads[event->thread];
    stop_optimizing(model, thread, event);
    thread->forward.has_begun = true;
    thread->forward.has_called_model |= finder->roles[index] == FORWARD_CALLS_MODEL;
    thread->forward.is_over = false;
    if (thread->forward_span == NONE)
        thread->forward_span = add_span(model, span_of(model, index, EVENT_FORWARD));
    PhaseSpan *span = &model->phases.items[thread->forward_span];
    span->end_ns = value_max(span->end_ns, event->end_ns);
    return EVENT_FORWARD;
}

static bool is_replica_call(const Finder *finder, const HostEvent *event)
{
    if (finder->parallel_call == NONE || (event->type != EVENT_MODULE && event->type != EVENT_FORWARD))
        return false;
    const HostEvent *call = &finder->model->trace->host.items[finder->parallel_call];
    return event->thread != call->thread && event->end_ns <= call->end_ns;
}

/* After a graph's last node, the autograd thread runs callbacks. DDP and FSDP finish their reductions in
 * them. */
static bool is_autograd_callback(const Finder *finder, uint32_t index)
{
    const Model *model = finder->model;
    const HostEvent *event = &model->trace->host.items[index];
    uint32_t types = model->threads[event->thread].types;
    return event->end_ns <= finder->waiting_until_ns && types & 1U << EVENT_BACKWARD &&
           !(types & 1U << EVENT_OPTIMIZATION) && !on_thread_of_step(model, event, model->host[index].step);
}

/* Decides the phase of an event whose parent is not in a phase. */
static EventType phase_of(Finder *finder, uint32_t index)
{
    Model *model = finder->model;
    const HostEvent *event = &model->trace->host.items[index];
    ThreadPhases *thread = &finder->threads[event->thread];
    ForwardRole role = finder->roles[index];
    if (thread->step != model->host[index].step ||
        (event->type == EVENT_RANGE && event->flags & HOST_CAPTURED)) {
        thread->step = model->host[index].step;
        memset(&thread->forward, 0, sizeof thread->forward);
        thread->forward_span = NONE;
    }
    if (is_replica_call(finder, event)) {
        model->threads[event->thread].runs_replicas = true;
        return model->host[finder->parallel_call].phase;
    }
    if (is_autograd_callback(finder, index))
        return EVENT_BACKWARD;
    if (role == FORWARD_CALLS_MODEL)
        return add_to_forward(finder, index);
    if (event_type_is_phase(event->type))
        return begin_phase(finder, index);
    if (is_optimizing(model, thread, event))
        return EVENT_OPTIMIZATION;
    if (!thread->forward.is_over &&
        (role == FORWARD_MAY_BEGIN || (role == FORWARD_MAY_CONTINUE && thread->forward.has_begun)))
        return add_to_forward(finder, index);
    return NO_PHASE;
}

static int by_start(const void *left, const void *right)
{
    const PhaseSpan *a = left, *b = right;
    int order = value_order(&a->start_ns, &b->start_ns);
    return order ? order : (int)a->phase - (int)b->phase;
}

static void find_framework_phases(Model *model)
{
    const Trace *trace = model->trace;
    Finder finder = {.model = model,
                     .roles = forward_roles(model),
                     .threads = memory_new(trace->threads.count, sizeof *finder.threads),
                     .waiting_until_ns = UNKNOWN,
                     .closure_thread = NONE,
                     .parallel_call = NONE};
    for (size_t i = 0; i < trace->threads.count; i++)
        finder.threads[i] = (ThreadPhases){
            .step = NONE, .forward_span = NONE, .closure_until_ns = UNKNOWN, .optimizing_span = NONE};
    model->phases.count = 0;
    for (size_t i = 0; i < trace->host.count; i++) {
        HostNode *node = &model->host[i];
        EventType parent_phase = node->parent == NONE ? NO_PHASE : model->host[node->parent].phase;
        node->phase = parent_phase == NO_PHASE ? phase_of(&finder, i) : parent_phase;
        finder.has_loose_launches |= node->phase == NO_PHASE && is_loose_launch(model, i);
        if (trace->host.items[i].type == EVENT_FORWARD &&
            model_name_is(model, trace->host.items[i].name, NAME_DATA_PARALLEL))
            finder.parallel_call = i;
    }
    if (finder.has_closures)
        qsort(model->phases.items, model->phases.count, sizeof(PhaseSpan), by_start);
    if (finder.has_loose_launches && !trace->run.is_native)
        phase_launches_between_operators(model);
    free(finder.roles);
    free(finder.threads);
}

void model_find_phases(Model *model)
{
    if (model->trace->infer_forward) {
        find_framework_phases(model);
        return;
    }
    ARRAY_FOR_EACH (span, &model->phases)
        span->step = model->host[span->step].step;
}
