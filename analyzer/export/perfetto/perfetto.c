/* Exports Perfetto's protobuf format. Each rank is one packet sequence, with tracks for its steps,
 * threads, streams and memory. */
#include "export/export.h"
#include "export/perfetto/sequence.h"
#include "export/timeline.h"
#include "model/attributes.h"
#include "model/recorded_time.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    uint32_t ranks;
    TimelinePids pids;
    uint64_t last_track, flows;
    int64_t shift_ns;
} Run;

typedef struct {
    const Model *model;
    const Trace *trace;
    Sequence sequence;
    TimelineLanes lanes;
    uint64_t first_process, first_flow;
} Rank;

static uint64_t process_of(const Rank *rank, const TimelineLane *lane)
{
    size_t group = 0;
    while (rank->lanes.groups.items[group].pid != lane->pid)
        group++;
    return rank->first_process + group;
}

static const char *label_of(const Rank *rank, const LaneGroup *group)
{
    ARRAY_FOR_EACH (device, &rank->trace->devices)
        if (group->is_device && device->id == group->device)
            return model_name(rank->model, device->name);
    return group == rank->lanes.groups.items ? model_name(rank->model, rank->trace->run.command) : "";
}

static void write_steps(Rank *rank)
{
    Sequence *sequence = &rank->sequence;
    PerfettoTrack track = {0};
    ARRAY_FOR_EACH (step, &rank->model->steps) {
        if (!step->selected)
            continue;
        if (!track.id)
            track = sequence_track(sequence, rank->first_process, 0, 0, "steps");
        char name[32];
        snprintf(name, sizeof name, "step %" PRId64, step->number);
        PerfettoSlice slice = {step->start_ns, step->end_ns, "steps", names_add(sequence->names, name), 0};
        slice_open(sequence, &track, &slice);
        slice_integer(sequence, "wall_ns", step->wall_ns);
        slice_close(sequence, &slice);
    }
    track_end(sequence, &track);
}

static void write_pauses(Rank *rank)
{
    Sequence *sequence = &rank->sequence;
    PerfettoTrack track = {0};
    ARRAY_FOR_EACH (pause, &rank->trace->pauses) {
        if (pause->start_ns < rank->model->start_ns || !range_holds(rank->model->own, pause->start_ns))
            continue;
        if (!track.id)
            track = sequence_track(sequence, rank->first_process, 0, 0, "pauses");
        PerfettoSlice slice = {pause->start_ns, pause->end_ns, "pauses",
                               names_add(sequence->names, trace_waits_in(rank->trace, *pause)
                                                              ? "waiting for requests"
                                                              : "not recorded"),
                               0};
        slice_open(sequence, &track, &slice);
        slice_close(sequence, &slice);
    }
    track_end(sequence, &track);
}

static void put_detail(Rank *rank, uint32_t detail)
{
    const Trace *trace = rank->trace;
    for (const Attribute *attribute = detail_attributes; detail != NONE && attribute->key; attribute++) {
        int64_t value = attribute_get(attribute, &trace->details.items[detail]);
        if (value == UNKNOWN)
            continue;
        if (attribute->form == ATTRIBUTE_NAME)
            slice_name(&rank->sequence, attribute->key, value);
        else if (attribute->form == ATTRIBUTE_MODULE)
            slice_name(&rank->sequence, attribute->key, trace->framework.modules.items[value].name);
        else
            slice_integer(&rank->sequence, attribute->key,
                          attribute->form == ATTRIBUTE_STREAM ? trace->streams.items[value].id : value);
    }
}

static void put_flag(Rank *rank, const char *key, bool is_set)
{
    slice_integer(&rank->sequence, key, is_set ? 1 : UNKNOWN);
}

/* A flow cannot go back in time, so a device event that starts before its launch, through clock skew, gets
 * none. */
static bool has_flow(const Model *model, size_t device_event)
{
    const DeviceNode *node = &model->device[device_event];
    const DeviceEvent *event = &model->trace->device.items[device_event];
    return node->launch != NONE && !(event->flags & DEVICE_UNTIMED) &&
           event->start_ns >= model->trace->host.items[node->launch].start_ns;
}

