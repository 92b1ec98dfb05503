#include "model/overlaps.h"

enum {
    ROUNDING_NS = 2000, /* A start and a duration may each be rounded to a whole microsecond. */
    MOST_LOOKED_AHEAD = 256
};

/* The later event starts `lead_ns` after the earlier one, and ends `excess_ns` after it. */
typedef struct {
    const HostEvent *earlier, *later;
    int64_t lead_ns, shared_ns, excess_ns;
} Pair;

static Pair pair_of(const Model *model, uint32_t earlier, uint32_t later)
{
    const HostEvent *a = &model->trace->host.items[earlier], *b = &model->trace->host.items[later];
    return (Pair){a, b, b->start_ns - a->start_ns, a->end_ns - b->start_ns, b->end_ns - a->end_ns};
}

static bool may_cross(Pair pair)
{
    return (pair.earlier->flags | pair.later->flags) & HOST_MAY_CROSS;
}

static bool is_frame(const HostEvent *event)
{
    return event->type == EVENT_PYTHON || event->type == EVENT_MODULE;
}

/* Whether their thread starts a call while both are open. In a long overlap we assume that it does. */
static bool share_a_call(const Trace *trace, Pair pair)
{
    const HostEvent *end = trace->host.items + trace->host.count;
    for (const HostEvent *next = pair.later + 1; next < end && next->start_ns < pair.earlier->end_ns; next++)
        if ((next->type == EVENT_RUNTIME && next->thread == pair.later->thread) ||
            next - pair.later > MOST_LOOKED_AHEAD)
            return true;
    return false;
}

static bool starts_early(const Model *model, Pair pair, uint32_t parent)
{
    const HostEvent *child = pair.earlier, *outer = pair.later;
    if (pair.lead_ns > ROUNDING_NS || pair.lead_ns >= value_min(pair.shared_ns, pair.excess_ns) ||
        may_cross(pair) || child->type < outer->type || outer->type == EVENT_STEP)
        return false;
    /* Two ranges keep their work even as siblings, so their times stay as they are. */
    if (child->type == EVENT_RANGE && outer->type == EVENT_RANGE)
        return false;
    if (parent != NONE && model->trace->host.items[parent].end_ns < outer->end_ns - ROUNDING_NS)
        return false;
    /* PyTorch opens a range inside an operator that does nothing else. That operator is not its child. */
    return outer->type > EVENT_RANGE || child->type == outer->type || child->type == EVENT_RUNTIME ||
           share_a_call(model->trace, pair);
}

static bool overruns(Pair pair)
{
    const HostEvent *outer = pair.earlier, *child = pair.later;
    /* A call is timed by another clock than its operator. It stays a child, so that the operator keeps its
     * kernels. */
    if ((child->type == EVENT_RUNTIME) != (outer->type == EVENT_RUNTIME))
        return child->type == EVENT_RUNTIME;
    if (pair.excess_ns >= pair.shared_ns || may_cross(pair) ||
        (child->type == EVENT_STEP && outer->type == EVENT_STEP))
        return false;
    return pair.excess_ns <= ROUNDING_NS || (child->type >= EVENT_OPERATOR && outer->type != EVENT_RANGE);
}

Overlap overlap_of(const Model *model, uint32_t earlier, uint32_t later)
{
    Pair pair = pair_of(model, earlier, later);
    if (starts_early(model, pair, model->host[earlier].parent))
        return OVERLAP_PARENT;
    if (overruns(pair))
        return OVERLAP_CHILD;
    bool crosses = may_cross(pair) || (pair.shared_ns > ROUNDING_NS && share_a_call(model->trace, pair));
    return crosses ? OVERLAP_CROSSING : OVERLAP_SIBLING;
}

static bool is_more_than_rounding(Pair pair)
{
    return value_min(pair.shared_ns, pair.excess_ns) > ROUNDING_NS;
}

/* Whether it is still open when the last event starts, or when the recording pauses. */
static bool lasts_to_the_end(const Trace *trace, const HostEvent *event)
{
    size_t pause = range_set_first_after(&trace->pauses, event->start_ns);
    return event->end_ns >= (pause < trace->pauses.count ? trace->pauses.items[pause].start_ns - ROUNDING_NS
                                                         : trace->host.items[trace->host.count - 1].start_ns);
}

/* A Python function may end a step or a range and then go on, as a training loop does. A module or a built-in
 * function does not. */
static bool frame_was_left_open(const Trace *trace, Pair pair)
{
    if (is_frame(pair.earlier) || pair.earlier->type == EVENT_OPERATOR)
        return true;
    bool is_function = pair.later->type == EVENT_PYTHON &&
                       id_map_get(&trace->stacks.python_frames, pair.later->name, 0) != NONE;
    bool may_go_on = is_function && !event_type_is_phase(pair.earlier->type);
    return pair.earlier->type <= EVENT_RANGE && !may_go_on && lasts_to_the_end(trace, pair.later);
}

bool overlap_shows_missed_end(const Model *model, uint32_t earlier, uint32_t later)
{
    Pair pair = pair_of(model, earlier, later);
    if (!is_more_than_rounding(pair) || may_cross(pair) ||
        starts_early(model, pair, model->host[earlier].parent))
        return false;
    if (is_frame(pair.later))
        return frame_was_left_open(model->trace, pair);
    if (!(pair.later->flags & HOST_UNFINISHED) || pair.later->type == EVENT_STEP)
        return false;
    /* A function or an operator may open a range and return. A collective or a call may hang. */
    if (pair.later->type == EVENT_OPERATOR)
        return pair.earlier->type <= EVENT_OPERATOR;
    return pair.later->type <= EVENT_RANGE && pair.earlier->type <= EVENT_RANGE &&
           pair.earlier->type != EVENT_PYTHON;
}

bool overlap_sets_aside(const Model *model, uint32_t earlier, uint32_t later)
{
    Pair pair = pair_of(model, earlier, later);
    EventType outer = pair.earlier->type;
    if (outer == EVENT_PYTHON || outer == EVENT_RANGE || outer == EVENT_RUNTIME)
        return false;
    if (pair.later->type == EVENT_RANGE && pair.later->flags & HOST_MAY_CROSS)
        return true;
    /* What follows inside a step is still in that step, by its time. */
    bool would_take_work = pair.later->type == EVENT_RANGE
                               ? outer != EVENT_STEP
                               : pair.later->type == EVENT_PYTHON && event_type_is_phase(outer);
    return would_take_work && overlap_of(model, earlier, later) == OVERLAP_CROSSING;
}

bool model_is_still_open(const Model *model, uint32_t host_event)
{
    const HostEvent *event = &model->trace->host.items[host_event];
    return event->flags & HOST_UNFINISHED && event->end_ns >= model->threads[event->thread].last_start_ns;
}
