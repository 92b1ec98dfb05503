#include "analysis/graph/host_cursors.h"

#include <stdlib.h>

enum {
    FEW_THREADS = 8
};

HostCursors host_cursors_new(const Graph *graph)
{
    const Trace *trace = graph->model->trace;
    HostCursors cursors = {.graph = graph, .last_cursor = NONE};
    if (trace->threads.count <= FEW_THREADS)
        return cursors;
    cursors.firsts = memory_new(trace->threads.count, sizeof *cursors.firsts);
    memset(cursors.firsts, 0xff, trace->threads.count * sizeof *cursors.firsts);
    cursors.successors = memory_new(trace->host.count, sizeof *cursors.successors);
    for (size_t i = trace->host.count; i-- > 0;) {
        uint32_t *first = &cursors.firsts[graph_team_of(graph, i)];
        cursors.successors[i] = *first;
        *first = i;
    }
    return cursors;
}

void host_cursors_free(HostCursors *cursors)
{
    ARRAY_FOR_EACH (cursor, &cursors->list)
        array_free(&cursor->open);
    array_free(&cursors->list);
    id_map_free(&cursors->index);
    free(cursors->firsts);
    free(cursors->successors);
}

static uint32_t skip_to_team(const HostCursors *cursors, uint32_t team, uint32_t event)
{
    size_t count = cursors->graph->model->trace->host.count;
    while (event < count && graph_team_of(cursors->graph, event) != team)
        event++;
    return event < count ? event : NONE;
}

static HostCursor *cursor_of(HostCursors *cursors, uint32_t reader, uint32_t team)
{
    uint64_t key = (uint64_t)reader << 32 | team;
    if (cursors->last_cursor == NONE || key != cursors->last_key) {
        uint32_t *index = id_map_at(&cursors->index, key, 0);
        if (*index >= cursors->list.count) {
            *index = cursors->list.count;
            *array_push(&cursors->list) = (HostCursor){
                .next = cursors->firsts ? cursors->firsts[team] : skip_to_team(cursors, team, 0)};
        }
        cursors->last_key = key;
        cursors->last_cursor = *index;
    }
    return &cursors->list.items[cursors->last_cursor];
}

uint32_t host_cursors_read(HostCursors *cursors, uint32_t reader, uint32_t team, int64_t time_ns,
                           int64_t *until_ns)
{
    if (team == NONE)
        return NONE;
    const HostEvent *events = cursors->graph->model->trace->host.items;
    HostCursor *cursor = cursor_of(cursors, reader, team);
    while (cursor->open.count > 0 && events[cursor->open.items[cursor->open.count - 1]].end_ns <= time_ns)
        cursor->open.count--;
    uint32_t next = cursor->next;
    while (next != NONE && events[next].start_ns <= time_ns) {
        if (events[next].end_ns > time_ns)
            *array_push(&cursor->open) = next;
        next = cursors->successors ? cursors->successors[next] : skip_to_team(cursors, team, next + 1);
    }
    cursor->next = next;
    if (next != NONE)
        *until_ns = value_min(*until_ns, events[next].start_ns);
    if (cursor->open.count == 0)
        return NONE;
    uint32_t innermost = cursor->open.items[cursor->open.count - 1];
    *until_ns = value_min(*until_ns, events[innermost].end_ns);
    return innermost;
}
