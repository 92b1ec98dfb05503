/* Several causes can be true at once, so they are tried in the order in which a fix is the most useful. A
 * smaller batch only delays a leak, and no setting of the allocator helps a model that is too large. */
#include "analysis/memory/diagnosis.h"

#include "analysis/findings/context.h"
#include "analysis/graph/idle_causes.h"
#include "analysis/memory/leaks.h"
#include "analysis/memory/segments.h"

#include <stdlib.h>

/* Each is a percentage of the memory. */
enum {
    LEAST_MODEL_PERCENT = 90,
    LEAST_OUTSIDE_PERCENT = 20, /* CUDA's own context takes up to half of this on a small GPU. */
    LEAST_UNUSED_PERCENT = 10,
    LEAST_LEAK_PERCENT = 2,
    LEAST_LEFTOVER_PERCENT = 20,
    LEAST_UNKNOWN_PERCENT = 50,
    MOST_SPIKE_PERCENT = 10, /* of a failure that a leak explains, above the earlier peaks */
    LEAST_RISES = 2
};

const char *const shortage_names[SHORTAGE_UNKNOWN + 1] = {"model",         "peak",    "leak",
                                                          "fragmentation", "outside", "unknown"};

static bool is_share(int64_t part, int64_t whole, int percent)
{
    return whole > 0 && part > 0 && (double)part * 100 >= (double)whole * percent;
}

static int64_t wanted_bytes(const Diagnosis *diagnosis)
{
    return value_add(value_max(diagnosis->allocated_bytes, 0), diagnosis->requested_bytes);
}

/* If the usable memory is not known, what was wanted stands in for it. */
static int64_t room_bytes(const Diagnosis *diagnosis)
{
    return diagnosis->usable_bytes > 0 ? diagnosis->usable_bytes : wanted_bytes(diagnosis);
}

static void describe_request(const Model *model, const AllocatorState *state, const MemoryUse *use,
                             Diagnosis *diagnosis)
{
    diagnosis->place = model_name(model, state->place);
    diagnosis->requested_bytes = state->requested_bytes;
    EventType phase = use->phase == NO_PHASE && use->module ? EVENT_FORWARD : use->phase;
    diagnosis->phase = phase == NO_PHASE ? NULL : event_type_name(phase);
    diagnosis->module = use->module;
    diagnosis->owner = model_name_or_null(model, use->owner);
    diagnosis->source = model_name_or_null(model, use->source);
    ARRAY_FOR_EACH (step, &model->steps) {
        if (step->start_ns <= state->time_ns) {
            diagnosis->step = step->number;
            diagnosis->is_in_step = state->time_ns <= step->end_ns;
        }
    }
}

/* An older trace has only the two failed calls of PyTorch's allocator, and no record of its error. */
static bool is_second_try(const Model *model, const AllocatorState *state)
{
    return state > model->trace->allocator_states.items && state[-1].source == MEMORY_DRIVER &&
           state[-1].requested_bytes == state->requested_bytes;
}

/* Without the driver's figure, the failure itself shows that less was free than was asked for. */
static void describe_memory(const Model *model, const AllocatorState *state, const CacheState *cache,
                            Diagnosis *diagnosis)
{
    int64_t size = model_bytes_of_place(model, state->place);
    int64_t reserved = cache->totals[POOL_RESERVED], free_bytes = state->device_free_bytes;
    diagnosis->device_bytes = size == UNKNOWN ? state->limit_bytes : size;
    diagnosis->free_bytes = free_bytes;
    diagnosis->reserved_bytes = reserved;
    diagnosis->allocated_bytes = cache->totals[POOL_ALLOCATED];
    diagnosis->largest_free_bytes = cache->largest_free_bytes;
    diagnosis->own_outside_bytes = cache->outside_bytes;
    diagnosis->usable_bytes =
        reserved >= 0 && free_bytes >= 0 ? value_add(reserved, free_bytes) : diagnosis->device_bytes;
    if (reserved >= 0 && diagnosis->device_bytes > 0)
        diagnosis->outside_bytes =
            value_max(diagnosis->device_bytes -
                          value_add(reserved, free_bytes >= 0 ? free_bytes : state->requested_bytes),
                      0);
    if (state->limit_bytes >= 0 && state->limit_bytes < diagnosis->usable_bytes)
        diagnosis->limit_bytes = diagnosis->usable_bytes = state->limit_bytes;
    diagnosis->bypasses_cache =
        cache->has_cache && state->source == MEMORY_DRIVER && !is_second_try(model, state);
}

