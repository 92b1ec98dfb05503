#include "analysis/memory/uses.h"

#include "analysis/framework/calls.h"
#include "analysis/graph/idle_causes.h"
#include "base/sorted.h"
#include "model/allocation_failures.h"
#include "model/memory_owners.h"
#include "model/origins.h"
#include "model/stack_purposes.h"

#include <stdlib.h>

/* PyTorch gives cuBLAS a workspace for each thread, and never frees it. */
enum {
    WORKSPACE_BYTES = 8519680,
    HOPPER_WORKSPACE_BYTES = 32 << 20,
    LT_WORKSPACE_BYTES = 1 << 20
};

/* One backward pass, or one step of an optimizer. */
typedef struct {
    int64_t start_ns, end_ns;
    bool is_listed; /* The recorder has listed its gradients or state, so no kind is inferred. */
} TrainingPass;

typedef ARRAY(TrainingPass) TrainingPasses;

typedef struct {
    const Model *model;
    const ModuleCalls *calls;
    uint32_t *owners;  /* parallel to the host events */
    uint32_t *origins; /* likewise: the forward operator that its backward node comes from, or NONE */
    uint8_t *purposes;
    TrainingPasses backward, optimization;
    IdMap workspaces; /* has (thread, size) once that workspace is found */
} UseFinder;

static uint32_t *find_owners(const Model *model)
{
    uint32_t *owners = memory_new(model->trace->host.count, sizeof *owners);
    for (size_t i = 0; i < model->trace->host.count; i++) {
        uint32_t parent = model->host[i].parent;
        bool is_inside =
            model_operator_of(model, parent) != NONE && model->trace->host.items[parent].type != EVENT_MODULE;
        owners[i] = is_inside ? owners[parent] : model->host[i].owner;
    }
    return owners;
}

static uint32_t *find_origins(const Model *model)
{
    uint32_t *origins = origins_find(model);
    for (size_t i = 0; i < model->trace->host.count; i++)
        if (origins[i] == NONE && model->host[i].parent != NONE)
            origins[i] = origins[model->host[i].parent];
    return origins;
}

/* A backward pass may have a span for each of its nodes. It lasts until another phase or step begins. */
static TrainingPasses find_passes(const Model *model, EventType phase)
{
    TrainingPasses passes = {0};
    bool goes_on = false;
    uint32_t step = NONE;
    ARRAY_FOR_EACH (span, &model->phases) {
        TrainingPass *last = passes.count ? &passes.items[passes.count - 1] : NULL;
        bool overlaps = last && span->start_ns < last->end_ns;
        if (span->phase == phase && last &&
            (overlaps || (goes_on && span->step == step && phase == EVENT_BACKWARD)))
            last->end_ns = value_max(last->end_ns, span->end_ns);
        else if (span->phase == phase)
            *array_push(&passes) = (TrainingPass){span->start_ns, span->end_ns, false};
        goes_on = span->phase == phase || (goes_on && overlaps);
        step = span->step;
    }
    return passes;
}

static TrainingPass *pass_at(const TrainingPasses *passes, int64_t time_ns)
{
    size_t begun = SORTED_COUNT_UNTIL(passes, start_ns, time_ns);
    return begun > 0 && time_ns <= passes->items[begun - 1].end_ns ? &passes->items[begun - 1] : NULL;
}

static void mark_listed(const TrainingPasses *passes, int64_t time_ns)
{
    TrainingPass *pass = pass_at(passes, time_ns);
    if (pass)
        pass->is_listed = true;
}

static void mark_listed_passes(UseFinder *finder)
{
    const Trace *trace = finder->model->trace;
    ARRAY_FOR_EACH (event, &trace->memory) {
        MemoryKind kind = trace_label_at(trace, event->label).kind;
        if (kind == MEMORY_GRADIENTS || kind == MEMORY_OPTIMIZER)
            mark_listed(kind == MEMORY_GRADIENTS ? &finder->backward : &finder->optimization, event->time_ns);
    }
    ARRAY_FOR_EACH (state, &trace->allocator_states) {
        if (state->needed_bytes[MEMORY_PARAMETERS] != UNKNOWN) {
            mark_listed(&finder->backward, state->time_ns);
            mark_listed(&finder->optimization, state->time_ns);
        }
    }
}

