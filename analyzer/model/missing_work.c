/* Finds the launches whose device work is not in the trace, and counts those whose work must have been lost.
 *
 * Many launches have no work for a good reason, and are not counted:
 *
 * - A launch inside a stream's capture only adds a node to a graph. Other profilers do not mark it.
 * - If no launch of a kind has work in a process, that kind of activity was not recorded.
 * - A graph may be empty. Its launch counts only if its whole step has no device work.
 * - Work that is still queued when a recording window closes, or when the process is killed, is never
 * written. Work just after a window opens may be missed too.
 *
 * Example: the longest kernel takes 3 ms, and the trace ends at 80 ms. If the last kernel ends at 9 ms, a
 * launch at 70 ms had time to run, and counts. If the last kernel ends at 78 ms, the launches after its own
 * may still have been queued. They count only if the host synchronized the device after them.
 *
 * Copies are never counted. A copy of no bytes, or between two host buffers, has no work, and most profilers
 * do not record a call's arguments. */
#include "model/stages.h"

#include <stdlib.h>

/* How long a launched kernel may take to start on an idle device, with room for skewed clocks. */
enum {
    LATENCY_NS = 1000000
};

/* A time without a pause. The launches here are those that have work. */
typedef struct {
    int64_t start_ns, end_ns;
    int64_t first_launch_ns, last_launch_ns;
    int64_t queued_from_ns;  /* launches after this may have been queued at the end */
    int64_t synchronized_ns; /* the start of the last device synchronization that returned */
} RecordedSpan;

typedef struct {
    Model *model;
    ARRAY(uint32_t) launches; /* those without work */
    RecordedSpan *spans;      /* one more than there are pauses */
    int64_t margin_ns;
    IdMap recorded_kinds; /* has (process, CallKind) if such a launch has work */
    IdMap open_captures;  /* how many each process has open; NONE before its first */
    bool *step_has_work;
} LossFinder;

static uint32_t outermost_call(const Model *model, uint32_t call)
{
    uint32_t parent = model->host[call].parent;
    return parent != NONE && model->trace->host.items[parent].type == EVENT_RUNTIME ? parent : call;
}

static bool should_have_work(const Model *model, uint32_t index)
{
    const HostEvent *call = &model->trace->host.items[index];
    return call_kind_launches(model_call_kind(model, call)) && call->correlation != 0 &&
           !(call->flags & (HOST_FAILED | HOST_UNFINISHED | HOST_CAPTURED)) &&
           outermost_call(model, index) == index;
}

/* Sets the flag on each launch that no device event names, and returns whether there is one. */
static bool flag_launches(Model *model)
{
    bool *has_work = memory_zeroed(model->trace->host.count, sizeof *has_work), found = false;
    for (const DeviceNode *node = model->device; node < model->device + model->trace->device.count; node++)
        if (node->launch != NONE)
            has_work[node->launch] = true;
    for (size_t i = 0, count = model->trace->host.count; i < count; i++) {
        if (has_work[i] || !should_have_work(model, i))
            continue;
        model->host[i].flags |= NODE_WORK_MISSING;
        found = true;
    }
    free(has_work);
    return found;
}

static uint32_t process_of(const Model *model, const HostEvent *event)
{
    return model->trace->threads.items[event->thread].process;
}

static RecordedSpan *span_at(const LossFinder *finder, int64_t time_ns)
{
    return &finder->spans[range_set_first_after(&finder->model->trace->pauses, time_ns)];
}

static RecordedSpan *new_spans(const Model *model)
{
    const RangeSet *pauses = &model->trace->pauses;
    RecordedSpan *spans = memory_new(pauses->count + 1, sizeof *spans);
    for (size_t i = 0; i <= pauses->count; i++)
        spans[i] = (RecordedSpan){.start_ns = i > 0 ? pauses->items[i - 1].end_ns : model->start_ns,
                                  .end_ns = i < pauses->count ? pauses->items[i].start_ns : model->end_ns,
                                  .first_launch_ns = INT64_MAX,
                                  .last_launch_ns = UNKNOWN,
                                  .queued_from_ns = INT64_MAX,
                                  .synchronized_ns = UNKNOWN};
    return spans;
}