static PerfettoTrack *track_of(Rank *rank, PerfettoTrack tracks[], const TimelineLane lanes[], uint32_t index)
{
    const TimelineLane *lane = &lanes[index];
    if (!tracks[index].id)
        tracks[index] = sequence_track(&rank->sequence, process_of(rank, lane), lane->pid,
                                       lanes == rank->lanes.threads ? lane->tid : 0, lane->name);
    return &tracks[index];
}

static void end_tracks(Rank *rank, PerfettoTrack *tracks, size_t count)
{
    for (size_t i = 0; i < count; i++)
        track_end(&rank->sequence, &tracks[i]);
    free(tracks);
}

static void write_host_events(Rank *rank)
{
    const Model *model = rank->model;
    const Trace *trace = rank->trace;
    Sequence *sequence = &rank->sequence;
    /* A linked list of the device events of each call. The links are indexes plus 1, and 0 ends a list. */
    uint32_t *first = memory_zeroed(trace->host.count, sizeof *first);
    uint32_t *next = memory_new(trace->device.count, sizeof *next);
    for (size_t i = trace->device.count; i-- > 0;)
        if (has_flow(model, i)) {
            next[i] = first[model->device[i].launch];
            first[model->device[i].launch] = i + 1;
        }
    PerfettoTrack *tracks = memory_zeroed(trace->threads.count, sizeof *tracks);
    for (size_t i = 0; i < trace->host.count; i++) {
        const HostEvent *event = &trace->host.items[i];
        if (!model_counts(model, &model->host[i]))
            continue;
        PerfettoSlice slice = {event->start_ns, event->end_ns, event_type_name(event->type), event->name, 0};
        slice_open(sequence, track_of(rank, tracks, rank->lanes.threads, event->thread), &slice);
        for (uint32_t work = first[i]; work; work = next[work - 1])
            slice_flow(sequence, rank->first_flow + work - 1, false);
        slice_integer(sequence, "correlation", event->correlation ? event->correlation : UNKNOWN);
        if (event->type != EVENT_RUNTIME && model->launched[i].device_ns)
            slice_integer(sequence, "device_ns", model->launched[i].device_ns);
        put_flag(rank, "failed", event->flags & HOST_FAILED);
        put_flag(rank, "unfinished", event->flags & HOST_UNFINISHED);
        put_flag(rank, "captured", event->flags & HOST_CAPTURED);
        put_detail(rank, event->detail);
        slice_close(sequence, &slice);
    }
    end_tracks(rank, tracks, trace->threads.count);
    free(first);
    free(next);
}

static NameId name_dimensions(Names *names, const int32_t size[3])
{
    char text[48];
    snprintf(text, sizeof text, "[%" PRId32 ", %" PRId32 ", %" PRId32 "]", size[0], size[1], size[2]);
    return size[0] < 0 ? NO_NAME : names_add(names, text);
}

typedef struct {
    NameId grid, block;
} ShapeNames;

static void put_device_arguments(Rank *rank, const DeviceEvent *event, const ShapeNames shapes[])
{
    Sequence *sequence = &rank->sequence;
    slice_integer(sequence, "correlation", event->correlation ? event->correlation : UNKNOWN);
    put_flag(rank, "untimed", event->flags & DEVICE_UNTIMED);
    if (event->type != EVENT_KERNEL) {
        slice_integer(sequence, "bytes", event->bytes);
        if (event->direction != DIRECTION_UNKNOWN)
            slice_constant(sequence, "direction", direction_name(event->direction));
        put_flag(rank, "pageable", event->flags & DEVICE_PAGEABLE);
        put_flag(rank, "migration", event->flags & DEVICE_MIGRATION);
        return;
    }
    put_detail(rank, event->detail);
    if (event->launch_shape == NONE)
        return;
    const LaunchShape *shape = &rank->trace->launch_shapes.items[event->launch_shape];
    slice_name(sequence, "grid", shapes[event->launch_shape].grid);
    slice_name(sequence, "block", shapes[event->launch_shape].block);
    slice_integer(sequence, "registers", shape->registers < 0 ? UNKNOWN : shape->registers);
    slice_integer(sequence, "shared_bytes", shape->shared_bytes < 0 ? UNKNOWN : shape->shared_bytes);
}