static bool outlives(const TrainingPasses *passes, int64_t from_ns, int64_t until_ns)
{
    const TrainingPass *pass = pass_at(passes, from_ns);
    return pass && !pass->is_listed && until_ns > pass->end_ns;
}

/* A tensor may have one of the round sizes too, but Python frees all tensors when it exits. */
static bool is_workspace(UseFinder *finder, const MemoryEvent *event, int64_t until_ns)
{
    bool is_round = event->bytes == HOPPER_WORKSPACE_BYTES || event->bytes == LT_WORKSPACE_BYTES;
    if (until_ns != INT64_MAX || (event->bytes != WORKSPACE_BYTES &&
                                  !(is_round && finder->model->trace->run.python_exit_ns != UNKNOWN)))
        return false;
    size_t known = finder->workspaces.count;
    id_map_at(&finder->workspaces, event->thread, event->bytes);
    return finder->workspaces.count > known;
}

/* Such as a workspace that a library is given for one call. */
static bool is_scratch(const Model *model, uint32_t host, int64_t until_ns)
{
    return host != NONE && model_operator_of(model, host) == host &&
           until_ns <= model->trace->host.items[host].end_ns;
}

static MemoryKind kind_of(UseFinder *finder, const MemoryEvent *event, uint32_t host, int64_t until_ns,
                          const MemoryUse *use, StackPurpose purpose)
{
    if (event->is_older)
        return MEMORY_KIND_UNKNOWN;
    if (event->source == MEMORY_DRIVER || is_workspace(finder, event, until_ns))
        return MEMORY_OTHER;
    if (purpose == PURPOSE_PARAMETERS)
        return MEMORY_PARAMETERS;
    if (is_scratch(finder->model, host, until_ns))
        return MEMORY_OTHER;
    if (use->phase == EVENT_BACKWARD)
        return outlives(&finder->backward, event->time_ns, until_ns) ? MEMORY_GRADIENTS : MEMORY_ACTIVATIONS;
    if (use->phase == EVENT_OPTIMIZATION && !use->module)
        return outlives(&finder->optimization, event->time_ns, until_ns) ? MEMORY_OPTIMIZER : MEMORY_OTHER;
    bool runs_model = use->phase == EVENT_FORWARD || use->phase == EVENT_EVALUATION || use->module;
    return runs_model && use->phase != EVENT_DATALOADER ? MEMORY_ACTIVATIONS : MEMORY_OTHER;
}

/* Autograd's threads have no Python stack, so their memory gets the line of the forward operator. */
static MemoryUse use_in(const UseFinder *finder, uint32_t host)
{
    const Model *model = finder->model;
    if (host == NONE)
        return (MemoryUse){.phase = NO_PHASE};
    MemoryUse use = {.owner = model_asking_function(model, host), .phase = model->host[host].phase};
    uint32_t owner = finder->owners[host], call = finder->calls ? finder->calls->charged[host] : NONE;
    if (use.owner == NO_NAME && owner != NONE && model->trace->host.items[owner].type != EVENT_STEP)
        use.owner = model->trace->host.items[owner].name;
    if (call != NONE)
        use.module = finder->calls->tree.modules.items[finder->calls->calls.items[call].module].name;
    use.source = blamed_source(model, finder->origins[host]) ?: blamed_source(model, host);
    return use;
}

