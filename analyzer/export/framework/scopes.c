#include "export/framework/scopes.h"

#include "analysis/framework/origins.h"
#include "export/framework/elapsed.h"

#include <stdlib.h>

/* How far a scope has come in one rank. Its iteration is a step, or else one entry. */
typedef struct {
    int64_t iterations;
    uint32_t step;
    bool is_users;
} Progress;

/* Neighbouring spans of one phase, as one. */
typedef struct {
    PhaseSpan span;
    Reach reach;
    int64_t iteration;
} Stretch;

typedef struct {
    uint32_t scope;     /* the innermost of the user's at or above it, as a host event; or NONE */
    uint32_t outermost; /* the operator at or above it, or NONE */
    uint32_t instance;  /* of one that has a row, or NONE */
    uint32_t column;    /* the scope that it was counted in */
    uint32_t earlier;   /* the instance of its name before it that no backward operator has taken yet */
    int64_t iteration;
    bool is_leaf; /* no operator, module or scope lies under it */
} Place;

typedef struct {
    ScopeTimes *times;
    const Model *model;
    int64_t warmup;
    Place *places;
    Reach *reaches;
    uint32_t *origins;
    ARRAY(Progress) progress;
    ARRAY(Stretch) stretches;
    IdMap counts, unpaired;
} Rank;

static bool is_users_scope(const HostEvent *event)
{
    return event->type == EVENT_RANGE || (event_type_is_phase(event->type) && event->flags & HOST_NAMED_SO);
}

/* A scope around a whole epoch is timed, but leaves its operators to their phases. */
static bool holds_steps(const Model *model, const HostEvent *event, size_t *next_step)
{
    while (*next_step < model->steps.count && model->steps.items[*next_step].start_ns < event->start_ns)
        ++*next_step;
    return *next_step + 1 < model->steps.count && model->steps.items[*next_step + 1].start_ns < event->end_ns;
}

static uint32_t scope_named(Rank *rank, const char *text)
{
    ScopeTimes *times = rank->times;
    NameId name = names_add(&times->names, text);
    uint32_t *scope = id_map_at(&times->scope_of, name, 0);
    if (*scope == NONE) {
        *scope = times->scopes.count;
        *array_push(&times->scopes) = (Scope){.name = name};
    }
    while (rank->progress.count <= *scope)
        *array_push(&rank->progress) = (Progress){.step = NONE};
    return *scope;
}

static int64_t enter(Rank *rank, uint32_t scope, uint32_t step)
{
    Progress *progress = &rank->progress.items[scope];
    progress->iterations += step == NONE || step != progress->step;
    progress->step = step;
    return progress->iterations - 1;
}

/* Samples are numbered within a rank. */
static void add_sample(const Rank *rank, Mean *mean, int64_t iteration, uint64_t sample, int64_t time_ns)
{
    bool is_warm = iteration >= rank->warmup;
    sample += rank->times->samples + 1;
    mean->total_ns[is_warm] += (double)time_ns;
    mean->samples[is_warm] += mean->last_sample != sample;
    mean->last_sample = sample;
}

/* The autograd engine's threads work for the scope that is open on the thread that waits for them. */
static void find_places(Rank *rank)
{
    const Model *model = rank->model;
    const HostEvent *events = model->trace->host.items;
    size_t count = model->trace->host.count;
    uint32_t *parents = memory_new(count, sizeof *parents);
    ARRAY(uint32_t) open = {0};
    size_t next_step = 0;
    for (size_t i = 0; i < count; i++) {
        while (open.count > 0 && events[open.items[open.count - 1]].end_ns <= events[i].start_ns)
            open.count--;
        uint32_t parent = model->host[i].parent;
        if (parent == NONE && events[i].type == EVENT_BACKWARD && open.count > 0)
            parent = open.items[open.count - 1];
        parents[i] = parent;
        Place *place = &rank->places[i];
        *place = (Place){.scope = parent == NONE ? NONE : rank->places[parent].scope,
                         .outermost = parent == NONE ? NONE : rank->places[parent].outermost,
                         .instance = NONE,
                         .is_leaf = true};
        if (is_users_scope(&events[i]) && !holds_steps(model, &events[i], &next_step))
            place->scope = *array_push(&open) = i;
        if (events[i].type == EVENT_OPERATOR && place->outermost == NONE)
            place->outermost = i;
    }
    for (size_t i = count; i-- > 0;)
        if (parents[i] != NONE && (!rank->places[i].is_leaf || events[i].type == EVENT_OPERATOR ||
                                   events[i].type == EVENT_MODULE || is_users_scope(&events[i])))
            rank->places[parents[i]].is_leaf = false;
    rank->reaches = reaches_find(model, parents);
    array_free(&open);
    free(parents);
}

