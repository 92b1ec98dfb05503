/* Gives each device event the operator that the file names for it.
 *
 * In the model, an operator is a host event, and it owns the device events that were launched under it. XLA
 * instead writes the operator's name on the device event. There are three cases:
 *
 *     the host has                                 the operator is
 *     a range "dot.1" around the launch            that range
 *     only the launch                              a new event with the launch's times
 *     one launch for a whole graph, or no launch   a mark: a new event of zero length
 *
 * A CaptureLink ties a device event to its mark, as it ties a graph's node to the code that made it. The mark
 * lies at the start of the launch. Without a launch, it lies at the start of the device event, on a thread of
 * its own, so that no range gets work that it may not have launched. */
#include "import/xla/builder.h"
#include "import/xla/id_table.h"
#include "model/call_kinds.h"

#include <stdlib.h>

enum {
    MARK_THREAD_ID = -1,
    IDS_PER_EVENT = 8 /* Calls that XLA does not record use up correlation ids too. */
};

typedef struct {
    const DeviceEvent *first;
    uint32_t launch;
    NameId name;
} Mark;

typedef struct {
    Trace *trace;
    Mark last_mark;
    size_t host_count;   /* before any operator was added */
    IdTable calls;       /* from a correlation id to a host event */
    NameId *operators;   /* for each host event that is a launch, its operator, or NO_NAME */
    uint8_t *call_kinds; /* for each name, its CallKind + 1, or 0 */
    bool *has_ranges;    /* for each name, whether a range with it is around a launch of that operator */
} Linker;

static void index_calls(Linker *linker)
{
    const HostEvent *events = linker->trace->host.items;
    uint32_t lowest = UINT32_MAX;
    for (size_t i = 0; i < linker->host_count; i++)
        if (events[i].correlation && events[i].correlation < lowest)
            lowest = events[i].correlation;
    linker->calls = (IdTable){.first = lowest, .most_near = linker->host_count * IDS_PER_EVENT};
    for (size_t i = 0; i < linker->host_count; i++)
        if (events[i].correlation)
            *id_table_at(&linker->calls, events[i].correlation) = i;
}

static bool launches_graph(Linker *linker, uint32_t launch)
{
    NameId name = linker->trace->host.items[launch].name;
    if (!linker->call_kinds[name])
        linker->call_kinds[name] = call_kind_of(names_text(&linker->trace->names, name)) + 1;
    return linker->call_kinds[name] == CALL_GRAPH_LAUNCH + 1;
}

static void add_operator(Trace *trace, NameId name, uint32_t thread, int64_t start_ns, int64_t end_ns)
{
    *array_push(&trace->host) = (HostEvent){.start_ns = start_ns,
                                            .end_ns = end_ns,
                                            .name = name,
                                            .detail = NONE,
                                            .thread = thread,
                                            .type = EVENT_OPERATOR};
}

/* The device events of one call of an operator follow one another on a stream, and share a mark. When the
 * first of them comes again, the operator has been called again. */
static bool continues_last_mark(const Linker *linker, const DeviceEvent *event, uint32_t launch, NameId name)
{
    const DeviceEvent *first = linker->last_mark.first;
    return first && linker->last_mark.name == name && linker->last_mark.launch == launch &&
           first->stream == event->stream && first->name != event->name;
}

static void add_mark(Linker *linker, uint32_t index, uint32_t launch, NameId name)
{
    Trace *trace = linker->trace;
    const DeviceEvent *event = &trace->device.items[index];
    if (!continues_last_mark(linker, event, launch, name)) {
        uint32_t thread =
            launch == NONE ? trace_thread(trace, 0, MARK_THREAD_ID) : trace->host.items[launch].thread;
        int64_t time_ns = launch == NONE ? event->start_ns : trace->host.items[launch].start_ns;
        if (thread == NONE || (launch == NONE && event->flags & DEVICE_UNTIMED))
            return;
        add_operator(trace, name, thread, time_ns, time_ns);
        linker->last_mark = (Mark){event, launch, name};
    }
    *array_push(&trace->captures) = (CaptureLink){index, trace->host.count - 1};
}

static void link_device_event(Linker *linker, XlaOperator named)
{
    uint32_t index = named.device_event;
    uint32_t launch = id_table_get(&linker->calls, linker->trace->device.items[index].correlation);
    bool is_direct = launch != NONE && !named.in_command_buffer && !launches_graph(linker, launch);
    if (is_direct && linker->operators[launch] == NO_NAME)
        linker->operators[launch] = named.name;
    if (!is_direct || linker->operators[launch] != named.name)
        add_mark(linker, index, launch, named.name);
}

static bool encloses(const HostEvent *outer, const HostEvent *inner)
{
    return outer->thread == inner->thread && outer->start_ns <= inner->start_ns &&
           inner->end_ns <= outer->end_ns;
}

/* The tracer may have lost the link of one launch, but its range is a call of the operator like the others.
 */
static void make_ranges_operators(Linker *linker)
{
    Trace *trace = linker->trace;
    for (size_t i = 0; i < linker->host_count; i++) {
        HostEvent *event = &trace->host.items[i];
        if (linker->has_ranges[event->name] && (event->type == EVENT_RANGE || event->type == EVENT_INTERNAL))
            event->type = EVENT_OPERATOR;
    }
}

/* A line's events are in the order of their starts, so only the latest range of a name can be around a
 * launch. */
static void enclose_launches(Linker *linker)
{
    Trace *trace = linker->trace;
    uint32_t *latest = memory_zeroed(names_limit(&trace->names), sizeof *latest); /* an index + 1, or 0 */
    for (size_t i = 0; i < linker->host_count; i++) {
        HostEvent event = trace->host.items[i];
        NameId name = linker->operators[i];
        if (event.type == EVENT_RANGE || event.type == EVENT_OPERATOR || event.type == EVENT_INTERNAL)
            latest[event.name] = i + 1;
        else if (name != NO_NAME && latest[name] && encloses(&trace->host.items[latest[name] - 1], &event))
            linker->has_ranges[name] = true;
        else if (name != NO_NAME)
            add_operator(trace, name, event.thread, event.start_ns, event.end_ns);
    }
    free(latest);
}

void xla_add_operators(XlaBuilder *builder)
{
    Trace *trace = builder->trace;
    if (builder->operators.count == 0)
        return;
    Linker linker = {.trace = trace,
                     .host_count = trace->host.count,
                     .operators = memory_zeroed(trace->host.count, sizeof *linker.operators),
                     .call_kinds = memory_zeroed(names_limit(&trace->names), 1),
                     .has_ranges = memory_zeroed(names_limit(&trace->names), sizeof *linker.has_ranges)};
    index_calls(&linker);
    ARRAY_FOR_EACH (named, &builder->operators)
        link_device_event(&linker, *named);
    enclose_launches(&linker);
    make_ranges_operators(&linker);
    id_table_free(&linker.calls);
    free(linker.operators);
    free(linker.call_kinds);
    free(linker.has_ranges);
}