/* A runtime call and the driver call inside it may share an id, so the outer one has the work of both. */
static void note_work(LossFinder *finder, const DeviceEvent *event, const DeviceNode *node)
{
    Model *model = finder->model;
    uint32_t launch = outermost_call(model, node->launch);
    const HostEvent *call = &model->trace->host.items[launch];
    model->host[launch].flags &= ~NODE_WORK_MISSING;
    if (event->flags & DEVICE_UNTIMED)
        return;
    *id_map_at(&finder->recorded_kinds, process_of(model, call), model_call_kind(model, call)) = 0;
    if (node->step != NONE)
        finder->step_has_work[node->step] = true;
    finder->margin_ns = value_max(finder->margin_ns, value_add(event->end_ns - event->start_ns, LATENCY_NS));
    RecordedSpan *span = span_at(finder, call->start_ns);
    span->first_launch_ns = value_min(span->first_launch_ns, call->start_ns);
    span->last_launch_ns = value_max(span->last_launch_ns, call->start_ns);
}

/* A process that does not exit by itself loses the buffers that it has not written. */
static bool was_interrupted(const Trace *trace)
{
    Ending ending = trace->run.status.ending;
    return ending != ENDING_UNKNOWN && ending != ENDING_EXIT;
}

static bool is_near_end(const LossFinder *finder, const RecordedSpan *span, int64_t time_ns)
{
    return value_add(time_ns, finder->margin_ns) >= span->end_ns;
}

/* A stream that is still busy near the end may have a queue, which begins after its last work's launch. */
static void find_queues(LossFinder *finder)
{
    const Model *model = finder->model;
    IdMap seen = {0};
    for (size_t i = model->trace->device.count; i-- > 0;) {
        const DeviceEvent *event = &model->trace->device.items[i];
        if (model->device[i].launch == NONE || event->flags & DEVICE_UNTIMED)
            continue;
        int64_t launch_ns = model->trace->host.items[model->device[i].launch].start_ns;
        RecordedSpan *span = span_at(finder, launch_ns);
        uint32_t *last = id_map_at(&seen, event->stream, span - finder->spans);
        if (*last == NONE && is_near_end(finder, span, event->end_ns))
            span->queued_from_ns = value_min(span->queued_from_ns, launch_ns);
        *last = 0;
    }
    id_map_free(&seen);
}

static void forgive(Model *model, uint32_t launch)
{
    model->host[launch].flags &= ~NODE_WORK_MISSING;
}

/* Any thread may launch into a capture, as the autograd thread does. A capture that began before the trace
 * covers all the earlier launches that have no work. */
static void follow_captures(LossFinder *finder, uint32_t index, Mark effect)
{
    Model *model = finder->model;
    uint32_t *open =
        id_map_at(&finder->open_captures, process_of(model, &model->trace->host.items[index]), 0);
    bool is_first = *open == NONE;
    *open = is_first ? 0 : *open;
    *open += effect == MARK_CAPTURE_BEGINS ? 1 : *open > 0 ? -1 : 0;
    for (; is_first && effect == MARK_CAPTURE_ENDS && finder->launches.count > 0; finder->launches.count--)
        forgive(model, finder->launches.items[finder->launches.count - 1]);
}

static void list_launches(LossFinder *finder)
{
    Model *model = finder->model;
    MODEL_FOR_EACH (i, event, node, model, host) {
        if (event->type != EVENT_RUNTIME || event->flags & (HOST_FAILED | HOST_UNFINISHED))
            continue;
        Mark mark = model_name_kind(model, event->name).mark;
        if (mark == MARK_CAPTURE_BEGINS || mark == MARK_CAPTURE_ENDS)
            follow_captures(finder, i, mark);
        else if (model_call_kind(model, event) == CALL_DEVICE_SYNC)
            span_at(finder, event->start_ns)->synchronized_ns = event->start_ns;
        if (!(node->flags & NODE_WORK_MISSING))
            continue;
        uint32_t open = id_map_get(&finder->open_captures, process_of(model, event), 0);
        if (open != NONE && open > 0)
            forgive(model, i);
        else
            *array_push(&finder->launches) = i;
    }
}

