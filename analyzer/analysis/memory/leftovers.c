/* The ends of the steps do not show a leak in an evaluation loop, which has no steps, nor one that comes once
 * an epoch. So at a failure, the live allocations are also sorted by the call of the model that they follow.
 * A line leaks if it has left tensors behind in many more calls than one step makes. */
#include "analysis/framework/calls.h"
#include "analysis/memory/leaks.h"
#include "base/sorted.h"
#include "model/allocation_failures.h"

#include <stdlib.h>

enum {
    LEAST_STEPS_OF_CALLS = 4
};

typedef struct {
    int64_t start_ns;
} ForwardCall;

typedef struct {
    ARRAY(ForwardCall) list;
    int64_t least; /* how many of them a line must leave tensors in */
} ForwardCalls;

typedef ARRAY(uint32_t) EventList;

typedef struct {
    size_t last_call;
    int64_t calls;
} LineCalls;

static int64_t calls_per_step(const Model *model, const ForwardCalls *calls, int64_t until_ns)
{
    int64_t last_ns = UNKNOWN, steps = 0;
    ARRAY_FOR_EACH (span, &model->phases)
        last_ns = span->phase == EVENT_BACKWARD && span->end_ns < until_ns ? span->start_ns : last_ns;
    ARRAY_FOR_EACH (step, &model->steps)
        steps += step->start_ns <= last_ns;
    return value_max((int64_t)SORTED_COUNT_UNTIL(&calls->list, start_ns, last_ns) / value_max(steps, 1), 1);
}

/* A program may call its layers one by one, so `of_last_module` keeps only the calls of the outermost module
 * that ran last. Without modules, each forward pass is a call. */
static ForwardCalls list_calls(RankAnalysis *analysis, int64_t until_ns, bool of_last_module)
{
    const Model *model = analysis->model;
    const ModuleCalls *modules = rank_module_calls(analysis);
    const HostEvent *events = model->trace->host.items;
    ForwardCalls calls = {0};
    if (modules) {
        uint32_t last = NONE;
        ARRAY_FOR_EACH (call, &modules->calls)
            last = call->caller == NONE && events[call->event].start_ns <= until_ns ? call->module : last;
        ARRAY_FOR_EACH (call, &modules->calls)
            if (call->caller == NONE && (call->module == last || !of_last_module))
                array_push(&calls.list)->start_ns = events[call->event].start_ns;
    } else {
        ARRAY_FOR_EACH (span, &model->phases)
            if (span->phase == EVENT_FORWARD || span->phase == EVENT_EVALUATION)
                array_push(&calls.list)->start_ns = span->start_ns;
    }
    calls.least = LEAST_STEPS_OF_CALLS * calls_per_step(model, &calls, until_ns);
    return calls;
}

/* Returns the memory events of the allocations that are alive, in their order. */
static void list_alive(const Model *model, const MemoryUses *uses, const AllocatorState *state,
                       EventList *alive)
{
    size_t end = model_memory_events_until(model, state->time_ns);
    bool *has_ended = memory_zeroed(end, sizeof *has_ended);
    for (size_t i = 0; i < end; i++)
        if (uses->ends[i] < end)
            has_ended[uses->ends[i]] = true;
    for (size_t i = 0; i < end; i++)
        if (!has_ended[i] && uses->of_event[i] != NONE && model->trace->memory.items[i].place == state->place)
            *array_push(alive) = i;
    free(has_ended);
}

/* The activations that are older than a snapshot's history have no times. If they have outlived a whole step,
 * each counts as one call's. */
static void count_call(const Model *model, const ForwardCalls *calls, uint32_t event, MemoryKind kind,
                       LineCalls *line)
{
    const MemoryEvent *allocation = &model->trace->memory.items[event];
    size_t call = SORTED_COUNT_UNTIL(&calls->list, start_ns, allocation->time_ns) + 1;
    line->calls +=
        allocation->is_older ? kind == MEMORY_ACTIVATIONS && model->steps.count > 1 : call != line->last_call;
    line->last_call = call;
}

/* The modules of the models that a sweep keeps have different names, so those do not tell lines apart. */
static uint32_t *line_of(IdMap *index, const MemoryUse *use)
{
    return id_map_at(index, (uint64_t)use->source << 32 | use->owner, use->kind);
}

Leftovers leftovers_find(RankAnalysis *analysis, const AllocatorState *state)
{
    const Model *model = analysis->model;
    const MemoryUses *uses = rank_memory_uses(analysis);
    ForwardCalls of_any = list_calls(analysis, state->time_ns, false),
                 of_last = list_calls(analysis, state->time_ns, true);
    EventList alive = {0};
    list_alive(model, uses, state, &alive);
    IdMap index = {0};
    LineCalls *lines = memory_zeroed(uses->list.count, sizeof *lines);
    ARRAY_FOR_EACH (event, &alive) {
        const MemoryUse *use = &uses->list.items[uses->of_event[*event]];
        uint32_t *line = line_of(&index, use);
        *line = *line == NONE ? uses->of_event[*event] : *line;
        /* Gradients and state appear whenever their parameter is first used, as an expert's are. */
        if (use->kind != MEMORY_GRADIENTS && use->kind != MEMORY_OPTIMIZER &&
            use->kind != MEMORY_KIND_UNKNOWN)
            count_call(model, use->kind == MEMORY_PARAMETERS ? &of_any : &of_last, *event, use->kind,
                       &lines[*line]);
    }
    Leftovers leftovers = {0};
    HeldMemory *held = memory_zeroed(uses->list.count, sizeof *held);
    ARRAY_FOR_EACH (event, &alive) {
        uint32_t use = uses->of_event[*event];
        int64_t calls = lines[*line_of(&index, &uses->list.items[use])].calls;
        if (calls < (uses->list.items[use].kind == MEMORY_PARAMETERS ? of_any.least : of_last.least))
            continue;
        held[use] = (HeldMemory){value_add(held[use].bytes, model->trace->memory.items[*event].bytes),
                                 held[use].allocations + 1};
        leftovers.calls = value_max(leftovers.calls, calls);
    }
    leftovers.holder = largest_holder(uses, held, MEMORY_KIND_COUNT);
    free(held);
    free(lines);
    id_map_free(&index);
    array_free(&alive);
    array_free(&of_any.list);
    array_free(&of_last.list);
    return leftovers;
}
