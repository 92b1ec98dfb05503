/* Links device events to their launches by flows, the arrows that a viewer draws. rocprof has no other link.
 * For Ascend, the flow leads to the operator, while the ids lead only to a thread of the runtime.
 *
 * A flow is two events with one id. Each stands for the innermost event of its lane at its time. If a call
 * spans 10..16 and a kernel 30..50, a flow from 13 on the call's lane to 30 on the kernel's lane links them.
 */
#include "import/chrome/lanes.h"

#include "base/sorted.h"

#include <stdlib.h>

enum {
    MOST_EVENTS_SEARCHED = 64
};

typedef struct {
    Lanes *lanes;
    uint32_t *order;  /* from lanes_sorted_events() */
    uint32_t next_id; /* New ids count down from the top, away from those of the file. */
} FlowLinker;

static uint32_t thread_of(const Builder *builder, const FlowPoint *point)
{
    uint32_t process = id_map_get(&builder->processes.index, point->pid, 0);
    return id_map_get(&builder->trace->thread_index, process, point->tid);
}

/* Returns how many events of the order start no later than the time, or lie on an earlier thread. */
static size_t count_before(const FlowLinker *linker, uint32_t thread, int64_t time_ns)
{
    const Trace *trace = linker->lanes->trace;
    const HostEvent *events = trace->host.items;
    const uint32_t *order = linker->order;
    size_t low =
        PARTITION_POINT(at, 0, trace->host.count,
                        events[order[at]].thread < thread ||
                            (events[order[at]].thread == thread && events[order[at]].start_ns <= time_ns));
    return low;
}

static uint32_t event_at(const FlowLinker *linker, uint32_t thread, int64_t time_ns)
{
    size_t end = count_before(linker, thread, time_ns);
    for (size_t i = end; i-- > 0 && end - i <= MOST_EVENTS_SEARCHED;) {
        const HostEvent *event = &linker->lanes->trace->host.items[linker->order[i]];
        if (event->thread == thread && (event->end_ns > time_ns || event->start_ns == time_ns))
            return linker->order[i];
    }
    return NONE;
}

static void link_events(FlowLinker *linker, uint32_t launch, uint32_t work)
{
    HostEvent *events = linker->lanes->trace->host.items;
    PlainEvent *state = &linker->lanes->events[launch];
    bool is_known_call = state->category == NONE && events[launch].correlation;
    if (!state->by_flow && !is_known_call)
        events[launch].correlation = linker->next_id--;
    state->by_flow = true;
    events[work].correlation = events[launch].correlation;
}

static void link_flow(FlowLinker *linker, const FlowPoint *start, const FlowPoint *end)
{
    const Lanes *lanes = linker->lanes;
    uint32_t from = thread_of(lanes->builder, start), to = thread_of(lanes->builder, end);
    if (from == NONE || to == NONE || lanes->lanes[from].kind > LANE_CALLS ||
        !lane_holds_work(&lanes->lanes[to]))
        return;
    uint32_t launch = event_at(linker, from, start->time_ns), work = event_at(linker, to, end->time_ns);
    if (launch != NONE && work != NONE)
        link_events(linker, launch, work);
}

/* Ids repeat in a merged file. An end belongs to the latest start before it in the file, or else to the
 * first. */
void flows_link(Lanes *lanes)
{
    const FlowPoint *points = lanes->builder->flows.items;
    size_t count = lanes->builder->flows.count;
    if (count == 0)
        return;
    FlowLinker linker = {lanes, lanes_sorted_events(lanes->trace), UINT32_MAX};
    IdMap starts = {0};
    for (size_t i = count; i-- > 0;)
        if (points[i].starts)
            *id_map_at(&starts, points[i].id, 0) = i;
    for (size_t i = 0; i < count; i++) {
        uint32_t *start = id_map_at(&starts, points[i].id, 0);
        if (points[i].starts)
            *start = i;
        else if (*start != NONE)
            link_flow(&linker, &points[*start], &points[i]);
    }
    id_map_free(&starts);
    free(linker.order);
}
