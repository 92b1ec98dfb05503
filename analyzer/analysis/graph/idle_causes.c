#include "analysis/graph/idle_causes.h"

#include "analysis/graph/host_cursors.h"

#include <stdlib.h>

enum {
    MOST_LEVELS_TO_SOURCE = 4,
    CACHE_BITS = 10
};

const char *const idle_cause_names[IDLE_CAUSE_COUNT] = {"dataloader", "host", "synchronization", "launch",
                                                        "stream_wait"};

typedef struct {
    const Graph *graph;
    const Model *model;
    IdleBlames *idle;
    HostCursors cursors;
    IdMap index;                     /* (device and cause, name and source) -> an index into the blames */
    uint32_t cache[1 << CACHE_BITS]; /* a direct-mapped cache in front of `index` */
    int32_t device;
} Explainer;

NameId blamed_name(const Model *model, uint32_t host_event)
{
    if (host_event == NONE)
        return NO_NAME;
    const HostEvent *events = model->trace->host.items;
    uint32_t owner = model->host[host_event].owner;
    if (owner != NONE && events[owner].type != EVENT_STEP)
        return events[owner].name;
    return events[host_event].type == EVENT_STEP ? NO_NAME : events[host_event].name;
}

NameId blamed_source(const Model *model, uint32_t host_event)
{
    const Trace *trace = model->trace;
    if (trace->details.count == 0)
        return NO_NAME;
    for (int level = 0; level < MOST_LEVELS_TO_SOURCE && host_event != NONE; level++) {
        uint32_t detail = trace->host.items[host_event].detail;
        if (detail != NONE && trace->details.items[detail].source != NO_NAME)
            return trace->details.items[detail].source;
        host_event = model->host[host_event].parent;
    }
    return NO_NAME;
}

char *blame_text(const Model *model, NameId name, NameId source)
{
    if (source == NO_NAME)
        return memory_format("%s", name == NO_NAME ? "code outside any operator" : model_name(model, name));
    if (name == NO_NAME)
        return memory_format("code before %s", model_name(model, source));
    return memory_format("%s (%s)", model_name(model, name), model_name(model, source));
}

static void charge(Explainer *explainer, IdleCause cause, NameId name, NameId source, int64_t idle_ns)
{
    if (idle_ns <= 0)
        return;
    IdleBlames *idle = explainer->idle;
    uint32_t *cached = &explainer->cache[(name * 5 + cause + source * 0x9e37U) % COUNT_OF(explainer->cache)];
    Blame *blame = *cached < idle->blames.count ? &idle->blames.items[*cached] : NULL;
    if (!blame || blame->name != name || blame->source != source || blame->cause != cause ||
        blame->device != explainer->device) {
        uint32_t *index = id_map_at(&explainer->index, (uint64_t)explainer->device << 8 | cause,
                                    (uint64_t)name << 32 | source);
        if (*index >= idle->blames.count) {
            *index = idle->blames.count;
            *array_push(&idle->blames) = (Blame){explainer->device, cause, name, source, 0};
        }
        *cached = *index;
        blame = &idle->blames.items[*index];
    }
    blame->idle_ns += idle_ns;
}

static void charge_event(Explainer *explainer, IdleCause cause, uint32_t event, int64_t idle_ns)
{
    if (idle_ns > 0)
        charge(explainer, cause, blamed_name(explainer->model, event), blamed_source(explainer->model, event),
               idle_ns);
}

/* Blames an interval on what the launching team did in it. If the team has just blocked in the middle of a
 * step, it could have done that much host work ahead of time, so up to `lost_ns` is blamed on the blocking
 * call. */
