/* The wait graph of one rank: what each piece of work had to wait for. The critical path, the causes of idle
 * time and --what-if all read it.
 *
 * A device event (a kernel, copy or memset) waits for its launch, for the previous event in its stream, and
 * for whatever cudaStreamWaitEvent told its stream to wait for. Its "cause" is the one of these that came
 * last. A blocking call on the host waits for device events. Every edge points to work that was launched
 * earlier, so the order of launches is a topological order.
 *
 * A "team" is a group of host threads that take turns, so that they act as one thread. PyTorch's main thread
 * and its autograd threads are one team, because the main thread sleeps during the backward pass. A team is
 * known by the index of its leading thread.
 *
 * Example, in microseconds:
 *
 *     host      launch A at 0, launch B at 10, cudaDeviceSynchronize from 20 to 305
 *     stream 7  A runs from 5 to 200, B runs from 201 to 300
 *
 * A started after its launch. B was launched long before it could start, so its cause is A. The
 * synchronization is a blocking call that waited for B. */
#pragma once

#include "model/model.h"

enum {
    CLOCK_SLACK_NS = 20000 /* the most that the device's and the host's clocks are assumed to differ */
};

/* The last thing that a device event waited for before it started. */
typedef enum {
    START_AFTER_LAUNCH,
    START_AFTER_PREVIOUS,     /* the previous event in its stream */
    START_AFTER_UNSEEN,       /* it was next in its stream, but waited long for something not in the trace */
    START_AFTER_WAIT,         /* an event in another stream, which the trace names */
    START_AFTER_INFERRED_WAIT /* an event in another stream, which we guess from the times */
} StartReason;

typedef struct {
    uint32_t previous; /* the previous device event in its stream since the last pause, or NONE */
    /* The index of the host event at which it entered its stream. That is its launch, unless the launch is
     * missing or out of order. */
    uint32_t position;
    uint32_t cause;       /* the device event that it waited for last; NONE if that was its launch */
    uint8_t start_reason; /* a StartReason */
} DeviceLinks;

/* `waiter` waited for the device event `awaited`. It is a device event in Graph.stream_waits, and a host
 * event in Graph.call_waits. */
typedef struct {
    uint32_t waiter, awaited;
} WaitEdge;

/* A blocking call: a host call that had to wait for device work. */
typedef struct {
    int64_t end_ns;
    uint32_t team, call;
    uint32_t awaited; /* the device event that ended last, among those that it waited for */
    bool inferred;    /* the trace does not name `awaited`; we guess it from the times */
    bool mid_step;    /* its team launched more work after it in the same step, with no MPI call between */
} BlockingCall;

/* A team that starts while the program runs has nothing to do with the time before that. */
typedef struct {
    uint32_t event;       /* its first host event */
    uint32_t predecessor; /* the team that drove the GPU until then, or NONE */
} TeamStart;

typedef struct Graph {
    const Model *model;
    uint32_t *teams;        /* for each thread, the thread that leads its team */
    TeamStart *team_starts; /* at the index of each team */
    uint32_t main_team;     /* NONE if there is no host event */

    uint32_t *first_streams; /* for each stream, the first stream of its device; it stands for the device */
    DeviceLinks *links;      /* parallel to the device events */
    size_t timed_count; /* how many device events have times; they come first, and only they have links */
    bool has_launches;  /* at least one of them has its launch in the trace */
    uint32_t *queued;   /* the timed events sorted by position; NULL if they are in that order already */
    int64_t latency_ns; /* the median time from a launch's start to its work's start, in an empty stream */
    ARRAY(WaitEdge) stream_waits;       /* in the order in which the waiters were queued */
    ARRAY(WaitEdge) call_waits;         /* in the order of the calls, even where the work had already ended */
    ARRAY(BlockingCall) blocking_calls; /* sorted by team, then by end */
    int64_t early_returns; /* how many synchronizations returned well before the work they waited for ended */

    /* unseen.h explains these. */
    RangeSet unseen;  /* no device event runs, but a wait shows that the GPU is busy */
    RangeSet unknown; /* work that the trace lacks may be running */
} Graph;

/* How much of what happened at some time is in the trace. */
typedef enum {
    RECORDED_FULLY,
    RECORDED_PARTLY, /* the time is in Graph.unseen */
    RECORDED_NOTHING /* it is in a pause */
} Recorded;

Graph *graph_build(const Model *model);

/* Builds only what is needed to follow the host: the teams, and Graph.timed_count. */
Graph *graph_build_teams(const Model *model);
void graph_free(Graph *graph);

/* Returns the team's last blocking call that ended by `time_ns` and comes before `host_event`, or NULL. */
const BlockingCall *graph_blocking_call_before(const Graph *graph, uint32_t team, int64_t time_ns,
                                               uint32_t host_event);

/* How long a call was blocked by work that is in the trace. */
int64_t graph_blocked_ns(const Graph *graph, const BlockingCall *blocking);

/* Also lowers *until_ns to a time up to which the answer holds. */
static inline Recorded graph_recorded_at(const Graph *graph, int64_t time_ns, int64_t *until_ns)
{
    const RangeSet *pauses = &graph->model->trace->pauses;
    if (pauses->count > 0 && range_set_holds(pauses, time_ns, until_ns))
        return RECORDED_NOTHING;
    return graph->unseen.count > 0 && range_set_holds(&graph->unseen, time_ns, until_ns) ? RECORDED_PARTLY
                                                                                         : RECORDED_FULLY;
}

static inline uint32_t graph_queued(const Graph *graph, size_t index)
{
    return graph->queued ? graph->queued[index] : index;
}

/* Returns CALL_OTHER for every event that neither orders device work nor waits for it. */
static inline CallKind graph_call_kind(const Graph *graph, const HostEvent *event)
{
    CallKind kind = model_call_kind(graph->model, event);
    return kind <= CALL_FREE ? kind : CALL_OTHER;
}

/* Returns the main team if `host_event` is NONE. */
static inline uint32_t graph_team_of(const Graph *graph, uint32_t host_event)
{
    return host_event == NONE ? graph->main_team
                              : graph->teams[graph->model->trace->host.items[host_event].thread];
}

/* Whether the thread leads the team, or takes turns with its leader to serve a model. */
static inline bool graph_leads(const Graph *graph, uint32_t team, uint32_t thread)
{
    return thread == team || (graph->model->serving && graph->teams[thread] == team &&
                              graph->model->threads[thread].types & 1U << EVENT_STEP);
}
