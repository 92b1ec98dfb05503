/* Computes the table behind the scopes-csv export. Its rows are operator instances and its columns are
 * scopes.
 *
 * For example, each step calls conv2d twice in its forward phase. These calls are the rows conv2d_0 and
 * conv2d_1, and their mean times go into the column "forward". The backward operator of the second call
 * gets no row of its own. Its time goes into the row conv2d_1, in the column "backward". */
#include "export/framework/scope_times.h"

#include "export/framework/elapsed.h"
#include "model/origins.h"

#include <stdlib.h>

/* Counts the iterations of one scope in one rank. An iteration is a step or, outside steps, one entry into
 * the scope. */
typedef struct {
    int64_t iterations;
    uint32_t step;
    bool is_user_scope;
} IterationCount;

/* Adjacent spans of the same phase and step, merged into one. */
typedef struct {
    PhaseSpan span;
    DeviceWorkSpan work;
    int64_t iteration;
} PhaseInterval;

/* Where a host event belongs in the table. */
typedef struct {
    uint32_t scope;     /* the host event of the innermost user scope at or above it, or NONE */
    uint32_t outermost; /* the outermost operator at or above it, or NONE */
    uint32_t instance;  /* its row, or NONE if it has none */
    uint32_t column;    /* the scope that it was counted in */
    uint32_t earlier;   /* the previous operator with its name that has no backward operator yet */
    int64_t iteration;
    bool is_leaf; /* no operator, module or scope lies under it */
} Place;

typedef struct {
    ScopeTimes *times;
    const Model *model;
    int64_t warmup;
    Place *places;
    DeviceWorkSpan *work_spans;
    uint32_t *origins;
    ARRAY(IterationCount) progress;
    ARRAY(PhaseInterval) intervals;
    IdMap counts, unpaired;
} Rank;

static bool is_user_scope(const HostEvent *event)
{
    return event->type == EVENT_RANGE ||
           (event_type_is_phase(event->type) && event->flags & HOST_TYPED_BY_NAME);
}

/* Whether two or more steps start in the event. Such a scope, like one around an epoch, is timed, but its
 * operators count under their phases. */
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
        *array_push(&rank->progress) = (IterationCount){.step = NONE};
    return *scope;
}

static int64_t enter(Rank *rank, uint32_t scope, uint32_t step)
{
    IterationCount *progress = &rank->progress.items[scope];
    progress->iterations += step == NONE || step != progress->step;
    progress->step = step;
    return progress->iterations - 1;
}

/* `sample` needs to be unique only within the rank. */
static void add_sample(const Rank *rank, Mean *mean, int64_t iteration, uint64_t sample, int64_t time_ns)
{
    bool is_warm = iteration >= rank->warmup;
    sample += rank->times->samples + 1;
    mean->total_ns[is_warm] += (double)time_ns;
    mean->samples[is_warm] += mean->last_sample != sample;
    mean->last_sample = sample;
}

/* Finds the scope and the outermost operator of each host event. Backward work on an autograd thread
 * belongs to the scope that is open on the thread that waits for it. */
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
        if (is_user_scope(&events[i]) && !holds_steps(model, &events[i], &next_step))
            place->scope = *array_push(&open) = i;
        if (events[i].type == EVENT_OPERATOR && place->outermost == NONE)
            place->outermost = i;
    }
    for (size_t i = count; i-- > 0;)
        if (parents[i] != NONE && (!rank->places[i].is_leaf || events[i].type == EVENT_OPERATOR ||
                                   events[i].type == EVENT_MODULE || is_user_scope(&events[i])))
            rank->places[parents[i]].is_leaf = false;
    rank->work_spans = device_work_spans(model, parents);
    array_free(&open);
    free(parents);
}

static int64_t elapsed_of(const Rank *rank, uint32_t index)
{
    const HostEvent *event = &rank->model->trace->host.items[index];
    return elapsed_ns((Range){event->start_ns, event->end_ns}, rank->work_spans[index]);
}

static void time_user_scopes(Rank *rank)
{
    const Model *model = rank->model;
    for (size_t i = 0; i < model->trace->host.count; i++) {
        Place *place = &rank->places[i];
        if (!is_user_scope(&model->trace->host.items[i]) || !model_counts(model, &model->host[i]))
            continue;
        place->column = scope_named(rank, model_name(model, model->trace->host.items[i].name));
        place->iteration = enter(rank, place->column, model->host[i].step);
        rank->progress.items[place->column].is_user_scope = true;
        add_sample(rank, &rank->times->scopes.items[place->column].mean, place->iteration, i,
                   elapsed_of(rank, i));
    }
}

/* Work before the first step, between two steps or after the last one, such as an evaluation, belongs to
 * no iteration. */
static bool is_in_iteration(const Model *model, uint32_t step, int64_t start_ns)
{
    return model->steps.count == 0 || (step != NONE && start_ns <= model->steps.items[step].end_ns);
}

