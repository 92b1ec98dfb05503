/* Names the lanes of a document, and turns its plain events into what they are. lanes.h has the overview. */
#include "import/chrome/lanes.h"

#include "import/spelling.h"

#include <stdlib.h>

enum {
    EXACT_TOLERANCE_NS = 1000000
};

/* A process, and what its threads have shown. */
typedef struct {
    Lane lane;
    bool has_streams, has_other_threads;
} LaneProcess;

static int by_thread_and_start(const void *left, const void *right, void *context)
{
    const HostEvent *events = context;
    const HostEvent *a = &events[*(const uint32_t *)left], *b = &events[*(const uint32_t *)right];
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return value_order(&a->start_ns, &b->start_ns) ?: value_order(&b->end_ns, &a->end_ns) ?: (a > b) - (a < b);
}

uint32_t *lanes_sorted_events(const Trace *trace)
{
    uint32_t *order = memory_new(trace->host.count, sizeof *order);
    for (size_t i = 0; i < trace->host.count; i++)
        order[i] = i;
    qsort_r(order, trace->host.count, sizeof *order, by_thread_and_start, trace->host.items);
    return order;
}

static Lane process_lane(const Builder *builder, size_t process, unsigned dialects)
{
    int64_t pid = builder->processes.pids.items[process];
    return lane_of_process(builder_process_name(builder, pid), builder_process_label(builder, pid), dialects);
}

/* The dialects come from all names, because a process without events can show one. */
static unsigned find_dialects(const Builder *builder)
{
    unsigned dialects = 0;
    for (size_t i = 0; i < builder->named_processes.pids.count; i++)
        dialects |=
            lane_of_process(builder_process_name(builder, builder->named_processes.pids.items[i]), "", 0)
                .dialect;
    return dialects;
}

static LaneProcess *name_processes(const Lanes *lanes)
{
    const Builder *builder = lanes->builder;
    LaneProcess *processes = memory_zeroed(builder->processes.pids.count, sizeof *processes);
    for (size_t i = 0; i < builder->processes.pids.count; i++) {
        processes[i].lane = process_lane(builder, i, lanes->dialects);
        processes[i].has_streams =
            id_map_get(&builder->device_processes.index, builder->processes.pids.items[i], 0) != NONE;
    }
    if (builder->producer != PRODUCER_OTHER)
        ARRAY_FOR_EACH (event, &lanes->trace->host)
            processes[lanes->trace->threads.items[event->thread].process].lane.is_of_framework |=
                !is_plain(event);
    return processes;
}

/* Some names count only together with those of the other threads. A device without streams has its work on
 * the lanes that it does have, and a process that has nothing but numbered streams is a device. */
static void settle_lane(Lane *lane, const LaneProcess *process)
{
    if (lane->is_of_framework)
        lane->kind = LANE_HOST;
    else if ((lane->kind == LANE_DOUBTFUL && !process->has_streams) ||
             (lane->kind == LANE_HOST && !lane->dialect && !process->has_other_threads))
        lane->kind = LANE_WORK;
}

/* Devices whose names have no number are counted in the order of the file. Copies that name no device belong
 * to the first. */
static void number_devices(const Lanes *lanes, LaneProcess *processes)
{
    int64_t next = 0, first = UNKNOWN;
    for (size_t i = 0; i < lanes->trace->threads.count; i++) {
        Lane *lane = &lanes->lanes[i], *process = &processes[lanes->trace->threads.items[i].process].lane;
        if (lane->kind != LANE_WORK || process->only_copies)
            continue;
        if (lane->device == UNKNOWN && process->device == UNKNOWN)
            process->device = next++;
        lane->device = lane->device == UNKNOWN ? process->device : lane->device;
        first = first == UNKNOWN ? lane->device : first;
    }
    for (size_t i = 0; i < lanes->trace->threads.count; i++)
        if (lanes->lanes[i].device == UNKNOWN)
            lanes->lanes[i].device = value_max(first, 0);
}

