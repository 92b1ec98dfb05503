/* What a team of threads is doing at each instant: the open event that started last. A lane reads that
 * forwards in time. */
#pragma once

#include "analysis/graph/graph.h"

typedef struct {
    uint32_t next;        /* the team's first event that has not been reached, or NONE */
    ARRAY(uint32_t) open; /* with those that have ended under an open one */
} Lane;

typedef struct {
    const Graph *graph;
    uint32_t *firsts;     /* for each team; NULL, as is the next, where teams are so few that a lane skips */
    uint32_t *successors; /* for each host event, the next in its team */
    ARRAY(Lane) list;
    IdMap index;
    uint64_t last_key;
    uint32_t last_lane;
} Lanes;

Lanes lanes_new(const Graph *graph);
void lanes_free(Lanes *lanes);

/* The host event that the team is in at this time, or NONE; lowers *until_ns to where that changes. Each
 * reader, a number of the caller's choice, has its own lanes, and must not go back in time. */
uint32_t lanes_read(Lanes *lanes, uint32_t reader, uint32_t team, int64_t time_ns, int64_t *until_ns);
