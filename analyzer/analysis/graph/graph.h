/* What waited for what in one rank. Host threads that hand work to one another form a team, whose time is one
 * chain. A device event follows its launch, the event before it in its stream, and what its stream was told
 * to wait for. A call that blocks follows the device events that it waited for. Every edge points to what was
 * launched earlier, so the order of launches is a topological order. */
#pragma once

#include "model/model.h"

/* What a device event waited for last. */
typedef enum {
    BOUND_BY_LAUNCH,
    BOUND_BY_STREAM,
    BOUND_BY_UNSEEN, /* it was first in its stream, and yet stood long for something that the trace lacks */
    BOUND_BY_WAIT,
    BOUND_BY_INFERRED_WAIT
} Bound;

typedef struct {
    uint32_t previous; /* in its stream, or NONE */
    uint32_t
        position;   /* the host event with which it was queued: its launch, if that is known and in order */
    uint32_t cause; /* the device event that it was bound by, or NONE */
    uint8_t bound;  /* Bound */
} DeviceLinks;

/* An edge from a device event to another that waited for it, or to a call. */
typedef struct {
    uint32_t waiter, awaited;
} WaitEdge;

/* A call that device work held up. */
typedef struct {
    int64_t end_ns;
    uint32_t team, call;
    uint32_t awaited; /* of the device events that it waited for, the last to end */
    bool inferred;
    bool mid_step; /* its team launched more work in the same step */
} Block;

typedef struct Graph {
    const Model *model;
    uint32_t *teams;    /* for each thread, the thread that leads its team */
    uint32_t main_team; /* NONE if there is no host event */

    uint32_t *first_streams; /* for each stream, the first of its device, which stands for the device */
    DeviceLinks *links;      /* beside the device events */
    size_t timed_count; /* the device events that have times; they come first, and only they are linked */
    uint32_t *queued;   /* those, in the order of their positions; NULL if that is their own order */
    int64_t latency_ns; /* the usual time from a call's start to its work's, in an empty stream */
    ARRAY(WaitEdge) stream_waits; /* in the order in which the waiters were queued */
    ARRAY(WaitEdge) call_waits;   /* in the order of the calls, even where the work had already ended */
    ARRAY(Block) blocks;          /* by team, then by end */
    int64_t early_returns; /* synchronizations that returned well before the work that they name had ended */
} Graph;

Graph *graph_build(const Model *model);
void graph_free(Graph *graph);

/* The team's last block that ended by this time and whose call precedes this host event; or NULL. */
const Block *graph_block_before(const Graph *graph, uint32_t team, int64_t time_ns, uint32_t host_event);

static inline uint32_t graph_queued(const Graph *graph, size_t index)
{
    return graph->queued ? graph->queued[index] : index;
}

/* CALL_OTHER for every event that neither orders device work nor waits for it. */
static inline CallKind graph_call_kind(const Graph *graph, const HostEvent *event)
{
    CallKind kind = model_call_kind(graph->model, event);
    return kind <= CALL_FREE ? kind : CALL_OTHER;
}

/* For NONE, the main team. */
static inline uint32_t graph_team_of(const Graph *graph, uint32_t host_event)
{
    return host_event == NONE ? graph->main_team
                              : graph->teams[graph->model->trace->host.items[host_event].thread];
}
