/* Finds the step of a device event whose launch is not in the trace.
 *
 * The step in which such an event runs need not be the one that launched it, because the device lags behind
 * the host. But the calls that the trace does have show when the launch was made. A stream runs its work in
 * the order of the launches, and correlation ids rise with each call of a process.
 *
 * Example: step 4 is the first in the trace, and makes the calls with ids 50, 51 and 53. Three kernels have
 * no launch, and all of them run during step 5.
 *
 *     id 47   no call has a lower id, so it was launched before the trace began: no step
 *     id 52   launched between the calls 51 and 53: step 4
 *     no id   its stream ran the kernel of call 50 before it, and that of call 53 after it: step 4
 *
 * If there is no such evidence, as in a trace with no calls, the event keeps the step in which it ran. */
#include "base/sorted.h"
#include "model/pauses.h"
#include "model/stages.h"

#include <stdlib.h>

/* The nearest known calls before and after a missing launch: host events, or NONE. */
typedef struct {
    uint32_t before, after;
} Bounds;

typedef struct {
    uint64_t key; /* its process and correlation id */
    uint32_t event;
    Bounds on_stream, by_id;
} Orphan;

typedef ARRAY(Orphan) Orphans;

static uint64_t key_of(uint32_t process, uint32_t correlation)
{
    return (uint64_t)process << 32 | correlation;
}

static uint64_t key_of_call(const Trace *trace, uint32_t call)
{
    const HostEvent *event = &trace->host.items[call];
    return key_of(trace->threads.items[event->thread].process, event->correlation);
}

/* Lists the events with no launch, and the launches of their neighbors on their streams. */
static Orphans list_orphans(const Model *model)
{
    const Trace *trace = model->trace;
    Orphans orphans = {0};
    uint32_t *launches = memory_new_indexes(trace->streams.count);
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (event->flags & (DEVICE_UNTIMED | DEVICE_MIGRATION))
            continue;
        if (node->launch != NONE)
            launches[event->stream] = node->launch;
        else
            *array_push(&orphans) =
                (Orphan){key_of(trace->streams.items[event->stream].process, event->correlation),
                         i,
                         {launches[event->stream], NONE},
                         {NONE, NONE}};
    }
    memset(launches, 0xff, trace->streams.count * sizeof *launches);
    for (size_t i = trace->device.count, left = orphans.count; left > 0 && i-- > 0;) {
        const DeviceEvent *event = &trace->device.items[i];
        if (orphans.items[left - 1].event == i)
            orphans.items[--left].on_stream.after = launches[event->stream];
        else if (!(event->flags & (DEVICE_UNTIMED | DEVICE_MIGRATION)))
            launches[event->stream] = model->device[i].launch;
    }
    free(launches);
    return orphans;
}

static int by_key(const void *left, const void *right)
{
    const Orphan *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

static size_t first_above(const Orphans *orphans, uint64_t key)
{
    return SORTED_COUNT_UNTIL(orphans, key, key);
}

/* Makes the call a bound of the orphan, if it is of the same process and its id is nearer. */
static void offer(const Trace *trace, Orphan *orphan, uint32_t call)
{
    if (call == NONE || (uint32_t)orphan->key == 0)
        return;
    uint64_t key = key_of_call(trace, call);
    bool is_before = key < orphan->key;
    uint32_t *bound = is_before ? &orphan->by_id.before : &orphan->by_id.after;
    if (key >> 32 == orphan->key >> 32 && (*bound == NONE || (key > key_of_call(trace, *bound)) == is_before))
        *bound = call;
}

/* Each call is offered to the two orphans next to its id, and those pass their bounds on to their neighbors.
 */
static void bound_by_ids(const Trace *trace, Orphans *orphans)
{
    Orphan *items = orphans->items;
    qsort(items, orphans->count, sizeof *items, by_key);
    for (size_t call = 0; call < trace->host.count; call++) {
        if (trace->host.items[call].correlation == 0)
            continue;
        size_t above = first_above(orphans, key_of_call(trace, call));
        if (above < orphans->count)
            offer(trace, &items[above], call);
        if (above > 0)
            offer(trace, &items[above - 1], call);
    }
    for (size_t i = 1; i < orphans->count; i++)
        offer(trace, &items[i], items[i - 1].by_id.before);
    for (size_t i = orphans->count; i-- > 1;)
        offer(trace, &items[i - 1], items[i].by_id.after);
}

static int64_t start_of(const Model *model, uint32_t call)
{
    return call == NONE ? INT64_MAX : model->trace->host.items[call].start_ns;
}

/* Between the calls of two steps, the launch belongs with the call whose id is nearer. */
static uint32_t step_of_nearer_call(const Model *model, const Orphan *orphan)
{
    Bounds calls = orphan->by_id;
    uint64_t since = orphan->key - key_of_call(model->trace, calls.before);
    uint64_t until = key_of_call(model->trace, calls.after) - orphan->key;
    return model->host[since <= until ? calls.before : calls.after].step;
}

static bool is_without_evidence(const Orphan *orphan)
{
    return orphan->by_id.before == NONE && orphan->by_id.after == NONE && orphan->on_stream.before == NONE &&
           orphan->on_stream.after == NONE;
}

/* Host events are sorted, so the lower index is the earlier call, and NONE comes last. */
static uint32_t launching_step(const Model *model, const Orphan *orphan, uint32_t running_step)
{
    int64_t ran_ns = model->trace->device.items[orphan->event].start_ns;
    bool ids_agree =
        start_of(model, orphan->by_id.before) <= value_min(ran_ns, start_of(model, orphan->on_stream.after));
    uint32_t before = ids_agree ? orphan->by_id.before : orphan->on_stream.before;
    uint32_t after = value_min(orphan->on_stream.after, ids_agree ? orphan->by_id.after : NONE);
    int64_t latest_ns = value_min(ran_ns, start_of(model, after));
    if (before == NONE || pause_after(model->trace, start_of(model, before)) < latest_ns)
        return NONE;
    uint32_t latest_step = latest_ns == ran_ns ? running_step : model->host[after].step;
    if (model->host[before].step == latest_step)
        return latest_step;
    if (!ids_agree || orphan->by_id.after == NONE)
        return NONE;
    return latest_ns == ran_ns && step_of_nearer_call(model, orphan) != model->host[before].step
               ? running_step
               : step_of_nearer_call(model, orphan);
}

/* With --step-at, a kernel with no launch can itself begin a step. Such steps are in the device's time. */
static bool has_steps_on_host(const Model *model)
{
    ARRAY_FOR_EACH (step, &model->steps)
        if (step->host_event == NONE)
            return false;
    return model->steps.count > 0;
}

void model_place_unlaunched_work(Model *model)
{
    if (model->trace->health[HEALTH_UNMATCHED_DEVICE_EVENTS] == 0 || !model_has(model, EVENT_RUNTIME) ||
        !has_steps_on_host(model))
        return;
    Orphans orphans = list_orphans(model);
    if (orphans.count == 0)
        return;
    bound_by_ids(model->trace, &orphans);
    ARRAY_FOR_EACH (orphan, &orphans) {
        DeviceNode *node = &model->device[orphan->event];
        if (!is_without_evidence(orphan))
            node->step = launching_step(model, orphan, node->step);
    }
    array_free(&orphans);
    model_measure_steps_by_nodes(model);
}
