#include "model/crossing.h"

#include <stdlib.h>

/* Whose launches the ranges with one name hold. */
typedef enum {
    REACH_CHILDREN,
    REACH_THREAD,
    REACH_PROCESS
} Reach;

/* The start or the end of the time in which a range counts. */
typedef struct {
    int64_t time_ns;
    uint32_t total, sum; /* indexes into Sweep.totals and Sweep.sums */
    bool is_start;
} Edge;

typedef struct {
    const Model *model;
    uint32_t *process_sums; /* for each thread, the index of its process's sum */
    Amounts *sums;          /* one for each thread, and then those of the processes */
    ARRAY(Edge) edges;
    IdMap latest_ends; /* (sum, name) to the edge at which its ranges so far end */
    RangeTotals totals;
} Sweep;

static uint8_t *reach_of_names(const Model *model)
{
    uint8_t *reach = memory_zeroed(names_limit(&model->trace->names), sizeof *reach);
    MODEL_FOR_EACH (i, event, node, model, host)
        if (event->type == EVENT_RANGE && (node->flags & NODE_CROSSES || event->flags & HOST_MAY_CROSS) &&
            reach[event->name] != REACH_PROCESS)
            reach[event->name] = event->flags & HOST_CHANGES_THREAD ? REACH_PROCESS : REACH_THREAD;
    return reach;
}

static uint32_t *number_process_sums(const Trace *trace)
{
    uint32_t *sums = memory_new(trace->threads.count, sizeof *sums);
    IdMap by_process = {0};
    for (size_t i = 0; i < trace->threads.count; i++) {
        uint32_t *sum = id_map_at(&by_process, trace->threads.items[i].process, 0);
        sums[i] = *sum = *sum == NONE ? trace->threads.count + i : *sum;
    }
    id_map_free(&by_process);
    return sums;
}

static void add_range(Sweep *sweep, uint32_t range, Reach reach)
{
    const HostEvent *event = &sweep->model->trace->host.items[range];
    uint32_t sum = reach == REACH_PROCESS ? sweep->process_sums[event->thread] : event->thread;
    uint32_t total = sweep->totals.count;
    *array_push(&sweep->totals) = (RangeTotal){.range = range};
    int64_t from_ns = event->start_ns;
    if (!(sweep->model->host[range].flags & NODE_REPEATED)) {
        uint32_t *latest = id_map_at(&sweep->latest_ends, sum, event->name);
        from_ns = *latest == NONE ? from_ns : value_max(from_ns, sweep->edges.items[*latest].time_ns);
        if (from_ns >= event->end_ns)
            return;
        *latest = sweep->edges.count;
    }
    *array_push(&sweep->edges) = (Edge){event->end_ns, total, sum, false};
    *array_push(&sweep->edges) = (Edge){from_ns, total, sum, true};
}

static void pass_edges(Sweep *sweep, const Amounts own[])
{
    const Trace *trace = sweep->model->trace;
    if (sweep->edges.count)
        qsort(sweep->edges.items, sweep->edges.count, sizeof(Edge), value_order);
    size_t next = 0;
    ARRAY_FOR_EACH (edge, &sweep->edges) {
        for (; next < trace->host.count && trace->host.items[next].start_ns < edge->time_ns; next++) {
            uint32_t thread = trace->host.items[next].thread;
            amounts_add(&sweep->sums[thread], own[next], 1);
            amounts_add(&sweep->sums[sweep->process_sums[thread]], own[next], 1);
        }
        amounts_add(&sweep->totals.items[edge->total].total, sweep->sums[edge->sum], edge->is_start ? -1 : 1);
    }
}

RangeTotals crossing_totals(const Model *model, const Amounts own[])
{
    Sweep sweep = {.model = model,
                   .process_sums = number_process_sums(model->trace),
                   .sums = memory_zeroed(2 * model->trace->threads.count, sizeof *sweep.sums)};
    uint8_t *reach = reach_of_names(model);
    MODEL_FOR_EACH (i, event, node, model, host)
        if (event->type == EVENT_RANGE && reach[event->name] != REACH_CHILDREN)
            add_range(&sweep, i, reach[event->name]);
    pass_edges(&sweep, own);
    free(reach);
    free(sweep.process_sums);
    free(sweep.sums);
    array_free(&sweep.edges);
    id_map_free(&sweep.latest_ends);
    return sweep.totals;
}
