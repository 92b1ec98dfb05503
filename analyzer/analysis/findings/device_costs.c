/* The costs that the device events show: how much work of each kind there is, how long the GPU is idle, and
 * how much communication no computation overlaps. */
#include "analysis/findings/costs.h"

#include "model/range_set.h"

#include <stdlib.h>

enum {
    MOST_ANCESTORS_SEARCHED = 3 /* for the size of a collective, starting at its launch */
};

/* The length of a union of intervals that arrive in the order of their starts, and the latest end so far. */
typedef struct {
    int64_t reach_ns, length_ns;
} Cover;

typedef struct {
    Cover busy, kernels, computation, communication;
    int64_t exposed_until_ns; /* the end of the last collective if no computation has overlapped it yet, else
                                 UNKNOWN */
} DeviceUse;

static int64_t collective_bytes(const Model *model, uint32_t device_event)
{
    const Trace *trace = model->trace;
    uint32_t detail = trace->device.items[device_event].detail;
    uint32_t above = model->device[device_event].launch;
    for (int level = 0;; level++) {
        if (detail != NONE && trace->details.items[detail].bytes != UNKNOWN)
            return trace->details.items[detail].bytes;
        if (above == NONE || level == MOST_ANCESTORS_SEARCHED)
            return UNKNOWN;
        detail = trace->host.items[above].detail;
        above = model->host[above].parent;
    }
}

WorkKind work_kind_of_transfer(const Model *model, uint32_t device_event)
{
    const DeviceEvent *event = &model->trace->device.items[device_event];
    int64_t length_ns = event->end_ns - event->start_ns;
    if (model->device[device_event].communicates) {
        int64_t bytes = collective_bytes(model, device_event);
        return (bytes == UNKNOWN ? length_ns < TINY_COLLECTIVE_NS : bytes < TINY_COLLECTIVE_BYTES)
                   ? WORK_TINY_COLLECTIVE
                   : WORK_OTHER;
    }
    if (event->type != EVENT_MEMCPY || event->bytes == UNKNOWN || event->flags & DEVICE_MIGRATION)
        return WORK_OTHER;
    if (event->bytes <= TINY_COPY_BYTES)
        return WORK_TINY_COPY;
    if (event->flags & DEVICE_PAGEABLE)
        return WORK_PAGEABLE_COPY;
    return event->direction == DIRECTION_H2D || event->direction == DIRECTION_D2H ? WORK_LARGE_COPY
                                                                                  : WORK_OTHER;
}

static inline void cover(Cover *cover, const DeviceEvent *event, const Window *window)
{
    int64_t end_ns = value_min(event->end_ns, window->span.end_ns);
    int64_t added_ns = range_cover(&cover->reach_ns, event->start_ns, end_ns);
    cover->length_ns += range_set_within(&window->time, end_ns - added_ns, end_ns);
}

static void note_overlap(Costs *costs, DeviceUse *use, const DeviceEvent *event, bool communicates,
                         bool in_window)
{
    if (!communicates) {
        costs->overlapped_collectives += event->start_ns < use->exposed_until_ns;
        use->exposed_until_ns = UNKNOWN;
    } else if (in_window) {
        bool overlapped = use->computation.reach_ns > event->start_ns && use->computation.length_ns > 0;
        costs->overlapped_collectives += overlapped;
        use->exposed_until_ns = overlapped ? UNKNOWN : event->end_ns;
        costs->collective =
            costs->collectives++ == 0 || costs->collective == event->name ? event->name : NO_NAME;
    }
}

void costs_add_device(Costs *costs, const Graph *graph, const Window *window)
{
    const Model *model = graph->model;
    size_t stream_count = model->trace->streams.count;
    DeviceUse *uses = memory_new(stream_count, sizeof *uses);
    Cover empty = {window->span.start_ns, 0};
    for (size_t i = 0; i < stream_count; i++)
        uses[i] = (DeviceUse){empty, empty, empty, empty, UNKNOWN};
    for (size_t i = 0; i < graph->timed_count; i++) {
        const DeviceEvent *event = &model->trace->device.items[i];
        const DeviceNode *node = &model->device[i];
        DeviceUse *use = &uses[graph->first_streams[event->stream]];
        bool in_window = node->share == SHARE_OWN && window_contains(window, node->step, event->start_ns);
        cover(&use->busy, event, window);
        costs->kernels += in_window && event->type == EVENT_KERNEL;
        if (event->type == EVENT_KERNEL && model->kernels_communicate) {
            note_overlap(costs, use, event, node->communicates, in_window);
            cover(&use->kernels, event, window);
            cover(node->communicates ? &use->communication : &use->computation, event, window);
        }
        if (!in_window)
            continue;
        WorkKind kind = work_kind_of(model, i);
        if (event->type == EVENT_KERNEL && model_is_replayed(model, node)) {
            costs->graph_kernels++;
            costs->short_graph_kernels += kind == WORK_SHORT_KERNEL;
        }
        Cost *cost = &costs->work[kind];
        cost->count++;
        cost->total_ns = value_add(cost->total_ns, event->end_ns - event->start_ns);
        if (event->type == EVENT_MEMCPY && event->bytes > 0)
            cost->bytes = value_add(cost->bytes, event->bytes);
    }
    costs->idle_ns = window_length(window);
    costs->busy_ns = memory_new(stream_count, sizeof *costs->busy_ns);
    for (const DeviceUse *use = uses; use < uses + stream_count; use++) {
        costs->busy_ns[use - uses] = use->busy.length_ns;
        costs->idle_ns = value_min(costs->idle_ns, window_length(window) - use->busy.length_ns);
        if (use->kernels.length_ns - use->computation.length_ns > costs->exposed_ns) {
            costs->exposed_ns = use->kernels.length_ns - use->computation.length_ns;
            costs->collective_ns = use->communication.length_ns;
        }
    }
    free(uses);
}
