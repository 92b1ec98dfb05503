/* Builds each thread's tree of host events from their times alone.
 *
 * The events are sorted by start, and of two that start together the longer comes first. So a parent always
 * comes before its children, and one pass is enough. For each thread we remember its latest event, the "top".
 * The top and its chain of parents are the events that may still be open. For a new event we walk up that
 * chain, closing each event that does not contain the new one. The first that does contain it is its parent.
 *
 * Example, on one thread:
 *
 *     event             time      chain before           parent
 *     forward           0 to 90   (empty)                none
 *     aten::mm          10 to 40  forward                forward
 *     cudaLaunchKernel  20 to 30  forward > mm           aten::mm
 *     aten::relu        50 to 60  forward > mm > launch  forward, after closing the launch and aten::mm
 *
 * A node also inherits its owner, step and phase from its parent, so no later pass needs to walk up the tree.
 * An event that starts inside another and ends after it is "misnested", and overlaps.h says where it goes.
 * Memory events are placed during the same pass, under whatever is open on
 * their thread. */
#include "model/link.h"
#include "model/overlaps.h"
#include "model/steps.h"

#include <stdlib.h>

enum {
    INHERITED_FLAGS = NODE_IN_STEP_RANGE | NODE_IN_COMMUNICATION | NODE_IN_CAPTURE,
    MOST_OVERLAPS_EXAMINED = 256
};

typedef struct {
    Model *model;
    HostEvent *events;
    HostNode *nodes;
    uint32_t *tops; /* the latest event of each thread, or NONE */
    StepCursor steps;

    /* These three detect recursion. For each name, thread and type, they hold the latest event that is not
     * nested in another with the same three. A name is seldom open on two threads at once, so an array
     * indexed by name is enough for most events. The map is used only when the array's slot is taken, and
     * `displaced` marks the names for which that has happened. */
    uint32_t *outermost_by_name; /* the event's index + 1, or 0 */
    bool *displaced;
    IdMap outermost;
    size_t next_memory;
    int64_t next_memory_ns;
    EarlierStarts starts;
    bool has_overlaps, has_ranges_that_may_cross;
    unsigned crossing; /* NODE_CROSSES and NODE_SET_ASIDE, for the event that is being added */
} Builder;

/* Whether the event comes after the open one, and so is not its child. An event of zero length at the very
 * end of the open one could be either, which is common when times are whole microseconds. It is a child only
 * if its type normally nests inside the other's, as a call does inside an operator. */
static bool starts_after(const HostEvent *event, const HostEvent *open)
{
    if (event->start_ns != open->end_ns)
        return event->start_ns > open->end_ns;
    return event->end_ns > open->end_ns || event->type <= open->type;
}

static uint32_t close_event(Builder *builder, uint32_t event)
{
    builder->nodes[event].flags &= ~NODE_OPEN;
    return builder->nodes[event].parent;
}

static bool is_in_operator(const Builder *builder, uint32_t event)
{
    return model_operator_of(builder->model, event) != NONE;
}

static void cut(Builder *builder, uint32_t index, int64_t end_ns)
{
    HostEvent *event = &builder->events[index];
    trace_count_at(builder->model->trace, HEALTH_REPAIRED_RANGES, event->start_ns, end_ns < event->end_ns);
    event->end_ns = value_min(event->end_ns, end_ns);
}

/* Ends the event with the innermost open one that shows that its end was missed. Returns true if it must be
 * set aside instead. */
static bool cut_or_set_aside(Builder *builder, uint32_t index, uint32_t open)
{
    const HostEvent *event = &builder->events[index];
    for (int count = 0; open != NONE && count < MOST_OVERLAPS_EXAMINED;
         count++, open = builder->nodes[open].parent) {
        const HostEvent *outer = &builder->events[open];
        if (event->end_ns <= outer->end_ns)
            break;
        if (starts_after(event, outer))
            continue;
        if (overlap_shows_missed_end(builder->model, open, index)) {
            cut(builder, index, outer->end_ns);
            break;
        }
        if (overlap_sets_aside(builder->model, open, index))
            return true;
    }
    return false;
}

