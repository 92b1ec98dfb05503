/* How far the host runs ahead of each stream: the delay from a launch to the start of its work, and how many
 * events were still queued at the launch. */
#include "analysis/tally.h"

#include <stdlib.h>

enum {
    RANK,
    DEVICE,
    STREAM,
    LAUNCHES,
    AVG_DELAY,
    MIN_DELAY,
    MAX_DELAY,
    AVG_DEPTH,
    MAX_DEPTH,
    EMPTY_SHARE,
    DELAYS,
    DEPTHS,
    EMPTY
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [DEVICE] = {"device", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [STREAM] = {"stream", CELL_ID, MERGE_KEY, SHOW_ALWAYS},
    [LAUNCHES] = {"launches", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [AVG_DELAY] = {"avg_delay_ns", CELL_TIME, MERGE_DERIVED, SHOW_ALWAYS},
    [MIN_DELAY] = {"min_delay_ns", CELL_TIME, MERGE_MIN, SHOW_IF_ROOM},
    [MAX_DELAY] = {"max_delay_ns", CELL_TIME, MERGE_MAX, SHOW_ALWAYS},
    [AVG_DEPTH] = {"avg_queue_depth", CELL_REAL, MERGE_DERIVED, SHOW_ALWAYS},
    [MAX_DEPTH] = {"max_queue_depth", CELL_COUNT, MERGE_MAX, SHOW_ALWAYS},
    [EMPTY_SHARE] = {"empty_queue_share", CELL_SHARE, MERGE_DERIVED, SHOW_IF_ROOM},
    [DELAYS] = {"delays_ns", CELL_TIME, MERGE_SUM, SHOW_NEVER},
    [DEPTHS] = {"depths", CELL_COUNT, MERGE_SUM, SHOW_NEVER},
    [EMPTY] = {"empty", CELL_COUNT, MERGE_SUM, SHOW_NEVER},
};

/* The end times of a stream's events. Those from index `first` on had not ended at the latest launch. */
typedef struct {
    ARRAY(int64_t) ends;
    size_t first;
} Queue;

static void keys_of(const Model *model, uint64_t stream, Cell keys[])
{
    keys[RANK].integer = model->trace->rank;
    keys[DEVICE].integer = model->trace->streams.items[stream].device;
    keys[STREAM].integer = model->trace->streams.items[stream].id;
}

static size_t depth_at(Queue *queue, int64_t time_ns)
{
    while (queue->first < queue->ends.count && queue->ends.items[queue->first] <= time_ns)
        queue->first++;
    size_t depth = queue->ends.count - queue->first;
    if (queue->first > depth) {
        memmove(queue->ends.items, queue->ends.items + queue->first, depth * sizeof *queue->ends.items);
        queue->ends.count = depth;
        queue->first = 0;
    }
    return depth;
}

static void count_launch(Cell row[], int64_t delay_ns, int64_t depth)
{
    row[LAUNCHES].integer++;
    cell_add(&row[DELAYS], delay_ns);
    cell_lower(&row[MIN_DELAY], delay_ns);
    cell_raise(&row[MAX_DELAY], delay_ns);
    cell_add(&row[DEPTHS], depth);
    cell_raise(&row[MAX_DEPTH], depth);
    row[EMPTY].integer += depth == 0;
}

static void collect(Tally *tally, const Model *model)
{
    const Trace *trace = model->trace;
    tally_use_ids(tally, keys_of, trace->streams.count);
    Queue *queues = memory_zeroed(trace->streams.count, sizeof *queues);
    for (size_t i = 0; i < trace->device.count && !(trace->device.items[i].flags & DEVICE_UNTIMED); i++) {
        const DeviceEvent *event = &trace->device.items[i];
        const DeviceNode *node = &model->device[i];
        Queue *queue = &queues[event->stream];
        if (node->launch != NONE) {
            int64_t called_ns = trace->host.items[node->launch].start_ns;
            size_t depth = depth_at(queue, called_ns);
            if (model_counts(model, node))
                count_launch(tally_device(tally, event->stream, i), event->start_ns - called_ns, depth);
        }
        if (!(event->flags & DEVICE_MIGRATION))
            *array_push(&queue->ends) = event->end_ns;
    }
    for (size_t i = 0; i < trace->streams.count; i++)
        array_free(&queues[i].ends);
    free(queues);
}

static void derive(Cell row[], const RunTotals *totals)
{
    (void)totals;
    row[AVG_DELAY] = cell_average(row[DELAYS], row[LAUNCHES].integer);
    row[AVG_DEPTH] = share_of(row[DEPTHS], row[LAUNCHES].integer);
    row[EMPTY_SHARE] = share_of(row[EMPTY], row[LAUNCHES].integer);
}

const View launches_view = {
    .title = "Launch delay and queue depth",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST,
    .gpu_order = {"avg_delay_ns", "avg_delay_ns", "max_delay_ns", "min_delay_ns"},
    .collect = collect,
    .derive = derive,
};