static int64_t elapsed_of(const Rank *rank, uint32_t index)
{
    const HostEvent *event = &rank->model->trace->host.items[index];
    return elapsed_ns((Range){event->start_ns, event->end_ns}, rank->reaches[index]);
}

static void time_users_scopes(Rank *rank)
{
    const Model *model = rank->model;
    for (size_t i = 0; i < model->trace->host.count; i++) {
        Place *place = &rank->places[i];
        if (!is_users_scope(&model->trace->host.items[i]) || !model_selects(model, model->host[i].step))
            continue;
        place->column = scope_named(rank, model_name(model, model->trace->host.items[i].name));
        place->iteration = enter(rank, place->column, model->host[i].step);
        rank->progress.items[place->column].is_users = true;
        add_sample(rank, &rank->times->scopes.items[place->column].mean, place->iteration, i,
                   elapsed_of(rank, i));
    }
}

/* What runs before the first step, between two or after the last, as an evaluation does, is no part of one.
 */
static bool is_in_iteration(const Model *model, uint32_t step, int64_t start_ns)
{
    return model->steps.count == 0 || (step != NONE && start_ns <= model->steps.items[step].end_ns);
}

static void find_stretches(Rank *rank)
{
    Progress phases[EVENT_TYPE_COUNT] = {0};
    ARRAY_FOR_EACH (span, &rank->model->phases) {
        Stretch *last = rank->stretches.count ? &rank->stretches.items[rank->stretches.count - 1] : NULL;
        Progress *progress = &phases[span->phase];
        if (!model_selects(rank->model, span->step) ||
            !is_in_iteration(rank->model, span->step, span->start_ns))
            continue;
        if (last && last->span.phase == span->phase && last->span.step == span->step) {
            last->span.end_ns = value_max(last->span.end_ns, span->end_ns);
            continue;
        }
        progress->iterations += !progress->iterations || span->step == NONE || span->step != progress->step;
        progress->step = span->step;
        *array_push(&rank->stretches) = (Stretch){*span, NO_REACH, progress->iterations - 1};
    }
}

/* A phase's stretches within a step add up. A scope of the user's with the same name stands for it. */
static void time_phases(Rank *rank)
{
    ARRAY_FOR_EACH (stretch, &rank->stretches) {
        uint32_t scope = scope_named(rank, event_type_name(stretch->span.phase));
        if (!rank->progress.items[scope].is_users)
            add_sample(rank, &rank->times->scopes.items[scope].mean, stretch->iteration, stretch->iteration,
                       elapsed_ns((Range){stretch->span.start_ns, stretch->span.end_ns}, stretch->reach));
    }
}

static uint32_t next_instance(Rank *rank, NameId name, const Place *place)
{
    ScopeTimes *times = rank->times;
    uint64_t key = (uint64_t)place->column << 32 | name;
    uint32_t ordinal = ++*id_map_at(&rank->counts, key, place->iteration); /* NONE wraps to 0 */
    uint32_t *instance = id_map_at(&times->instance_of, key, ordinal);
    if (*instance == NONE) {
        *instance = times->instances.count;
        *array_push(&times->instances) = (Instance){name, ++*id_map_at(&times->last_number, name, 0)};
    }
    return *instance;
}

/* Where the trace has no links, a backward operator undoes the last forward one that it is named after. */
static uint32_t take_namesake(Rank *rank, uint32_t index)
{
    static const char *const ENDINGS[] = {"_grad", " grad_node", "_backward", " backward", "Backward"};
    const char *text = model_name(rank->model, rank->model->trace->host.items[index].name);
    size_t length = strlen(text);
    for (size_t i = 0; i < COUNT_OF(ENDINGS); i++)
        if (strstr(text, ENDINGS[i]))
            length = value_min(length, strstr(text, ENDINGS[i]) - text);
    uint32_t *last = id_map_at(&rank->unpaired, names_intern(&rank->times->names, text, length),
                               rank->model->host[index].step);
    uint32_t forward = *last;
    if (forward != NONE)
        *last = rank->places[forward].earlier;
    return forward;
}