static void blame_host(Explainer *explainer, int64_t from_ns, int64_t to_ns, uint32_t launch)
{
    const Model *model = explainer->model;
    const HostEvent *events = model->trace->host.items;
    uint32_t team = graph_team_of(explainer->graph, launch);
    const BlockingCall *blocking = graph_blocking_call_before(explainer->graph, team, to_ns, launch);
    int64_t lost_ns = blocking && blocking->mid_step && blocking->end_ns >= from_ns
                          ? blocking->end_ns - events[blocking->call].start_ns
                          : 0;
    for (int64_t until_ns; from_ns < to_ns; from_ns = until_ns) {
        until_ns = to_ns;
        uint32_t event = host_cursors_read(&explainer->cursors, explainer->device, team, from_ns, &until_ns);
        int64_t idle_ns = until_ns - from_ns;
        if (event != NONE && model->host[event].phase == EVENT_DATALOADER) {
            charge_event(explainer, IDLE_DATALOADER, event, idle_ns);
        } else if (event != NONE && (call_kind_is_sync(graph_call_kind(explainer->graph, &events[event])) ||
                                     (blocking && event == blocking->call))) {
            charge_event(explainer, IDLE_SYNCHRONIZATION, event, idle_ns);
        } else {
            int64_t avoidable_ns = value_min(lost_ns, idle_ns);
            charge_event(explainer, IDLE_SYNCHRONIZATION, blocking ? blocking->call : NONE, avoidable_ns);
            lost_ns -= avoidable_ns;
            NameId name = blamed_name(model, event);
            charge(explainer, IDLE_HOST, name, blamed_source(model, name == NO_NAME ? launch : event),
                   idle_ns - avoidable_ns);
        }
    }
}

static void explain_gap(Explainer *explainer, int64_t from_ns, uint32_t index)
{
    const Trace *trace = explainer->model->trace;
    const DeviceLinks *links = &explainer->graph->links[index];
    uint32_t launch = explainer->model->device[index].launch;
    int64_t to_ns = trace->device.items[index].start_ns;
    int64_t launched_ns = launch != NONE                              ? trace->host.items[launch].start_ns
                          : links->start_reason >= START_AFTER_UNSEEN ? from_ns
                                                                      : to_ns;
    launched_ns = value_min(value_max(launched_ns, from_ns), to_ns);
    if (launched_ns > from_ns)
        blame_host(explainer, from_ns, launched_ns, launch);
    if (links->start_reason >= START_AFTER_UNSEEN)
        charge(explainer, IDLE_STREAM_WAIT,
               links->start_reason == START_AFTER_UNSEEN ? NO_NAME : trace->device.items[links->cause].name,
               blamed_source(explainer->model, launch), to_ns - launched_ns);
    else if (launch != NONE)
        charge_event(explainer,
                     explainer->model->host[launch].phase == EVENT_DATALOADER ? IDLE_DATALOADER : IDLE_LAUNCH,
                     launch, to_ns - launched_ns);
}

IdleBlames *idle_blames_find(const Graph *graph)
{
    const Trace *trace = graph->model->trace;
    Explainer explainer = {.graph = graph, .model = graph->model, .cursors = host_cursors_new(graph)};
    explainer.idle = memory_zeroed(1, sizeof *explainer.idle);
    int64_t *busy_until = memory_new(trace->streams.count, sizeof *busy_until);
    for (size_t i = 0; i < trace->streams.count; i++)
        busy_until[i] = UNKNOWN;
    for (size_t i = 0; i < graph->timed_count; i++) {
        const DeviceEvent *event = &trace->device.items[i];
        if (!model_selects(graph->model, graph->model->device[i].step))
            continue;
        int64_t *busy_until_ns = &busy_until[graph->first_streams[event->stream]];
        explainer.device = trace->streams.items[event->stream].device;
        if (*busy_until_ns != UNKNOWN && event->start_ns > *busy_until_ns)
            explain_gap(&explainer, *busy_until_ns, i);
        *busy_until_ns = value_max(*busy_until_ns, event->end_ns);
    }
    free(busy_until);
    id_map_free(&explainer.index);
    host_cursors_free(&explainer.cursors);
    return explainer.idle;
}

void idle_blames_free(IdleBlames *idle)
{
    if (idle)
        array_free(&idle->blames);
    free(idle);
}