static void describe_kinds(const AllocatorState *state, const Holdings *holdings, Diagnosis *diagnosis)
{
    int64_t rest = value_max(diagnosis->allocated_bytes, 0);
    for (int kind = MEMORY_PARAMETERS; kind < MEMORY_KIND_COUNT; kind++) {
        rest = value_add(rest, -holdings->of_kinds[kind]);
        diagnosis->of_kinds[kind] =
            value_max(holdings->of_kinds[kind], kind < MEMORY_ACTIVATIONS ? state->needed_bytes[kind] : 0);
    }
    diagnosis->of_kinds[MEMORY_KIND_UNKNOWN] = value_max(rest, 0);
    diagnosis->knows_needs = state->needed_bytes[MEMORY_PARAMETERS] != UNKNOWN;
}

static void set_holder(const Model *model, MemoryHolder holder, Diagnosis *diagnosis)
{
    diagnosis->holder_owner = model_name_or_null(model, holder.use.owner);
    diagnosis->holder_source = model_name_or_null(model, holder.use.source);
    diagnosis->holder_is_optimizer = holder.use.phase == EVENT_OPTIMIZATION;
    diagnosis->leaks_parameters = holder.use.kind == MEMORY_PARAMETERS;
    diagnosis->holder_bytes = holder.held.bytes;
    diagnosis->holder_allocations = holder.held.allocations;
    diagnosis->all_holders_bytes = holder.all_bytes;
}

/* A leak is the cause if the allocation would have fitted without it, and the step was like those before. */
static bool explain_by_leak(RankAnalysis *analysis, const AllocatorState *state, Shortage otherwise,
                            Diagnosis *diagnosis)
{
    const Model *model = analysis->model;
    bool *steps = memory_new(model->steps.count, sizeof *steps);
    for (size_t i = 0; i < model->steps.count; i++)
        steps[i] = model->steps.items[i].end_ns < state->time_ns;
    Leak leak = leak_find(analysis, (LeakSearch){steps, state->place, LEAST_RISES});
    free(steps);
    diagnosis->tensors_grow = leak.tensors_grow;
    int64_t wanted = wanted_bytes(diagnosis), room = room_bytes(diagnosis);
    int64_t spike = value_add(
        wanted, -value_add(leak.peaks[POOL_ALLOCATED], value_add(leak.step_bytes, leak.step_bytes)));
    if (leak.tensors_grow || !is_share(leak.growth, room, LEAST_LEAK_PERCENT) ||
        leak.growth < wanted - room || is_share(spike, room, MOST_SPIKE_PERCENT))
        return false;
    if (otherwise == SHORTAGE_FRAGMENTATION && leak.growth < diagnosis_unused_bytes(diagnosis))
        return false;
    diagnosis->leaked_bytes = leak.growth;
    diagnosis->concatenates = leak.concatenates;
    diagnosis->leak_step_bytes = leak.step_bytes;
    diagnosis->leak_last_source = model_name_or_null(model, leak.last_source);
    set_holder(model, leak.holder, diagnosis);
    return true;
}

static bool explain_by_leftovers(RankAnalysis *analysis, const AllocatorState *state, Shortage otherwise,
                                 Diagnosis *diagnosis)
{
    if (otherwise == SHORTAGE_FRAGMENTATION || otherwise == SHORTAGE_OUTSIDE)
        return false;
    Leftovers leftovers = leftovers_find(analysis, state);
    int64_t wanted = wanted_bytes(diagnosis), bytes = leftovers.holder.all_bytes;
    int64_t room = room_bytes(diagnosis);
    if (!is_share(bytes, room, LEAST_LEFTOVER_PERCENT) || bytes < wanted - room)
        return false;
    diagnosis->leaked_bytes = bytes;
    diagnosis->leak_calls = leftovers.calls;
    set_holder(analysis->model, leftovers.holder, diagnosis);
    return true;
}