/* Returns whether any lane is not an ordinary thread. */
static bool name_lanes(Lanes *lanes)
{
    const Trace *trace = lanes->trace;
    LaneProcess *processes = name_processes(lanes);
    for (size_t i = 0; i < trace->threads.count; i++) {
        LaneProcess *process = &processes[trace->threads.items[i].process];
        Lane lane = lanes->lanes[i] =
            lane_of_thread(process->lane, builder_thread_name(lanes->builder, &trace->threads.items[i]));
        process->has_streams |= lane.kind == LANE_WORK;
        process->has_other_threads |= !lane.is_stream || lane.stream == UNKNOWN;
    }
    bool any = false;
    for (size_t i = 0; i < trace->threads.count; i++) {
        settle_lane(&lanes->lanes[i], &processes[trace->threads.items[i].process]);
        any |= lanes->lanes[i].kind != LANE_HOST;
    }
    number_devices(lanes, processes);
    free(processes);
    return any;
}

/* Returns whether any category seems to be that of device work. */
static bool hint_categories(const Lanes *lanes)
{
    const Names *categories = &lanes->builder->categories;
    bool any = false;
    for (NameId category = 0; category < names_limit(categories); category++) {
        lanes->hints[category] = category_hint(names_text(categories, category));
        any |= lanes->hints[category] == CATEGORY_OF_DEVICE;
    }
    return any;
}

/* rocprof cuts "ts" and "dur" to whole microseconds, and has the exact times among the arguments. They may
 * count from another origin, which the first event gives. */
static void use_exact_times(const Lanes *lanes)
{
    int64_t origin_ns = UNKNOWN;
    for (size_t i = 0; i < lanes->trace->host.count; i++) {
        HostEvent *event = &lanes->trace->host.items[i];
        JsonEvent arguments;
        plain_events_arguments(lanes->builder, &lanes->events[i], &arguments);
        int64_t start_ns = json_get(&arguments, FIELD_BEGIN_NS, -1),
                end_ns = json_get(&arguments, FIELD_END_NS, -1);
        if (start_ns < 0 || end_ns < start_ns || end_ns >= TIME_LIMIT_NS / 2 || event->start_ns < 0)
            continue;
        int64_t shift_ns = start_ns - event->start_ns;
        if (origin_ns == UNKNOWN && shift_ns >= 0)
            origin_ns = shift_ns < EXACT_TOLERANCE_NS ? 0 : shift_ns;
        if (origin_ns != UNKNOWN && llabs(shift_ns - origin_ns) < EXACT_TOLERANCE_NS) {
            event->start_ns = start_ns - origin_ns;
            event->end_ns = end_ns - origin_ns;
        }
    }
}

/* Returns the correlation ids of the device events that no call of a known category has. */
static IdMap ids_without_calls(const Lanes *lanes)
{
    IdMap ids = {0};
    ARRAY_FOR_EACH (event, &lanes->trace->device)
        if (event->correlation)
            *id_map_at(&ids, event->correlation, 0) = 0;
    for (size_t i = 0; i < lanes->trace->host.count; i++)
        if (lanes->trace->host.items[i].type == EVENT_RUNTIME)
            *id_map_at(&ids, lanes->trace->host.items[i].correlation, 0) = NONE;
    return ids;
}

/* TensorFlow 1 has operators with names such as "XlaLaunch". */
static bool is_call(const Lanes *lanes, const HostEvent *event)
{
    const Lane *lane = lanes_lane_of(lanes, event);
    const char *name = names_text(&lanes->trace->names, event->name);
    if (lane->kind == LANE_CALLS || lane->dialect)
        return lane->kind == LANE_CALLS;
    bool has_own_calls = lanes->builder->calling_process != NONE;
    return (!has_own_calls && lanes->trace->device.count > 0 && spelling_is_api_function(name)) ||
           (event->correlation && name_suggests_launch(name));
}

/* A plain event keeps its id if a device event has the same one. It is a call if its lane or its name says
 * so, and otherwise it stays a range, which then owns the work. */