static void mark_crossing(Builder *builder, uint32_t earlier, uint32_t later)
{
    if (builder->events[earlier].type == EVENT_RANGE) {
        builder->nodes[earlier].flags |= NODE_CROSSES;
        builder->model->ranges_cross = true;
    }
    if (builder->events[later].type == EVENT_RANGE)
        builder->crossing |= NODE_CROSSES;
}

static void ask_for_earlier_start(Builder *builder, uint32_t index, int64_t start_ns)
{
    EarlierStarts *starts = &builder->starts;
    starts->count -= starts->count > 0 && starts->items[starts->count - 1].event == index;
    *array_push(starts) = (EarlierStart){index, start_ns};
}

/* The slow path of find_parent(). `open` holds the event's start, but not its end. */
__attribute__((noinline)) static uint32_t place_misnested(Builder *builder, uint32_t index, uint32_t open)
{
    Model *model = builder->model;
    const HostEvent *event = &builder->events[index];
    bool misnested = false, is_aside = cut_or_set_aside(builder, index, open);
    for (; open != NONE; open = close_event(builder, open)) {
        const HostEvent *outer = &builder->events[open];
        if (starts_after(event, outer))
            continue;
        if (event->end_ns <= outer->end_ns)
            break;
        misnested |= !((event->flags | outer->flags) & HOST_MAY_CROSS);
        model->operators_overlap |= event->type == EVENT_OPERATOR || is_in_operator(builder, open);
        if (is_aside) {
            builder->crossing = NODE_CROSSES | NODE_SET_ASIDE;
            break;
        }
        Overlap overlap = overlap_of(model, open, index);
        if (overlap == OVERLAP_CHILD)
            break;
        if (overlap == OVERLAP_CROSSING)
            mark_crossing(builder, open, index);
        else if (overlap == OVERLAP_PARENT)
            ask_for_earlier_start(builder, index, outer->start_ns);
    }
    trace_count_at(model->trace, HEALTH_MISNESTED_RANGES, event->start_ns, misnested);
    builder->has_overlaps = true;
    return open;
}

/* A step that never closes ends when the step with the next number starts, and so does what is unfinished in
 * it. */
static void cut_previous_step(Builder *builder, const HostEvent *next)
{
    Model *model = builder->model;
    uint32_t open = builder->tops[next->thread];
    if (open == NONE || !(builder->nodes[open].flags & NODE_IN_STEP_RANGE))
        return;
    Step *step = &model->steps.items[builder->nodes[open].step];
    const HostEvent *range = &builder->events[step->host_event];
    int64_t number = step_number_in(model_name(model, next->name));
    if (!(range->flags & HOST_UNFINISHED) || range->end_ns <= next->start_ns || number <= 0 ||
        number - 1 != step_number_in(model_name(model, range->name)))
        return;
    step->end_ns = next->start_ns;
    for (; open != NONE && open >= step->host_event; open = builder->nodes[open].parent)
        if ((builder->events[open].flags & (HOST_UNFINISHED | HOST_MAY_CROSS)) == HOST_UNFINISHED ||
            open == step->host_event)
            cut(builder, open, next->start_ns);
}

/* An event that overruns its step does not hold the next step, however short that is. */
static void close_previous_step(Builder *builder, const HostEvent *next)
{
    uint32_t *top = &builder->tops[next->thread];
    if (*top == NONE || !(builder->nodes[*top].flags & NODE_IN_STEP_RANGE))
        return;
    uint32_t range = builder->model->steps.items[builder->nodes[*top].step].host_event;
    while (*top != NONE && *top >= range && starts_after(next, &builder->events[range]))
        *top = close_event(builder, *top);
}

static uint32_t find_parent(Builder *builder, uint32_t index)
{
    const HostEvent *event = &builder->events[index];
    if (event->type == EVENT_STEP) {
        cut_previous_step(builder, event);
        close_previous_step(builder, event);
    }
    uint32_t open = builder->tops[event->thread];
    while (open != NONE && starts_after(event, &builder->events[open]))
        open = close_event(builder, open);
    bool nests = open == NONE || event->end_ns <= builder->events[open].end_ns;
    return __builtin_expect(nests, 1) ? open : place_misnested(builder, index, open);
}