static void write_device_events(Rank *rank)
{
    const Model *model = rank->model;
    const Trace *trace = rank->trace;
    Sequence *sequence = &rank->sequence;
    ShapeNames *shapes = memory_new(trace->launch_shapes.count, sizeof *shapes);
    for (size_t i = 0; i < trace->launch_shapes.count; i++)
        shapes[i] = (ShapeNames){name_dimensions(sequence->names, trace->launch_shapes.items[i].grid),
                                 name_dimensions(sequence->names, trace->launch_shapes.items[i].block)};
    PerfettoTrack *tracks = memory_zeroed(trace->streams.count, sizeof *tracks);
    for (size_t i = 0; i < trace->device.count; i++) {
        const DeviceEvent *event = &trace->device.items[i];
        if (!model_counts(model, &model->device[i]))
            continue;
        PerfettoSlice slice = {timeline_drawn_start_ns(model, i), event->end_ns, event_type_name(event->type),
                               event->name, 0};
        PerfettoTrack *track = track_of(rank, tracks, rank->lanes.streams, event->stream);
        if (event->flags & DEVICE_UNTIMED)
            slice_open_instant(sequence, track, &slice);
        else
            slice_open(sequence, track, &slice);
        if (has_flow(model, i))
            slice_flow(sequence, rank->first_flow + i, true);
        uint32_t owner = model_device_operator(model, &model->device[i]);
        slice_name(sequence, "operator", owner == NONE ? NO_NAME : trace->host.items[owner].name);
        put_device_arguments(rank, event, shapes);
        slice_close(sequence, &slice);
    }
    end_tracks(rank, tracks, trace->streams.count);
    free(shapes);
}

static void write_memory(Rank *rank)
{
    const Trace *trace = rank->trace;
    uint8_t *changes = timeline_counter_changes(rank->model);
    IdMap counters = {0}; /* (place, pool) to a track id, relative to first_process */
    for (size_t i = 0; i < trace->memory.count; i++)
        for (Pool pool = 0; pool < POOL_COUNT; pool++) {
            const MemoryEvent *event = &trace->memory.items[i];
            if (!(changes[i] & 1U << pool))
                continue;
            uint32_t *counter = id_map_at(&counters, event->place, pool);
            if (*counter == NONE) {
                char *name = memory_format("%s %s", model_name(rank->model, event->place),
                                           pool == POOL_ALLOCATED ? "allocated" : "reserved");
                *counter =
                    sequence_byte_counter(&rank->sequence, rank->first_process, name) - rank->first_process;
                free(name);
            }
            sequence_count(&rank->sequence, rank->first_process + *counter, event->time_ns,
                           event->totals[pool]);
        }
    id_map_free(&counters);
    free(changes);
}

static bool add(void *state, const ExportJob *job, Model *model, Error *error)
{
    (void)error;
    Run *run = state;
    Trace *trace = model->trace;
    /* Perfetto does not accept negative times, so they are shifted. */
    if (trace->stretch.is_first)
        run->shift_ns = value_max(run->shift_ns, -timeline_first_time_ns(model));
    Rank rank = {.model = model,
                 .trace = trace,
                 .sequence = {.file = job->streams[0],
                              .names = &trace->names,
                              .id = ++run->ranks,
                              .shift_ns = run->shift_ns,
                              .last_track = run->last_track},
                 .lanes = timeline_lanes(trace, &run->pids),
                 .first_process = run->last_track + 1,
                 .first_flow = run->flows + 1};
    sequence_begin(&rank.sequence);
    ARRAY_FOR_EACH (group, &rank.lanes.groups)
        sequence_process(&rank.sequence, group->pid, group->name, label_of(&rank, group));
    write_steps(&rank);
    write_pauses(&rank);
    write_host_events(&rank);
    write_device_events(&rank);
    write_memory(&rank);
    sequence_end(&rank.sequence);
    timeline_free_lanes(&rank.lanes);
    run->last_track = rank.sequence.last_track;
    run->flows += trace->device.count;
    return true;
}

static void release(void *state)
{
    id_map_free(&((Run *)state)->pids.of_rank);
}

const ExportTarget perfetto_target = {.name = "perfetto",
                                      .summary = "a timeline for ui.perfetto.dev",
                                      .rank_suffix = ".pftrace",
                                      .binary = true,
                                      .state_bytes = sizeof(Run),
                                      .add = add,
                                      .release = release};
