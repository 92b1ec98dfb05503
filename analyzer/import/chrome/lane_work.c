/* Turns the plain events of a device's lanes into device events, so that no work counts twice.
 *
 * TensorFlow 1 shows each kernel on the lane of its stream, and again on "stream:all". Some versions also
 * show each copy on "memcpy", and others only there. So the streams are read first, and a combined lane then
 * adds only the events whose device, start and end no other process has. With a kernel at 10..20 on a stream,
 * and events at 10..20 and 30..35 on "stream:all", the result is those two events. */
#include "import/chrome/lanes.h"

#include "base/hash.h"
#include "import/spelling.h"

#include <stdlib.h>

enum {
    FIRST_COPY_STREAM = 1000 /* A combined lane of copies has no stream ids, so its rows count from here. */
};

typedef struct {
    bool is_known;
    uint8_t type, direction, flags;
    NameId name;
} WorkName;

typedef struct {
    Lanes *lanes;
    WorkName *names, *task_types, *categories; /* for each name of the trace, each text, and each category */
    bool has_combined_lanes;
    IdMap by_time; /* to a device event */
} Converter;

static WorkName work_name(WorkName *cache, const Names *names, NameId name)
{
    const char *text = names_text(names, name);
    if (!cache[name].is_known)
        cache[name] = (WorkName){true, device_type_by_name(text), spelling_direction(text),
                                 spelling_is_pageable(text) ? DEVICE_PAGEABLE : 0, NO_NAME};
    return cache[name];
}

static NameId demangled(const Converter *converter, NameId name)
{
    Names *names = &converter->lanes->trace->names;
    NameId *known = &converter->names[name].name;
    if (*known == NO_NAME)
        *known = spelling_demangled(names, names_text(names, name), names_length(names, name));
    return *known;
}

/* The first of the name, the task type, the category and the lane that says more than "kernel" decides. */
static WorkName work_of(const Converter *converter, size_t index, const JsonEvent *arguments)
{
    const Lanes *lanes = converter->lanes;
    const HostEvent *event = &lanes->trace->host.items[index];
    const Lane *lane = lanes_lane_of(lanes, event);
    WorkName work = work_name(converter->names, &lanes->trace->names, event->name);
    if (work.type == EVENT_KERNEL)
        work.type =
            work_name(converter->task_types, &lanes->builder->texts, json_word(arguments, FIELD_TASK_TYPE))
                .type;
    if (work.type == EVENT_KERNEL)
        work.type =
            work_name(converter->categories, &lanes->builder->categories, lanes->events[index].category).type;
    if (work.type == EVENT_KERNEL && lane->only_copies)
        work.type = EVENT_MEMCPY;
    if (work.direction == DIRECTION_UNKNOWN)
        work.direction = lane->direction;
    return work;
}

static uint32_t stream_of(const Lanes *lanes, const HostEvent *event, const JsonEvent *arguments)
{
    Builder *builder = lanes->builder;
    const Lane *lane = lanes_lane_of(lanes, event);
    Thread thread = lanes->trace->threads.items[event->thread];
    int32_t device = small_or_unknown(json_get(arguments, FIELD_AGENT, -1));
    int64_t row = lane->kind == LANE_COMBINED && lane->only_copies ? value_add(thread.id, FIRST_COPY_STREAM)
                                                                   : thread.id;
    return trace_stream(
        lanes->trace, pids_index(&builder->device_processes, builder->processes.pids.items[thread.process]),
        device < 0 ? (int32_t)lane->device : device, lane->stream == UNKNOWN ? row : lane->stream);
}

static void describe(const Converter *converter, const HostEvent *event, const JsonEvent *arguments,
                     WorkName work, DeviceEvent *added)
{
    const Lanes *lanes = converter->lanes;
    added->type = work.type;
    if (work.type == EVENT_KERNEL) {
        added->name = demangled(converter, event->name);
        added->launch_shape = arguments_read_launch_shape(lanes->trace, &lanes->builder->texts, arguments);
        added->detail = event->detail;
        return;
    }
    added->name = event->name;
    added->bytes = json_get(arguments, FIELD_BYTES, -1) >= 0 ? arguments->values[FIELD_BYTES] : UNKNOWN;
    added->direction = work.type == EVENT_MEMCPY ? work.direction : DIRECTION_UNKNOWN;
    added->flags |= work.type == EVENT_MEMCPY ? work.flags : 0;
}