/* The event that has a row and that this one is the backward work of, or NONE. */
static uint32_t forward_of(Rank *rank, uint32_t index)
{
    const HostNode *node = &rank->model->host[index];
    uint32_t origin = rank->origins[index];
    if (origin == NONE && node->parent != NONE)
        origin = rank->origins[node->parent];
    if (origin >= index)
        return node->phase == EVENT_BACKWARD ? take_namesake(rank, index) : NONE;
    origin = rank->places[origin].outermost;
    return origin != NONE && rank->places[origin].instance != NONE ? origin : NONE;
}

static void time_instance(Rank *rank, uint32_t index, const Stretch *stretch)
{
    ScopeTimes *times = rank->times;
    const Model *model = rank->model;
    Place *place = &rank->places[index];
    uint32_t forward = forward_of(rank, index);
    const Place *scope = place->scope == NONE ? NULL : &rank->places[place->scope];
    if (scope && (!model_selects(model, model->host[place->scope].step) ||
                  (forward != NONE && rank->places[forward].column == scope->column)))
        scope = NULL;
    if (scope) {
        place->column = scope->column;
        place->iteration = scope->iteration;
    } else {
        place->column = scope_named(rank, stretch ? event_type_name(stretch->span.phase) : "other");
        place->iteration = stretch ? stretch->iteration : model->host[index].step;
    }
    uint32_t instance = forward == NONE ? NONE : rank->places[forward].instance;
    if (forward == NONE) {
        NameId name = names_add(&times->names, model_name(model, model->trace->host.items[index].name));
        instance = place->instance = next_instance(rank, name, place);
        if (model->host[index].phase != EVENT_BACKWARD) {
            uint32_t *last = id_map_at(&rank->unpaired, name, model->host[index].step);
            place->earlier = *last;
            *last = index;
        }
    }
    uint32_t *cell = id_map_at(&times->cell_of, instance, place->column);
    if (*cell == NONE) {
        *cell = times->cells.count;
        *array_push(&times->cells) = (Mean){0};
    }
    add_sample(rank, &times->cells.items[*cell], place->iteration, forward == NONE ? index : forward,
               elapsed_of(rank, index));
}

static void time_instances(Rank *rank)
{
    const Model *model = rank->model;
    Stretch *latest[EVENT_TYPE_COUNT] = {0};
    size_t started = 0;
    for (size_t i = 0; i < model->trace->host.count; i++) {
        const HostEvent *event = &model->trace->host.items[i];
        const Place *place = &rank->places[i];
        for (; started < rank->stretches.count; started++) {
            Stretch *next = &rank->stretches.items[started];
            if (next->span.start_ns > event->start_ns)
                break;
            latest[next->span.phase] = next;
        }
        if (!model_selects(model, model->host[i].step))
            continue;
        Stretch *stretch = latest[model->host[i].phase];
        bool in_iteration = is_in_iteration(model, model->host[i].step, event->start_ns);
        if (stretch && in_iteration)
            stretch->reach = reach_join(stretch->reach, rank->reaches[i]);
        bool stands_in =
            place->outermost == NONE && place->is_leaf && (event->type == EVENT_MODULE || place->scope == i);
        bool is_placed = place->scope != NONE || in_iteration;
        if ((place->outermost == i || stands_in) && is_placed)
            time_instance(rank, i, stretch);
    }
}

void scope_times_add(ScopeTimes *times, const Model *model, int64_t warmup)
{
    Rank rank = {.times = times,
                 .model = model,
                 .warmup = warmup,
                 .places = memory_new(model->trace->host.count, sizeof(Place)),
                 .origins = origins_find(model)};
    find_places(&rank);
    time_users_scopes(&rank);
    find_stretches(&rank);
    time_instances(&rank);
    time_phases(&rank);
    times->samples += model->trace->host.count + rank.stretches.count;
    free(rank.places);
    free(rank.reaches);
    free(rank.origins);
    array_free(&rank.progress);
    array_free(&rank.stretches);
    id_map_free(&rank.counts);
    id_map_free(&rank.unpaired);
}

void scope_times_free(ScopeTimes *times)
{
    names_free(&times->names);
    array_free(&times->scopes);
    array_free(&times->instances);
    array_free(&times->cells);
    id_map_free(&times->cell_of);
    id_map_free(&times->scope_of);
    id_map_free(&times->instance_of);
    id_map_free(&times->last_number);
}
