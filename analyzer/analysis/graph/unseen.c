#include "analysis/graph/unseen.h"

#include <stdlib.h>

/* Where no launch is known to have lost its work, a delay may be the driver's or the scheduler's. */
enum {
    UNEXPLAINED_DELAY_NS = 1000000,
    LONGEST_WAKE_UP_NS = 10000000
};

UnseenWork unseen_begin(Graph *graph)
{
    const Trace *trace = graph->model->trace;
    return (UnseenWork){.graph = graph,
                        .since_ns = UNKNOWN,
                        .launched_ns = UNKNOWN,
                        .resumed_ns = graph->model->start_ns,
                        .just_resumed = true,
                        .is_plain = trace->pauses.count == 0 && trace->health[HEALTH_CLOCK_SKEW_EVENTS] == 0};
}

/* Whatever was missing has ended by this time. */
static void settle(UnseenWork *work, int64_t time_ns)
{
    if (work->since_ns != UNKNOWN)
        *array_push(&work->unknown) = (Range){work->since_ns, time_ns};
    work->since_ns = work->launched_ns = UNKNOWN;
    work->just_resumed = false;
}

static inline void pass_pauses(UnseenWork *work, int64_t time_ns)
{
    const RangeSet *pauses = &work->graph->model->trace->pauses;
    while (work->next_pause < pauses->count && pauses->items[work->next_pause].end_ns <= time_ns) {
        Range pause = pauses->items[work->next_pause++];
        settle(work, pause.start_ns);
        work->lost_since_sync = false;
        work->resumed_ns = pause.end_ns;
        work->just_resumed = true;
    }
}

void unseen_note_lost(UnseenWork *work, const HostEvent *launch)
{
    pass_pauses(work, launch->start_ns);
    if (work->since_ns == UNKNOWN)
        work->since_ns = launch->start_ns;
    work->launched_ns = launch->end_ns;
    work->lost_since_sync = true;
}

static void add_wait(UnseenWork *work, int64_t from_ns, int64_t to_ns)
{
    if (work->launched_ns != UNKNOWN)
        from_ns = value_min(from_ns, work->launched_ns);
    else if (work->just_resumed)
        work->since_ns = work->resumed_ns;
    *array_push(&work->unseen) = (Range){from_ns, to_ns};
}

/* The driver first copies pageable memory to a buffer of its own, at a gigabyte per second or more. */
static int64_t longest_staging_ns(const DeviceEvent *event)
{
    return event->flags & DEVICE_PAGEABLE && event->direction == DIRECTION_H2D ? value_max(event->bytes, 0)
                                                                               : 0;
}

static bool starts_late(const UnseenWork *work, uint32_t device_event, int64_t free_ns)
{
    const DeviceEvent *event = &work->graph->model->trace->device.items[device_event];
    int64_t delay_ns = event->start_ns - free_ns;
    if (work->graph->links[device_event].start_reason == START_AFTER_UNSEEN)
        return true;
    if (work->launched_ns != UNKNOWN)
        return delay_ns > value_add(WAKE_UP_NS, longest_staging_ns(event));
    bool may_follow_earlier_work =
        work->resumed_ns != UNKNOWN && work->graph->links[device_event].previous == NONE;
    return may_follow_earlier_work && delay_ns > value_add(UNEXPLAINED_DELAY_NS, longest_staging_ns(event));
}

void unseen_note_start(UnseenWork *work, uint32_t device_event, int64_t free_ns)
{
    const Model *model = work->graph->model;
    const DeviceEvent *event = &model->trace->device.items[device_event];
    uint32_t launch = model->device[device_event].launch;
    if (launch == NONE)
        return;
    int64_t called_ns = model->trace->host.items[launch].start_ns;
    pass_pauses(work, called_ns);
    work->skew_ns = value_max(work->skew_ns, called_ns - event->start_ns);
    if (event->start_ns - WAKE_UP_NS > free_ns && starts_late(work, device_event, free_ns))
        add_wait(work, free_ns, event->start_ns);
    settle(work, event->start_ns);
}

/* With CUPTI, kernspan's own recorder sees every launch. Only work from before the recording can then be
 * missing without a sign. */
static bool sees_all_launches(const Trace *trace)
{
    return trace->run.is_native && trace->run.timing == DEVICE_TIMING_CUPTI;
}

/* A thread that has slept for longer may be slower to wake up. */
static int64_t usual_wake_up_ns(const UnseenWork *work, int64_t slept_ns)
{
    if (work->lost_since_sync)
        return WAKE_UP_NS;
    if (sees_all_launches(work->graph->model->trace) && !work->just_resumed)
        return INT64_MAX;
    return value_min(value_max(slept_ns, UNEXPLAINED_DELAY_NS), LONGEST_WAKE_UP_NS);
}

void unseen_note_sync(UnseenWork *work, const HostEvent *call, int64_t awaited_ns)
{
    pass_pauses(work, call->start_ns);
    int64_t from_ns = value_max(awaited_ns, call->start_ns);
    int64_t usual_ns = usual_wake_up_ns(work, from_ns - call->start_ns);
    if (call->end_ns - from_ns > value_add(usual_ns, work->skew_ns))
        add_wait(work, from_ns, call->end_ns);
    CallKind kind = graph_call_kind(work->graph, call);
    /* More work may follow the event that the call waited for. */
    if (kind == CALL_EVENT_SYNC)
        return;
    settle(work, call->end_ns);
    work->lost_since_sync = false;
    if (kind == CALL_DEVICE_SYNC)
        work->resumed_ns = UNKNOWN;
}

static int compare_starts(const void *left, const void *right)
{
    return value_order(&((const Range *)left)->start_ns, &((const Range *)right)->start_ns);
}

/* Frees the list. */
static RangeSet set_of(RangeList *list)
{
    RangeSet set = {0};
    if (list->count > 0)
        qsort(list->items, list->count, sizeof *list->items, compare_starts);
    ARRAY_FOR_EACH (range, list)
        range_set_add(&set, range->start_ns, range->end_ns);
    array_free(list);
    return set;
}

/* The parts of the set in which no device event runs. */
static RangeSet without_work(const Graph *graph, const RangeSet *set)
{
    const DeviceEvent *events = graph->model->trace->device.items;
    RangeSet rest = {0};
    int64_t busy_until_ns = UNKNOWN;
    size_t next = 0;
    ARRAY_FOR_EACH (range, set) {
        for (; next < graph->timed_count && events[next].start_ns < range->end_ns; next++) {
            range_set_add(&rest, value_max(range->start_ns, busy_until_ns), events[next].start_ns);
            busy_until_ns = value_max(busy_until_ns, events[next].end_ns);
        }
        range_set_add(&rest, value_max(range->start_ns, busy_until_ns), range->end_ns);
    }
    return rest;
}

void unseen_finish(UnseenWork *work)
{
    Graph *graph = work->graph;
    pass_pauses(work, graph->model->end_ns);
    settle(work, graph->model->end_ns);
    RangeSet waits = set_of(&work->unseen);
    graph->unseen = without_work(graph, &waits);
    graph->unknown = set_of(&work->unknown);
    array_free(&waits);
}
