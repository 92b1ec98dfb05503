#include "analysis/graph/idle_causes.h"

#include "analysis/graph/lanes.h"

#include <stdlib.h>

enum {
    MOST_LEVELS_TO_A_LINE = 4,
    RECENT_BITS = 10
};

const char *const idle_cause_names[IDLE_CAUSE_COUNT] = {"dataloader", "host", "synchronization", "launch",
                                                        "stream_wait"};

typedef struct {
    const Graph *graph;
    const Model *model;
    Idleness *idleness;
    Lanes lanes;
    IdMap index;
    uint32_t recent[1 << RECENT_BITS]; /* spares most look-ups in the index */
    int32_t device;
} Judge;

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
    for (int level = 0; level < MOST_LEVELS_TO_A_LINE && host_event != NONE; level++) {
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

static void charge(Judge *judge, IdleCause cause, NameId name, NameId source, int64_t idle_ns)
{
    if (idle_ns <= 0)
        return;
    Idleness *idleness = judge->idleness;
    uint32_t *recent = &judge->recent[(name * 5 + cause + source * 0x9e37U) % COUNT_OF(judge->recent)];
    Blame *blame = *recent < idleness->blames.count ? &idleness->blames.items[*recent] : NULL;
    if (!blame || blame->name != name || blame->source != source || blame->cause != cause ||
        blame->device != judge->device) {
        uint32_t *index =
            id_map_at(&judge->index, (uint64_t)judge->device << 8 | cause, (uint64_t)name << 32 | source);
        if (*index >= idleness->blames.count) {
            *index = idleness->blames.count;
            *array_push(&idleness->blames) = (Blame){judge->device, cause, name, source, 0};
        }
        *recent = *index;
        blame = &idleness->blames.items[*index];
    }
    blame->idle_ns += idle_ns;
}

static void charge_event(Judge *judge, IdleCause cause, uint32_t event, int64_t idle_ns)
{
    if (idle_ns > 0)
        charge(judge, cause, blamed_name(judge->model, event), blamed_source(judge->model, event), idle_ns);
}

/* A host that blocks in mid-step loses its lead: it could have done as much work as it waited. */
static void blame_host(Judge *judge, int64_t from_ns, int64_t to_ns, uint32_t launch)
{
    const Model *model = judge->model;
    const HostEvent *events = model->trace->host.items;
    uint32_t team = graph_team_of(judge->graph, launch);
    const Block *block = graph_block_before(judge->graph, team, to_ns, launch);
    int64_t lost_ns = block && block->mid_step && block->end_ns >= from_ns
                          ? block->end_ns - events[block->call].start_ns
                          : 0;
    for (int64_t until_ns; from_ns < to_ns; from_ns = until_ns) {
        until_ns = to_ns;
        uint32_t event = lanes_read(&judge->lanes, judge->device, team, from_ns, &until_ns);
        int64_t idle_ns = until_ns - from_ns;
        if (event != NONE && model->host[event].phase == EVENT_DATALOADER) {
            charge_event(judge, IDLE_DATALOADER, event, idle_ns);
        } else if (event != NONE && (call_kind_is_sync(graph_call_kind(judge->graph, &events[event])) ||
                                     (block && event == block->call))) {
            charge_event(judge, IDLE_SYNCHRONIZATION, event, idle_ns);
        } else {
            int64_t avoidable_ns = value_min(lost_ns, idle_ns);
            charge_event(judge, IDLE_SYNCHRONIZATION, block ? block->call : NONE, avoidable_ns);
            lost_ns -= avoidable_ns;
            NameId name = blamed_name(model, event);
            charge(judge, IDLE_HOST, name, blamed_source(model, name == NO_NAME ? launch : event),
                   idle_ns - avoidable_ns);
        }
    }
}

static void explain_gap(Judge *judge, int64_t from_ns, uint32_t index)
{
    const Trace *trace = judge->model->trace;
    const DeviceLinks *links = &judge->graph->links[index];
    uint32_t launch = judge->model->device[index].launch;
    int64_t to_ns = trace->device.items[index].start_ns;
    int64_t launched_ns = launch != NONE                    ? trace->host.items[launch].start_ns
                          : links->bound >= BOUND_BY_UNSEEN ? from_ns
                                                            : to_ns;
    launched_ns = value_min(value_max(launched_ns, from_ns), to_ns);
    if (launched_ns > from_ns)
        blame_host(judge, from_ns, launched_ns, launch);
    if (links->bound >= BOUND_BY_UNSEEN)
        charge(judge, IDLE_STREAM_WAIT,
               links->bound == BOUND_BY_UNSEEN ? NO_NAME : trace->device.items[links->cause].name,
               blamed_source(judge->model, launch), to_ns - launched_ns);
    else if (launch != NONE)
        charge_event(judge,
                     judge->model->host[launch].phase == EVENT_DATALOADER ? IDLE_DATALOADER : IDLE_LAUNCH,
                     launch, to_ns - launched_ns);
}

Idleness *idleness_explain(const Graph *graph)
{
    const Trace *trace = graph->model->trace;
    Judge judge = {.graph = graph, .model = graph->model, .lanes = lanes_new(graph)};
    judge.idleness = memory_zeroed(1, sizeof *judge.idleness);
    int64_t *reaches = memory_new(trace->streams.count, sizeof *reaches);
    for (size_t i = 0; i < trace->streams.count; i++)
        reaches[i] = UNKNOWN;
    for (size_t i = 0; i < graph->timed_count; i++) {
        const DeviceEvent *event = &trace->device.items[i];
        if (!model_selects(graph->model, graph->model->device[i].step))
            continue;
        int64_t *reach_ns = &reaches[graph->first_streams[event->stream]];
        judge.device = trace->streams.items[event->stream].device;
        if (*reach_ns != UNKNOWN && event->start_ns > *reach_ns)
            explain_gap(&judge, *reach_ns, i);
        *reach_ns = value_max(*reach_ns, event->end_ns);
    }
    free(reaches);
    id_map_free(&judge.index);
    lanes_free(&judge.lanes);
    return judge.idleness;
}

void idleness_free(Idleness *idleness)
{
    if (idleness)
        array_free(&idleness->blames);
    free(idleness);
}