static bool is_at_an_edge(const LossFinder *finder, const HostEvent *call)
{
    const RecordedSpan *span = span_at(finder, call->start_ns);
    if (call->start_ns < span->first_launch_ns && call->start_ns - span->start_ns <= LATENCY_NS)
        return true;
    bool is_trailing = call->start_ns > span->last_launch_ns;
    if (is_trailing && was_interrupted(finder->model->trace))
        return true;
    return call->end_ns > span->synchronized_ns && (call->start_ns > span->queued_from_ns ||
                                                    (is_trailing && is_near_end(finder, span, call->end_ns)));
}

static bool is_lost(const LossFinder *finder, uint32_t launch)
{
    const Model *model = finder->model;
    const HostEvent *call = &model->trace->host.items[launch];
    CallKind kind = model_call_kind(model, call);
    uint32_t step = model->host[launch].step;
    /* What is left of a step at the edge of a ring may lack some work. */
    if (step == NONE && model->steps.count > 0 && model->trace->run.is_native && model->trace->run.began_late)
        return false;
    return id_map_get(&finder->recorded_kinds, process_of(model, call), kind) != NONE &&
           (kind == CALL_LAUNCH || (step != NONE && !finder->step_has_work[step])) &&
           !is_at_an_edge(finder, call);
}

/* These problems already tell that device records are missing. Our own recorder counts each one that it
 * loses. */
static bool is_explained(const Trace *trace)
{
    return trace->health[HEALTH_TRUNCATED_FILES] || trace->health[HEALTH_CUPTI_HANDOVERS] ||
           trace->health[HEALTH_CUPTI_FAILURES] ||
           (trace->run.is_native &&
            (trace->health[HEALTH_DROPPED_EVENTS] || trace->health[HEALTH_SKIPPED_EVENTS]));
}

static void count_lost_launches(Model *model)
{
    LossFinder finder = {.model = model,
                         .spans = new_spans(model),
                         .step_has_work = memory_zeroed(model->steps.count, sizeof *finder.step_has_work)};
    MODEL_FOR_EACH (i, event, node, model, device)
        if (node->launch != NONE)
            note_work(&finder, event, node);
    find_queues(&finder);
    list_launches(&finder);
    for (size_t i = 0; i < finder.launches.count && !is_explained(model->trace); i++)
        trace_count_at(model->trace, HEALTH_UNMATCHED_LAUNCHES,
                       model->trace->host.items[finder.launches.items[i]].start_ns,
                       is_lost(&finder, finder.launches.items[i]));
    array_free(&finder.launches);
    free(finder.spans);
    free(finder.step_has_work);
    id_map_free(&finder.recorded_kinds);
    id_map_free(&finder.open_captures);
}

/* Work without a launch is normal at the start of a recording, since it was launched before. Once its stream
 * has run work that has a launch, the call must have been lost. */
static void note_lost_calls(Model *model)
{
    Trace *trace = model->trace;
    /* For each stream, the number of pauses before its latest work with a launch, plus 1. */
    size_t *launched_in = memory_zeroed(trace->streams.count, sizeof *launched_in);
    int64_t lost_ns = 0, all_ns = 0;
    MODEL_FOR_EACH (i, event, node, model, device) {
        size_t span = range_set_first_after(&trace->pauses, event->start_ns) + 1;
        all_ns = value_add(all_ns, event->end_ns - event->start_ns);
        if (node->launch != NONE)
            launched_in[event->stream] = span;
        else if (launched_in[event->stream] == span &&
                 !(event->flags & (DEVICE_MIGRATION | DEVICE_LAUNCHED_EARLIER)))
            lost_ns = value_add(lost_ns, event->end_ns - event->start_ns);
    }
    if (lost_ns > all_ns / 100)
        trace_add_note(trace, "The trace lacks the launches of some device work, so no operator, module or "
                              "range counts that work.");
    free(launched_in);
}

void model_find_missing_work(Model *model)
{
    if (model->trace->device.count == 0 || !model_has(model, EVENT_RUNTIME))
        return;
    if (flag_launches(model))
        count_lost_launches(model);
    if (model->trace->health[HEALTH_UNMATCHED_DEVICE_EVENTS] > 0)
        note_lost_calls(model);
}
