#include "analysis/graph/lanes.h"

#include <stdlib.h>

enum {
    FEW_THREADS = 8
};

Lanes lanes_new(const Graph *graph)
{
    const Trace *trace = graph->model->trace;
    Lanes lanes = {.graph = graph, .last_lane = NONE};
    if (trace->threads.count <= FEW_THREADS)
        return lanes;
    lanes.firsts = memory_new(trace->threads.count, sizeof *lanes.firsts);
    memset(lanes.firsts, 0xff, trace->threads.count * sizeof *lanes.firsts);
    lanes.successors = memory_new(trace->host.count, sizeof *lanes.successors);
    for (size_t i = trace->host.count; i-- > 0;) {
        uint32_t *first = &lanes.firsts[graph_team_of(graph, i)];
        lanes.successors[i] = *first;
        *first = i;
    }
    return lanes;
}

void lanes_free(Lanes *lanes)
{
    ARRAY_FOR_EACH (lane, &lanes->list)
        array_free(&lane->open);
    array_free(&lanes->list);
    id_map_free(&lanes->index);
    free(lanes->firsts);
    free(lanes->successors);
}

static uint32_t skip_to_team(const Lanes *lanes, uint32_t team, uint32_t event)
{
    size_t count = lanes->graph->model->trace->host.count;
    while (event < count && graph_team_of(lanes->graph, event) != team)
        event++;
    return event < count ? event : NONE;
}

static Lane *lane_of(Lanes *lanes, uint32_t reader, uint32_t team)
{
    uint64_t key = (uint64_t)reader << 32 | team;
    if (lanes->last_lane == NONE || key != lanes->last_key) {
        uint32_t *index = id_map_at(&lanes->index, key, 0);
        if (*index >= lanes->list.count) {
            *index = lanes->list.count;
            *array_push(&lanes->list) =
                (Lane){.next = lanes->firsts ? lanes->firsts[team] : skip_to_team(lanes, team, 0)};
        }
        lanes->last_key = key;
        lanes->last_lane = *index;
    }
    return &lanes->list.items[lanes->last_lane];
}

uint32_t lanes_read(Lanes *lanes, uint32_t reader, uint32_t team, int64_t time_ns, int64_t *until_ns)
{
    if (team == NONE)
        return NONE;
    const HostEvent *events = lanes->graph->model->trace->host.items;
    Lane *lane = lane_of(lanes, reader, team);
    while (lane->open.count > 0 && events[lane->open.items[lane->open.count - 1]].end_ns <= time_ns)
        lane->open.count--;
    uint32_t next = lane->next;
    while (next != NONE && events[next].start_ns <= time_ns) {
        if (events[next].end_ns > time_ns)
            *array_push(&lane->open) = next;
        next = lanes->successors ? lanes->successors[next] : skip_to_team(lanes, team, next + 1);
    }
    lane->next = next;
    if (next != NONE)
        *until_ns = value_min(*until_ns, events[next].start_ns);
    if (lane->open.count == 0)
        return NONE;
    uint32_t innermost = lane->open.items[lane->open.count - 1];
    *until_ns = value_min(*until_ns, events[innermost].end_ns);
    return innermost;
}