static bool is_repeated(Builder *builder, uint32_t index, uint32_t parent)
{
    const HostEvent *event = &builder->events[index];
    /* Most events are calls. The only call inside a call is the driver's, directly inside the runtime's. */
    if (event->type == EVENT_RUNTIME)
        return parent != NONE && builder->events[parent].type == EVENT_RUNTIME &&
               builder->events[parent].name == event->name;
    uint32_t *slot = &builder->outermost_by_name[event->name];
    bool taken = *slot && builder->nodes[*slot - 1].flags & NODE_OPEN;
    if (taken && builder->events[*slot - 1].thread == event->thread &&
        builder->events[*slot - 1].type == event->type)
        return true;
    uint64_t thread_and_type = (uint64_t)event->thread << 8 | event->type;
    uint32_t other = builder->displaced[event->name]
                         ? id_map_get(&builder->outermost, thread_and_type, event->name)
                         : NONE;
    if (other != NONE && builder->nodes[other].flags & NODE_OPEN)
        return true;
    if (taken) {
        *id_map_at(&builder->outermost, thread_and_type, event->name) = index;
        builder->displaced[event->name] = true;
    } else {
        *slot = index + 1;
    }
    return false;
}

static void add_node(Builder *builder, uint32_t index, uint32_t parent)
{
    static const HostNode root = {.owner = NONE, .phase = NO_PHASE};
    Model *model = builder->model;
    HostEvent *event = &builder->events[index];
    const HostNode *parent_node = parent == NONE ? &root : &builder->nodes[parent];
    unsigned flags = (parent_node->flags & INHERITED_FLAGS) | NODE_OPEN;
    uint32_t owner = parent_node->owner, step = parent_node->step;
    uint8_t phase = parent_node->phase;

    if (event->type == EVENT_STEP && flags & NODE_IN_STEP_RANGE)
        event->type = EVENT_RANGE;
    EventType type = event->type;
    if (type == EVENT_STEP) {
        flags |= NODE_IN_STEP_RANGE;
        step = model_add_step(model, index);
    } else if (!(flags & NODE_IN_STEP_RANGE)) {
        step = step_at_time(&builder->steps, event->start_ns);
    }
    if (type == EVENT_COMMUNICATION)
        flags |= NODE_IN_COMMUNICATION;
    if (type == EVENT_RANGE && event->flags & HOST_CAPTURED)
        flags |= NODE_IN_CAPTURE;
    if (event_type_is_phase(type) && phase == NO_PHASE) {
        phase = type;
        *array_push(&model->phases) =
            (PhaseSpan){event->start_ns, event->end_ns, event->thread, index, .phase = type};
    }
    bool is_range = type <= EVENT_EVALUATION || type == EVENT_RANGE;
    if (type == EVENT_OPERATOR || (is_range && model_operator_of(model, parent) == NONE))
        owner = index;
    if (!(builder->crossing & NODE_SET_ASIDE) && is_repeated(builder, index, parent))
        flags |= NODE_REPEATED;
    builder->has_ranges_that_may_cross |= (event->flags & HOST_MAY_CROSS) != 0;
    if (builder->crossing || event->flags & HOST_CHANGES_THREAD) {
        flags |= builder->crossing | NODE_CROSSES;
        model->ranges_cross = true;
        builder->crossing = 0;
    }
    builder->nodes[index] = (HostNode){parent, owner, step, phase, SHARE_OWN, flags};
}

/* A fast path for the commonest event: a call that ends before the next event starts. It has no children, so
 * it is never opened, and it inherits its parent's owner, step and phase. Returns false for any other event.
 */
