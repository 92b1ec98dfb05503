/* Work in the legacy default stream makes other streams take turns. That work waits for all blocking streams,
 * and they all wait for it:
 *
 *     stream 1   AAAAAAAA
 *     default            d          d
 *     stream 2            BBBBBBBBBB
 *     stream 3                       CCCCCCCC
 *
 * B was launched in time, and could have run beside A. So the first d costs the shorter of A and B. Where
 * several streams run between two such events, the default stream joins them, probably on purpose. */
#include "analysis/findings/context.h"
#include "analysis/findings/wording.h"
#include "analysis/graph/idle_causes.h"

#include <stdlib.h>

enum {
    BARRIERS, /* how often the default stream holds up another */
    HELD_NS
};

/* The work of the other streams between two events of the default stream. */
typedef struct {
    uint32_t stream, first; /* `first` is NONE until there is any */
    bool has_one_stream;
    int64_t time_ns, filling_ns; /* the second is of kernels that leave no room for another */
} Stretch;

typedef struct {
    Stretch before, after;
    uint32_t barrier; /* the first event of the default stream between the two, or NONE */
} DeviceTurns;

static bool fills_device(const Model *model, uint32_t index)
{
    const DeviceEvent *event = &model->trace->device.items[index];
    const Device *device = model_device_of(model, index);
    if (event->type != EVENT_KERNEL || event->launch_shape == NONE || device->multiprocessors <= 0 ||
        device->limits.threads <= 0)
        return false;
    const LaunchShape *shape = &model->trace->launch_shapes.items[event->launch_shape];
    double threads = 1;
    for (int i = 0; i < 3; i++)
        threads *= (double)shape->grid[i] * shape->block[i];
    return threads >= (double)device->multiprocessors * (double)device->limits.threads;
}

static bool is_in_default_stream(const Trace *trace, uint32_t index)
{
    return trace->streams.items[trace->device.items[index].stream].is_default;
}

/* The trace names the waits that the program asked for. The default stream's are inferred. */
static bool is_held_by_default_stream(const Graph *graph, uint32_t index)
{
    const DeviceLinks *links = &graph->links[index];
    return links->start_reason == START_AFTER_INFERRED_WAIT &&
           is_in_default_stream(graph->model->trace, links->cause);
}

static void charge_barrier(const FindingContext *context, const DeviceTurns *turns, Cost *cost)
{
    const Stretch *before = &turns->before, *after = &turns->after;
    if (before->first == NONE || after->first == NONE || !before->has_one_stream || !after->has_one_stream ||
        before->stream == after->stream || !is_held_by_default_stream(context->graph, after->first))
        return;
    const Model *model = context->model;
    const DeviceEvent *barrier = &model->trace->device.items[turns->barrier];
    int64_t held_ns =
        value_min(before->time_ns, after->time_ns) - value_min(before->filling_ns, after->filling_ns);
    if (!window_contains(&context->window, model->device[turns->barrier].step, barrier->start_ns))
        return;
    uint32_t launch = model->device[turns->barrier].launch;
    cost->count++;
    cost->total_ns = value_add(cost->total_ns, held_ns);
    place_times_add(&cost->places,
                    barrier->type == EVENT_KERNEL || launch == NONE ? barrier->name
                                                                    : model->trace->host.items[launch].name,
                    blamed_source(model, launch), held_ns);
}

static void add_event(const FindingContext *context, DeviceTurns *turns, uint32_t index, Cost *cost)
{
    const Model *model = context->model;
    Stretch *after = &turns->after;
    uint32_t stream = model->trace->device.items[index].stream;
    if (!is_in_default_stream(model->trace, index)) {
        if (after->first == NONE)
            *after = (Stretch){.stream = stream, .first = index, .has_one_stream = true};
        after->has_one_stream &= after->stream == stream;
        after->time_ns += model_device_ns(model, index);
        after->filling_ns += fills_device(model, index) ? model_device_ns(model, index) : 0;
    } else if (after->first != NONE) {
        charge_barrier(context, turns, cost);
        *turns = (DeviceTurns){.before = *after, .after.first = NONE, .barrier = index};
    }
}

static bool has_streams_to_hold(const Trace *trace)
{
    size_t defaults = 0;
    ARRAY_FOR_EACH (stream, &trace->streams)
        defaults += stream->is_default;
    return defaults > 0 && trace->streams.count >= defaults + 2;
}

/* PyTorch's streams do not wait for the default stream. */
static bool test(const FindingContext *context, FindingFacts *facts)
{
    const Trace *trace = context->model->trace;
    if (facts->language == LANGUAGE_PYTORCH || !has_streams_to_hold(trace))
        return false;
    DeviceTurns *devices = memory_new(trace->streams.count, sizeof *devices);
    for (size_t i = 0; i < trace->streams.count; i++)
        devices[i] = (DeviceTurns){.before.first = NONE, .after.first = NONE, .barrier = NONE};
    Cost cost = {0};
    for (size_t i = 0; i < context->graph->timed_count; i++)
        if (!(trace->device.items[i].flags & DEVICE_MIGRATION))
            add_event(context, &devices[context->graph->first_streams[trace->device.items[i].stream]], i,
                      &cost);
    for (size_t i = 0; i < trace->streams.count; i++)
        charge_barrier(context, &devices[i], &cost);
    facts->saving_ns = facts->numbers[HELD_NS] = cost.total_ns;
    facts->numbers[BARRIERS] = cost.count;
    facts->hotspot = cost_hotspot(context, &cost);
    place_times_free(&cost.places);
    free(devices);
    return saving_is_significant(context, facts->saving_ns);
}

static char *evidence(const FindingFacts *facts)
{
    return memory_format(
        "Work in the default stream makes the other streams take turns, %s. That holds back %s of work "
        "that could have run beside other work.%s",
        phrase_how_often(facts, facts->numbers[BARRIERS]).text,
        phrase_time_per_step(facts, facts->numbers[HELD_NS]).text, sentence_comes_from(facts, "that").text);
}

const FindingDefinition default_stream_finding = {
    .tables = {VIEW_kernels},
    .test = test,
    .evidence = evidence,
    .advice = "Put that work in the stream that it belongs to.",
    .cpp_advice = "Give the launch or the copy its stream argument. Or create the streams with "
                  "cudaStreamNonBlocking, and order them with events where they must wait.",
};