static void find_calls(const Lanes *lanes)
{
    Trace *trace = lanes->trace;
    IdMap ids = ids_without_calls(lanes);
    for (size_t i = 0; i < trace->host.count; i++) {
        HostEvent *event = &trace->host.items[i];
        if (lanes->events[i].category == NONE || lanes->events[i].leaves)
            continue;
        if (id_map_get(&ids, event->correlation, 0) == NONE)
            event->correlation = 0;
        const char *name = names_text(&trace->names, event->name);
        if (is_call(lanes, event)) {
            event->name = spelling_api_name(&trace->names, name, strlen(name));
            event->type = EVENT_RUNTIME;
        }
    }
    id_map_free(&ids);
}

static void remove_leaving_events(const Lanes *lanes)
{
    Trace *trace = lanes->trace;
    uint32_t *kept_before = memory_new(trace->host.count + 1, sizeof *kept_before), kept = 0;
    for (size_t i = 0; i < trace->host.count; i++) {
        kept_before[i] = kept;
        if (!lanes->events[i].leaves)
            trace->host.items[kept++] = trace->host.items[i];
    }
    kept_before[trace->host.count] = kept;
    ARRAY_FOR_EACH (position, &lanes->builder->host_events_before)
        *position = kept_before[*position];
    ARRAY_FOR_EACH (wait, &lanes->builder->waits)
        wait->host_events_before = kept_before[wait->host_events_before];
    lanes->builder->has_stale_threads |= kept < trace->host.count;
    trace->host.count = kept;
    free(kept_before);
}

/* rocprof and Ascend show one process as several: one for its ranges, and one for each kind of call. The ids
 * of its threads are the same in all of them, so a process of calls joins the one that shares a thread id. */
static void join_calls_to_their_process(const Lanes *lanes)
{
    Builder *builder = lanes->builder;
    IdMap owners = {0}, joined = {0};
    for (LaneKind kind = LANE_HOST; kind <= LANE_CALLS; kind++)
        ARRAY_FOR_EACH (thread, &lanes->trace->threads) {
            const Lane *lane = &lanes->lanes[thread - lanes->trace->threads.items];
            if (lane->kind != kind)
                continue;
            RankLabel label = builder_rank_label(builder, builder->processes.pids.items[thread->process]);
            uint32_t *owner = id_map_at(&owners, label.key, thread->id);
            if (*owner == NONE)
                *owner = value_min(id_map_get(&joined, thread->process, 0), thread->process);
            else if (kind == LANE_CALLS && *owner != thread->process)
                *id_map_at(&joined, thread->process, 0) = *owner;
        }
    ARRAY_FOR_EACH (thread, &lanes->trace->threads) {
        uint32_t owner = id_map_get(&joined, thread->process, 0);
        thread->process = owner == NONE ? thread->process : owner;
    }
    builder->has_stale_threads |= joined.count > 0;
    id_map_free(&owners);
    id_map_free(&joined);
}

static void convert(Lanes *lanes)
{
    Builder *builder = lanes->builder;
    lanes->events = plain_events_open(builder);
    flows_link(lanes);
    if (builder->producer == PRODUCER_OTHER)
        use_exact_times(lanes);
    lane_work_convert(lanes);
    unread_work_count(lanes);
    find_calls(lanes);
    remove_leaving_events(lanes);
    join_calls_to_their_process(lanes);
    ARRAY_FOR_EACH (event, &lanes->trace->host)
        if (event->correlation && builder->calling_process == NONE)
            builder->calling_process = lanes->trace->threads.items[event->thread].process;
    builder->is_one_process = lanes->dialects & DIALECT_TENSORFLOW;
    free(lanes->events);
}

void lanes_resolve(Builder *builder)
{
    Trace *trace = builder->trace;
    unsigned dialects = find_dialects(builder);
    unread_work_count_async(builder, dialects);
    if (!builder->has_plain_events)
        return;
    Lanes lanes = {builder, trace, dialects, .lanes = memory_new(trace->threads.count, sizeof(Lane)),
                   .hints = memory_new(names_limit(&builder->categories), sizeof(CategoryHint))};
    bool has_device_lane = name_lanes(&lanes), has_device_category = hint_categories(&lanes);
    if (has_device_lane || has_device_category || builder->kept_arguments.count > 0)
        convert(&lanes);
    else
        ARRAY_FOR_EACH (event, &trace->host)
            take_plain_category(event);
    free(lanes.lanes);
    free(lanes.hints);
}
