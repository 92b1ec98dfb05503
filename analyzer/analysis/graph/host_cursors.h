/* Cursors that tell which host event a team of threads (see graph.h) is in at a given time. If several events
 * are open, the answer is the one that started last. A cursor only moves forward in time. */
#pragma once

#include "analysis/graph/graph.h"

typedef struct {
    uint32_t next;        /* the team's first event that the cursor has not reached, or NONE */
    ARRAY(uint32_t) open; /* a stack of started events; an ended one stays until it is on top */
} HostCursor;

typedef struct {
    const Graph *graph;
    const HostEvent *events;
    size_t event_count;
    bool one_team; /* all host events belong to the same team */
    /* With one team or few threads these two are NULL, and a cursor scans past the other teams' events. */
    uint32_t *firsts;     /* each team's first host event */
    uint32_t *successors; /* for each host event, the next one of its team */
    ARRAY(HostCursor) list;
    IdMap index;       /* (reader, team) -> an index into `list` */
    uint64_t last_key; /* with `last_cursor`, caches the latest look-up in `index` */
    uint32_t last_cursor;
} HostCursors;

HostCursors host_cursors_new(const Graph *graph);
void host_cursors_free(HostCursors *cursors);

/* Returns the host event that the team is in at `time_ns`, or NONE. Lowers *until_ns to the time at which
 * that changes. `reader` is any number that the caller chooses. Each reader has its own cursor for each team,
 * and must not go back in time. */
uint32_t host_cursors_read(HostCursors *cursors, uint32_t reader, uint32_t team, int64_t time_ns,
                           int64_t *until_ns);