static void find_intervals(Rank *rank)
{
    IterationCount phases[EVENT_TYPE_COUNT] = {0};
    ARRAY_FOR_EACH (span, &rank->model->phases) {
        PhaseInterval *last =
            rank->intervals.count ? &rank->intervals.items[rank->intervals.count - 1] : NULL;
        IterationCount *progress = &phases[span->phase];
        if (!model_counts(rank->model, span) || !is_in_iteration(rank->model, span->step, span->start_ns))
            continue;
        if (last && last->span.phase == span->phase && last->span.step == span->step) {
            last->span.end_ns = value_max(last->span.end_ns, span->end_ns);
            continue;
        }
        progress->iterations += !progress->iterations || span->step == NONE || span->step != progress->step;
        progress->step = span->step;
        *array_push(&rank->intervals) = (PhaseInterval){*span, NO_DEVICE_WORK, progress->iterations - 1};
    }
}

/* The intervals of a phase within one step add up. If the user has a scope with the phase's name, that
 * scope is used instead. */
static void time_phases(Rank *rank)
{
    ARRAY_FOR_EACH (interval, &rank->intervals) {
        uint32_t scope = scope_named(rank, event_type_name(interval->span.phase));
        if (!rank->progress.items[scope].is_user_scope)
            add_sample(rank, &rank->times->scopes.items[scope].mean, interval->iteration, interval->iteration,
                       elapsed_ns((Range){interval->span.start_ns, interval->span.end_ns}, interval->work));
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

/* For traces without autograd links: pairs a backward operator such as conv2d_grad with the latest conv2d
 * of its step that is not paired yet. Returns NONE if there is none. */
static uint32_t pair_by_name(Rank *rank, uint32_t index)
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

/* If this event is backward work, returns the forward operator whose row it shares. Otherwise returns
 * NONE. */
static uint32_t forward_of(Rank *rank, uint32_t index)
{
    const HostNode *node = &rank->model->host[index];
    uint32_t origin = rank->origins[index];
    if (origin == NONE && node->parent != NONE)
        origin = rank->origins[node->parent];
    if (origin >= index)
        return node->phase == EVENT_BACKWARD ? pair_by_name(rank, index) : NONE;
    origin = rank->places[origin].outermost;
    return origin != NONE && rank->places[origin].instance != NONE ? origin : NONE;
}

static void time_instance(Rank *rank, uint32_t index, const PhaseInterval *interval)
{
    ScopeTimes *times = rank->times;
    const Model *model = rank->model;
    Place *place = &rank->places[index];
    uint32_t forward = forward_of(rank, index);
    const Place *scope = place->scope == NONE ? NULL : &rank->places[place->scope];
    if (scope && (!model_counts(model, &model->host[place->scope]) ||
                  (forward != NONE && rank->places[forward].column == scope->column)))
        scope = NULL;
    if (scope) {
        place->column = scope->column;
        place->iteration = scope->iteration;
    } else {
        place->column = scope_named(rank, interval ? event_type_name(interval->span.phase) : "other");
        place->iteration = interval ? interval->iteration : model->host[index].step;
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
    PhaseInterval *latest[EVENT_TYPE_COUNT] = {0};
    size_t started = 0;
    for (size_t i = 0; i < model->trace->host.count; i++) {
        const HostEvent *event = &model->trace->host.items[i];
        const Place *place = &rank->places[i];
        for (; started < rank->intervals.count; started++) {
            PhaseInterval *next = &rank->intervals.items[started];
            if (next->span.start_ns > event->start_ns)
                break;
            latest[next->span.phase] = next;
        }
        if (!model_counts(model, &model->host[i]))
            continue;
        PhaseInterval *interval = latest[model->host[i].phase];
        bool in_iteration = is_in_iteration(model, model->host[i].step, event->start_ns);
        if (interval && in_iteration)
            interval->work = device_work_join(interval->work, rank->work_spans[i]);
        bool acts_as_operator =
            place->outermost == NONE && place->is_leaf && (event->type == EVENT_MODULE || place->scope == i);
        bool is_placed = place->scope != NONE || in_iteration;
        if ((place->outermost == i || acts_as_operator) && is_placed)
            time_instance(rank, i, interval);
    }
}

void scope_times_add(ScopeTimes *times, const Model *model, int64_t warmup)
{
    Rank rank = {.times = times,
                 .model = model,
                 .warmup = model->trace->stretch.is_first ? warmup : 0,
                 .places = memory_new(model->trace->host.count, sizeof(Place)),
                 .origins = origins_find(model)};
    find_places(&rank);
    time_user_scopes(&rank);
    find_intervals(&rank);
    time_instances(&rank);
    time_phases(&rank);
    times->samples += model->trace->host.count + rank.intervals.count;
    free(rank.places);
    free(rank.work_spans);
    free(rank.origins);
    array_free(&rank.progress);
    array_free(&rank.intervals);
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
