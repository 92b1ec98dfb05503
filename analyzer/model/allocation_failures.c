#include "model/allocation_failures.h"

#include "base/sorted.h"
#include "model/failures.h"

enum {
    MOST_EVENTS_BACK = 1 << 16, /* of other threads, between an event's start and a failure inside it */
    /* Other threads may go on for a moment while one dies, as one that prefetches batches does. */
    LEAST_WORK_OF_OTHERS = 16
};

const char *const failure_outcome_names[OUTCOME_COUNT] = {"fatal", "unhandled", "caught"};

size_t model_memory_events_until(const Model *model, int64_t time_ns)
{
    return SORTED_COUNT_UNTIL(&model->trace->memory, time_ns, time_ns);
}

int64_t model_bytes_of_place(const Model *model, NameId name)
{
    MemoryPlace place = trace_place_of(model->trace, name);
    const Device *device =
        place.kind == PLACE_GPU ? trace_device_of(model->trace, (int32_t)place.device) : NULL;
    return device ? value_if_positive(device->memory_bytes) : UNKNOWN;
}

static size_t host_events_until(const Model *model, int64_t time_ns)
{
    return SORTED_COUNT_UNTIL(&model->trace->host, start_ns, time_ns);
}

uint32_t model_event_around(const Model *model, const AllocatorState *state)
{
    const HostEvent *events = model->trace->host.items;
    size_t end = host_events_until(model, state->time_ns);
    uint32_t event = NONE;
    for (size_t i = end; i-- > 0 && end - i < MOST_EVENTS_BACK && event == NONE;)
        event = events[i].thread == state->thread ? i : NONE;
    while (event != NONE && events[event].end_ns < state->time_ns)
        event = model->host[event].parent;
    return event;
}

/* Whether a framework's failed call is followed by another failure of the same error: its second try, or its
 * own record of the error. */
static bool is_repeated(const Model *model, const AllocatorState *state, uint32_t call)
{
    const Trace *trace = model->trace;
    const AllocatorState *next = state + 1;
    if (next == trace->allocator_states.items + trace->allocator_states.count ||
        next->place != state->place || next->thread != state->thread || trace->run.framework == NO_NAME)
        return false;
    uint32_t operator_event = model_operator_of(model, call);
    return next->source != MEMORY_DRIVER || operator_event == NONE ||
           trace->host.items[operator_event].end_ns >= next->time_ns;
}

static bool is_separate_error(const Model *model, const AllocatorState *state)
{
    uint32_t event = model_event_around(model, state);
    if (state->requested_bytes == UNKNOWN ||
        !model_counts_time(model, event == NONE ? NONE : model->host[event].step, state->time_ns))
        return false;
    return state->source != MEMORY_DRIVER ||
           (event != NONE && model_failure_matters(model, event) && !is_repeated(model, state, event));
}

/* One event of the thread that failed is enough to show that the program went on. */
static int work_of_event(const AllocatorState *state, uint32_t thread)
{
    return thread == state->thread ? LEAST_WORK_OF_OTHERS : 1;
}

/* A program may save a checkpoint as it dies, so only allocations in the same place, and kernels, count. */
static bool allocates_later(const Model *model, const AllocatorState *state)
{
    const Trace *trace = model->trace;
    int work = 0;
    for (size_t i = model_memory_events_until(model, state->time_ns);
         i < trace->memory.count && work < LEAST_WORK_OF_OTHERS; i++)
        if (trace->memory.items[i].place == state->place && trace->memory.items[i].bytes > 0)
            work += work_of_event(state, trace->memory.items[i].thread);
    return work >= LEAST_WORK_OF_OTHERS;
}

static bool launches_later(const Model *model, const AllocatorState *state)
{
    const Trace *trace = model->trace;
    int work = 0;
    for (size_t i = host_events_until(model, state->time_ns);
         i < trace->host.count && work < LEAST_WORK_OF_OTHERS; i++)
        if (call_kind_launches(model_call_kind(model, &trace->host.items[i])))
            work += work_of_event(state, trace->host.items[i].thread);
    return work >= LEAST_WORK_OF_OTHERS;
}

/* Whether the thread got memory before it launched its next kernel. */
static bool is_tried_again(const Model *model, const AllocatorState *state)
{
    const Trace *trace = model->trace;
    uint32_t call = model_event_around(model, state);
    if (trace->run.framework != NO_NAME)
        return allocates_later(model, state);
    for (size_t i = call + 1; i < trace->host.count; i++) {
        const HostEvent *next = &trace->host.items[i];
        if (next->thread != state->thread)
            continue;
        if (call_kind_launches(model_call_kind(model, next)))
            return false;
        if (model_call_kind(model, next) == CALL_ALLOCATE && !(next->flags & HOST_FAILED))
            return true;
    }
    return false;
}

static FailureOutcome outcome_of(const Model *model, const AllocatorState *state, bool is_last)
{
    const RunInfo *run = &model->trace->run;
    if (run->uncaught == UNCAUGHT_OUT_OF_MEMORY && is_last)
        return OUTCOME_FATAL;
    if (run->uncaught == UNCAUGHT_OTHER && state->source != MEMORY_DRIVER)
        return OUTCOME_CAUGHT;
    bool has_succeeded = run->status.ending == ENDING_EXIT && run->status.number == 0;
    if (!has_succeeded && !allocates_later(model, state) && !launches_later(model, state))
        return OUTCOME_FATAL;
    return state->source != MEMORY_DRIVER || is_tried_again(model, state) ? OUTCOME_CAUGHT
                                                                          : OUTCOME_UNHANDLED;
}

AllocationFailures allocation_failures_find(const Model *model)
{
    const AllocatorState *states = model->trace->allocator_states.items;
    AllocationFailures failures = {0};
    IdMap by_place = {0};
    uint32_t last = NONE;
    ARRAY_FOR_EACH (state, &model->trace->allocator_states) {
        if (!is_separate_error(model, state))
            continue;
        uint32_t *known = id_map_at(&by_place, state->place, 0);
        if (*known >= failures.count) {
            *known = failures.count;
            *array_push(&failures) = (PlaceFailures){0};
        }
        failures.items[*known].last = last = state - states;
        failures.items[*known].count++;
    }
    ARRAY_FOR_EACH (place, &failures) {
        const AllocatorState *state = &states[place->last];
        int64_t size = model_bytes_of_place(model, state->place);
        place->outcome = outcome_of(model, state, place->last == last);
        place->is_wrong_call =
            place->outcome == OUTCOME_UNHANDLED && size > 0 && state->requested_bytes > size;
    }
    id_map_free(&by_place);
    return failures;
}

bool model_is_about_memory(const Model *model)
{
    AllocationFailures failures = allocation_failures_find(model);
    bool matters = trace_is_snapshot(model->trace);
    ARRAY_FOR_EACH (place, &failures)
        matters |= place->outcome != OUTCOME_CAUGHT && !place->is_wrong_call;
    array_free(&failures);
    return matters;
}