static bool add_leaf_call(Builder *builder, uint32_t index, uint32_t parent, int64_t next_start_ns)
{
    const HostEvent *event = &builder->events[index];
    if (event->type != EVENT_RUNTIME || event->end_ns >= next_start_ns || parent == NONE ||
        builder->events[parent].type == EVENT_RUNTIME)
        return false;
    HostNode *node = &builder->nodes[index];
    *node = builder->nodes[parent];
    node->parent = parent;
    node->flags &= INHERITED_FLAGS;
    if (!(node->flags & NODE_IN_STEP_RANGE))
        node->step = step_at_time(&builder->steps, event->start_ns);
    builder->tops[event->thread] = parent;
    return true;
}

static void add_event(Builder *builder, uint32_t index, uint32_t parent)
{
    const HostEvent *event = &builder->events[index];
    const HostEvent *parent_event = parent == NONE ? NULL : &builder->events[parent];
    /* If an event of zero length starts at the same time as a call, it came just before the call and is not
     * inside it. */
    bool precedes = event->end_ns == event->start_ns && parent_event && parent_event->type == EVENT_RUNTIME &&
                    parent_event->start_ns == event->start_ns;
    add_node(builder, index, precedes ? builder->nodes[parent].parent : parent);
    bool is_leaf = precedes || builder->nodes[index].flags & NODE_SET_ASIDE;
    if (is_leaf)
        close_event(builder, index);
    builder->tops[event->thread] = is_leaf ? parent : index;
}

static inline void place_memory_before(Builder *builder, int64_t time_ns)
{
    const Trace *trace = builder->model->trace;
    builder->next_memory_ns = INT64_MAX;
    for (; builder->next_memory < trace->memory.count; builder->next_memory++) {
        const MemoryEvent *event = &trace->memory.items[builder->next_memory];
        if (event->time_ns >= time_ns) {
            builder->next_memory_ns = event->time_ns;
            break;
        }
        uint32_t *top = &builder->tops[event->thread];
        while (*top != NONE && builder->events[*top].end_ns < event->time_ns)
            *top = close_event(builder, *top);
        builder->model->memory[builder->next_memory].host_event = *top;
    }
}

EarlierStarts model_build_trees(Model *model)
{
    Trace *trace = model->trace;
    Builder builder = {.model = model,
                       .events = trace->host.items,
                       .nodes = model->host,
                       .steps.model = model,
                       .next_memory_ns = UNKNOWN};
    builder.outermost_by_name = memory_zeroed(names_limit(&trace->names), sizeof *builder.outermost_by_name);
    builder.displaced = memory_zeroed(names_limit(&trace->names), sizeof *builder.displaced);
    builder.tops = memory_new_indexes(trace->threads.count);
    int64_t end_ns = model->end_ns;
    ThreadNode *threads = model->threads;
    uint16_t *name_types = model->name_types;
    unsigned flags = 0;
    for (size_t i = 0, count = trace->host.count; i < count; i++) {
        const HostEvent *event = &builder.events[i];
        memory_read_ahead(event);
        if (builder.next_memory_ns < event->start_ns)
            place_memory_before(&builder, event->start_ns);
        uint32_t parent = find_parent(&builder, i);
        if (i + 1 == count ||
            !add_leaf_call(&builder, i, parent, value_min(event[1].start_ns, builder.next_memory_ns)))
            add_event(&builder, i, parent);
        end_ns = value_max(end_ns, event->end_ns);
        threads[event->thread].last_start_ns = event->start_ns;
        if (threads[event->thread].events++ == 0)
            threads[event->thread].first_event = i;
        flags |= event->flags;
        threads[event->thread].types |= 1U << event->type;
        name_types[event->name] |= 1U << event->type;
        if (event->flags & HOST_UNFINISHED)
            trace->health[HEALTH_UNFINISHED_CALLS]++;
    }
    place_memory_before(&builder, INT64_MAX);
    model->end_ns = end_ns;
    model->host_flags = flags;
    model->ranges_cross |= builder.has_overlaps && builder.has_ranges_that_may_cross;
    for (size_t i = 0; i < trace->threads.count; i++)
        model->host_types |= threads[i].types;
    free(builder.tops);
    free(builder.outermost_by_name);
    free(builder.displaced);
    id_map_free(&builder.outermost);
    return builder.starts;
}