static MemoryUse use_of(UseFinder *finder, const MemoryEvent *event, uint32_t host, int64_t until_ns)
{
    const Model *model = finder->model;
    MemoryLabel label = trace_label_at(model->trace, event->label);
    MemoryUse use = use_in(finder, host);
    uint32_t call_site = label.call_site != NONE ? label.call_site : model_call_site_of(model, host);
    use.owner = model_label_owner(model, event->label) ?: use.owner;
    use.source = model_line_at(model, label.call_site).source ?: use.source;
    use.kind = label.kind
                   ?: kind_of(finder, event, host, until_ns, &use,
                              call_site == NONE ? PURPOSE_UNKNOWN : finder->purposes[call_site]);
    use.module = model_name_or_null(model, label.module) ?: use.module;
    return use;
}

/* An allocation also ends where its address is allocated again, since its free may have been lost. */
static uint32_t *find_ends(const Model *model)
{
    const Trace *trace = model->trace;
    uint32_t *ends = memory_new_indexes(trace->memory.count);
    IdMap unfreed = {0};
    ARRAY_FOR_EACH (event, &trace->memory) {
        size_t i = event - trace->memory.items;
        const MemoryNode *node = &model->memory[i];
        if (!(node->pools & 1U << POOL_ALLOCATED) || event->address == 0)
            continue;
        ends[i] = event->bytes < 0 ? node->partner : NONE;
        if (event->bytes < 0 || (node->partner != NONE && unfreed.count == 0))
            continue;
        uint64_t space = (uint64_t)trace->threads.items[event->thread].process << 32 | event->place;
        ends[i] = id_map_get(&unfreed, space, event->address);
        if (ends[i] != NONE || node->partner == NONE)
            *id_map_at(&unfreed, space, event->address) = node->partner == NONE ? i : NONE;
    }
    id_map_free(&unfreed);
    return ends;
}

static void describe_events(UseFinder *finder, MemoryUses *uses)
{
    const Model *model = finder->model;
    const MemoryEvent *events = model->trace->memory.items;
    RowIndex index = {0};
    for (size_t i = 0; i < model->trace->memory.count; i++) {
        const MemoryNode *node = &model->memory[i];
        if (events[i].bytes <= 0 || events[i].address == 0 || !(node->pools & 1U << POOL_ALLOCATED))
            continue;
        MemoryUse use = use_of(finder, &events[i], node->host_event,
                               node->partner == NONE ? INT64_MAX : events[node->partner].time_ns);
        uses->of_event[i] = row_index_intern(&index, &uses->list, &use);
    }
    row_index_free(&index);
}

static void describe_states(UseFinder *finder, MemoryUses *uses)
{
    const Model *model = finder->model;
    ARRAY_FOR_EACH (state, &model->trace->allocator_states) {
        MemoryEvent asked = {state->time_ns, .thread = state->thread, .label = state->label,
                             .source =
                                 state->source == MEMORY_DRIVER ? MEMORY_DRIVER : MEMORY_FRAMEWORK_ALLOCATED};
        *array_push(&uses->of_states) =
            use_of(finder, &asked, model_event_around(model, state), state->time_ns);
    }
}

MemoryUses *memory_uses_find(RankAnalysis *analysis)
{
    const Model *model = analysis->model;
    MemoryUses *uses = memory_zeroed(1, sizeof *uses);
    uses->of_event = memory_new_indexes(model->trace->memory.count);
    uses->ends = find_ends(model);
    UseFinder finder = {model,
                        rank_module_calls(analysis),
                        find_owners(model),
                        find_origins(model),
                        stack_purposes_find(model->trace),
                        find_passes(model, EVENT_BACKWARD),
                        find_passes(model, EVENT_OPTIMIZATION),
                        .workspaces = {0}};
    mark_listed_passes(&finder);
    describe_events(&finder, uses);
    describe_states(&finder, uses);
    free(finder.owners);
    free(finder.origins);
    free(finder.purposes);
    array_free(&finder.backward);
    array_free(&finder.optimization);
    id_map_free(&finder.workspaces);
    return uses;
}

void memory_uses_free(MemoryUses *uses)
{
    if (!uses)
        return;
    array_free(&uses->list);
    array_free(&uses->of_states);
    free(uses->of_event);
    free(uses->ends);
    free(uses);
}