static Shortage cause_of(const Diagnosis *diagnosis, const MemoryUse *use)
{
    int64_t model_bytes = diagnosis_model_bytes(diagnosis), wanted = wanted_bytes(diagnosis);
    int64_t usable = room_bytes(diagnosis);
    int64_t unused = diagnosis_unused_bytes(diagnosis);
    bool is_outside = diagnosis->limit_bytes == UNKNOWN && wanted <= diagnosis->device_bytes &&
                      is_share(diagnosis->outside_bytes, diagnosis->device_bytes, LEAST_OUTSIDE_PERCENT) &&
                      !is_share(model_bytes, diagnosis->device_bytes, LEAST_MODEL_PERCENT);
    bool is_large = is_share(model_bytes, usable, LEAST_MODEL_PERCENT);
    bool is_fragmented =
        !is_large &&
        (diagnosis->usable_bytes > 0 ? wanted <= usable : unused >= diagnosis->requested_bytes) &&
        is_share(unused, usable, LEAST_UNUSED_PERCENT);
    if (is_fragmented && (!is_outside || unused >= diagnosis->outside_bytes))
        return SHORTAGE_FRAGMENTATION;
    if (is_outside)
        return SHORTAGE_OUTSIDE;
    if (is_large || use->kind == MEMORY_PARAMETERS)
        return SHORTAGE_MODEL;
    bool is_unexplained = diagnosis->allocated_bytes == UNKNOWN ||
                          is_share(diagnosis->of_kinds[MEMORY_KIND_UNKNOWN], wanted, LEAST_UNKNOWN_PERCENT);
    return is_unexplained && diagnosis->requested_bytes <= usable && diagnosis->step == UNKNOWN &&
                   model_bytes == 0
               ? SHORTAGE_UNKNOWN
               : SHORTAGE_PEAK;
}

static MemoryHolder outside_holder(const Model *model, uint32_t event)
{
    if (event == NONE)
        return (MemoryHolder){0};
    uint32_t call = model->memory[event].host_event;
    return (MemoryHolder){.use = {.owner = blamed_name(model, call), .source = blamed_source(model, call)},
                          .held = {model->trace->memory.items[event].bytes, 1}};
}

/* The model's own memory is no part of a step's peak. */
static MemoryHolder peak_holder(const Holdings *holdings)
{
    MemoryKind kind = holdings->of_kinds[MEMORY_ACTIVATIONS] >= holdings->of_kinds[MEMORY_OTHER]
                          ? MEMORY_ACTIVATIONS
                          : MEMORY_OTHER;
    return largest_holder(holdings->uses, holdings->of_uses, kind);
}

Diagnosis diagnosis_of(RankAnalysis *analysis, const PlaceFailures *failures)
{
    const Model *model = analysis->model;
    const MemoryUses *uses = rank_memory_uses(analysis);
    const AllocatorState *state = &model->trace->allocator_states.items[failures->last];
    const MemoryUse *use = &uses->of_states.items[failures->last];
    FindingFacts program = finding_model_facts(model);
    Diagnosis diagnosis = {.rank = model->trace->rank,
                           .failures = failures->count,
                           .outcome = failure_outcome_names[failures->outcome],
                           .is_wrong_call = failures->is_wrong_call,
                           .knows_ending = model->trace->run.status.ending != ENDING_UNKNOWN,
                           .step = UNKNOWN,
                           .limit_bytes = UNKNOWN,
                           .outside_bytes = UNKNOWN,
                           .leaked_bytes = UNKNOWN,
                           .leak_step_bytes = UNKNOWN,
                           .has_backward =
                               model_has(model, EVENT_BACKWARD) || state->needed_bytes[MEMORY_GRADIENTS] > 0,
                           .language = language_names[program.language],
                           .engine = engine_names[program.engine]};
    CacheState cache = cache_state_at(model, state);
    Holdings holdings = holdings_new(model, uses, state->place);
    holdings_advance(&holdings, model_memory_events_until(model, state->time_ns));
    describe_request(model, state, use, &diagnosis);
    describe_memory(model, state, &cache, &diagnosis);
    describe_kinds(state, &holdings, &diagnosis);
    Shortage cause = cause_of(&diagnosis, use);
    if (explain_by_leak(analysis, state, cause, &diagnosis) ||
        explain_by_leftovers(analysis, state, cause, &diagnosis))
        cause = SHORTAGE_LEAK;
    else
        set_holder(model,
                   cause == SHORTAGE_OUTSIDE ? outside_holder(model, cache.largest_outside)
                                             : peak_holder(&holdings),
                   &diagnosis);
    diagnosis.cause = shortage_names[cause];
    holdings_free(&holdings);
    return diagnosis;
}