/* Returns the event of another lane that is the same work, or NULL. */
static DeviceEvent *original_of(Converter *converter, const Lane *lane, const HostEvent *event)
{
    const Lanes *lanes = converter->lanes;
    if (!converter->has_combined_lanes)
        return NULL;
    int64_t key[] = {lane->device, event->end_ns};
    uint32_t *first =
        id_map_at(&converter->by_time, event->start_ns, hash_bytes((const char *)key, sizeof key));
    if (*first == NONE) {
        *first = lanes->trace->device.count;
        return NULL;
    }
    const HostEvent *earlier = &lanes->trace->host.items[lanes->builder->host_events_before.items[*first]];
    const Lane *other = lanes_lane_of(lanes, earlier);
    bool repeats =
        lane->kind == LANE_COMBINED && (other->kind == LANE_WORK || other->only_copies != lane->only_copies);
    return repeats ? &lanes->trace->device.items[*first] : NULL;
}

static void add_work(Converter *converter, size_t index)
{
    const Lanes *lanes = converter->lanes;
    const HostEvent *event = &lanes->trace->host.items[index];
    JsonEvent arguments;
    plain_events_arguments(lanes->builder, &lanes->events[index], &arguments);
    WorkName work = work_of(converter, index, &arguments);
    if (work.type == NOT_DEVICE_WORK)
        return;
    DeviceEvent *original = original_of(converter, lanes_lane_of(lanes, event), event);
    if (original) {
        /* Only the lane of copies may show that the event is one. */
        if (original->type == EVENT_KERNEL && work.type != EVENT_KERNEL)
            describe(converter, event, &arguments, work, original);
        original->correlation = original->correlation ?: event->correlation;
        return;
    }
    DeviceEvent added = {.start_ns = event->start_ns,
                         .end_ns = event->end_ns,
                         .correlation = event->correlation,
                         .stream = stream_of(lanes, event, &arguments),
                         .flags = event->flags & HOST_UNFINISHED ? DEVICE_UNTIMED : 0};
    describe(converter, event, &arguments, work, &added);
    *array_push(&lanes->trace->device) = added;
    *array_push(&lanes->builder->host_events_before) = index;
}

/* An event that holds another one on its lane is a label around the work, unless it has a launch. The known
 * producers write no such labels, and their kernels may overlap. */
static void remove_labels(const Lanes *lanes)
{
    const HostEvent *events = lanes->trace->host.items;
    uint32_t *order = lanes_sorted_events(lanes->trace);
    for (size_t i = 0; i + 1 < lanes->trace->host.count; i++) {
        const HostEvent *outer = &events[order[i]], *inner = &events[order[i + 1]];
        const Lane *lane = lanes_lane_of(lanes, outer);
        if (lane->kind == LANE_WORK && !lane->dialect && !outer->correlation &&
            inner->thread == outer->thread && inner->end_ns <= outer->end_ns &&
            inner->start_ns < inner->end_ns)
            lanes->events[order[i]].leaves = true;
    }
    free(order);
}

/* A producer that has categories for its kernels means something else by any other category. */
static bool is_work(const Lanes *lanes, size_t index, LaneKind kind)
{
    const PlainEvent *state = &lanes->events[index];
    const Lane *lane = lanes_lane_of(lanes, &lanes->trace->host.items[index]);
    if (lane->kind != kind || state->leaves || state->category == NONE)
        return false;
    if (lanes->hints[state->category] == CATEGORY_OF_ANNOTATION)
        return false;
    return lane->dialect || state->category == NO_NAME || lanes->builder->producer == PRODUCER_OTHER;
}

static void add_lanes(Converter *converter, LaneKind kind, bool only_copies)
{
    const Lanes *lanes = converter->lanes;
    for (size_t i = 0; i < lanes->trace->host.count; i++)
        if (is_work(lanes, i, kind) &&
            lanes_lane_of(lanes, &lanes->trace->host.items[i])->only_copies == only_copies) {
            add_work(converter, i);
            lanes->events[i].leaves = true;
        }
}

void lane_work_convert(Lanes *lanes)
{
    Converter converter = {.lanes = lanes,
                           .names = memory_zeroed(names_limit(&lanes->trace->names), sizeof(WorkName)),
                           .task_types = memory_zeroed(names_limit(&lanes->builder->texts), sizeof(WorkName)),
                           .categories =
                               memory_zeroed(names_limit(&lanes->builder->categories), sizeof(WorkName))};
    bool may_have_labels = false;
    for (const Lane *lane = lanes->lanes; lane < lanes->lanes + lanes->trace->threads.count; lane++) {
        converter.has_combined_lanes |= lane->kind == LANE_COMBINED;
        may_have_labels |= lane->kind == LANE_WORK && !lane->dialect;
    }
    if (may_have_labels)
        remove_labels(lanes);
    for (LaneKind kind = LANE_WORK; kind <= LANE_COMBINED; kind++) {
        add_lanes(&converter, kind, false);
        add_lanes(&converter, kind, true);
    }
    free(converter.names);
    free(converter.task_types);
    free(converter.categories);
    id_map_free(&converter.by_time);
}
