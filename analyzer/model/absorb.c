/* Merges one trace into another. Each id in the part is translated to the numbering of the whole trace. */
#include "model/recorded_time.h"

#include <math.h>
#include <stdlib.h>

/* Each array maps an index of the part to the index in the whole trace. */
typedef struct {
    uint32_t *names, *threads, *streams, *launch_shapes, *call_sites;
    uint32_t first_detail;
} Translation;

static uint32_t translated(const uint32_t *indexes, uint32_t index)
{
    return index == NONE ? NONE : indexes[index];
}

static uint32_t translated_detail(const Translation *to, uint32_t detail)
{
    return detail == NONE ? NONE : to->first_detail + detail;
}

static Translation translate(Trace *trace, const Trace *part)
{
    Translation to = {
        .names = memory_new(names_limit(&part->names), sizeof(uint32_t)),
        .threads = memory_new(part->threads.count, sizeof(uint32_t)),
        .streams = memory_new(part->streams.count, sizeof(uint32_t)),
        .launch_shapes = memory_new(part->launch_shapes.count, sizeof(uint32_t)),
        .first_detail = trace->details.count,
    };
    for (NameId id = 0; id < names_limit(&part->names); id++)
        to.names[id] =
            names_intern(&trace->names, names_text(&part->names, id), names_length(&part->names, id));
    ARRAY_FOR_EACH (thread, &part->threads)
        to.threads[thread - part->threads.items] = trace_thread(trace, thread->process, thread->id);
    ARRAY_FOR_EACH (stream, &part->streams) {
        uint32_t index = trace_stream(trace, stream->process, stream->device, stream->id);
        trace->streams.items[index].is_default |= stream->is_default;
        to.streams[stream - part->streams.items] = index;
    }
    ARRAY_FOR_EACH (shape, &part->launch_shapes)
        to.launch_shapes[shape - part->launch_shapes.items] = trace_launch_shape(trace, shape);
    to.call_sites =
        stack_tables_absorb(&trace->stacks, &part->stacks, to.names, names_limit(&part->names), to.threads);
    return to;
}

static void move_host_events(Trace *trace, Trace *part, const Translation *to)
{
    array_reserve(&trace->host, trace->host.count + part->host.count);
    ARRAY_FOR_EACH (event, &part->host) {
        HostEvent moved = *event;
        moved.name = to->names[moved.name];
        moved.thread = to->threads[moved.thread];
        moved.detail = translated_detail(to, moved.detail);
        trace->host.items[trace->host.count++] = moved;
    }
    array_free(&part->host);
    ARRAY_FOR_EACH (detail, &part->details) {
        detail->shape = to->names[detail->shape];
        detail->call_site = translated(to->call_sites, detail->call_site);
        detail->source = to->names[detail->source];
        detail->communicator = to->names[detail->communicator];
        detail->collective = to->names[detail->collective];
        detail->members = to->names[detail->members];
        detail->error = to->names[detail->error];
        detail->types = to->names[detail->types];
        detail->strides = to->names[detail->strides];
        detail->kernel = to->names[detail->kernel];
        detail->values = to->names[detail->values];
        detail->module += detail->module == NONE ? 0 : trace->framework.modules.count;
        detail->stream = translated(to->streams, detail->stream);
        trace_add_detail(trace, detail);
    }
}

static void move_device_events(Trace *trace, Trace *part, const Translation *to)
{
    array_reserve(&trace->device, trace->device.count + part->device.count);
    ARRAY_FOR_EACH (event, &part->device) {
        DeviceEvent moved = *event;
        moved.name = to->names[moved.name];
        moved.stream = to->streams[moved.stream];
        if (moved.type == EVENT_KERNEL) {
            moved.launch_shape = translated(to->launch_shapes, moved.launch_shape);
            moved.detail = translated_detail(to, moved.detail);
        }
        trace->device.items[trace->device.count++] = moved;
    }
    array_free(&part->device);
}

static uint32_t moved_label(Trace *trace, const Trace *part, const Translation *to, uint32_t id)
{
    MemoryLabel label = trace_label_at(part, id);
    return id ? trace_memory_label(trace,
                                   (MemoryLabel){to->names[label.owner], to->names[label.module],
                                                 translated(to->call_sites, label.call_site), label.kind})
              : 0;
}

static void move_memory_events(Trace *trace, Trace *part, const Translation *to)
{
    ARRAY_FOR_EACH (place, &part->places)
        trace_place_named(trace, to->names[place->name]);
    ARRAY_FOR_EACH (event, &part->memory) {
        event->place = to->names[event->place];
        event->thread = to->threads[event->thread];
        event->label = moved_label(trace, part, to, event->label);
        *array_push(&trace->memory) = *event;
    }
    ARRAY_FOR_EACH (state, &part->allocator_states) {
        state->place = to->names[state->place];
        state->thread = to->threads[state->thread];
        state->label = moved_label(trace, part, to, state->label);
        *array_push(&trace->allocator_states) = *state;
    }
    ARRAY_FOR_EACH (faults, &part->page_faults)
        *array_push(&trace->page_faults) = *faults;
}

static void move_devices(Trace *trace, Trace *part, const Translation *to)
{
    ARRAY_FOR_EACH (device, &part->devices) {
        device->name = to->names[device->name];
        trace_add_device(trace, device);
    }
}

static void keep_first(NameId *known, NameId offered)
{
    if (*known == NO_NAME)
        *known = offered;
}

static void move_run_info(Trace *trace, const Trace *part, const Translation *to)
{
    RunInfo *run = &trace->run;
    if (run->format == NO_NAME)
        run->is_native = part->run.is_native;
    if (run->timing == DEVICE_TIMING_UNKNOWN)
        run->timing = part->run.timing;
    if (run->status.ending == ENDING_UNKNOWN) {
        run->status = part->run.status;
        run->python_exit_ns = part->run.python_exit_ns;
        run->uncaught = part->run.uncaught;
        run->exception = to->names[part->run.exception];
        run->exception_source = to->names[part->run.exception_source];
        run->own_exit_code = part->run.own_exit_code;
    }
    keep_first(&run->format, to->names[part->run.format]);
    keep_first(&run->command, to->names[part->run.command]);
    keep_first(&run->device_timing, to->names[part->run.device_timing]);
    keep_first(&run->recording_options, to->names[part->run.recording_options]);
    keep_first(&run->driver_version, to->names[part->run.driver_version]);
    keep_first(&run->cupti_version, to->names[part->run.cupti_version]);
    keep_first(&run->framework, to->names[part->run.framework]);
    run->alive_ns = value_max(run->alive_ns, part->run.alive_ns);
    run->has_older_memory |= part->run.has_older_memory;
    run->has_all_calls |= part->run.has_all_calls;
    run->saved = run->saved.all_steps > 0 ? run->saved : part->run.saved;
    run->began_late |= part->run.began_late;
    if (isnan(run->process_cpu))
        run->process_cpu = part->run.process_cpu;
    if (isnan(run->system_cpu))
        run->system_cpu = part->run.system_cpu;
    ARRAY_FOR_EACH (note, &part->run.notes)
        trace_add_note(trace, names_text(&part->names, *note));
    if (trace->rank == UNKNOWN)
        trace->rank = part->rank;
    if (trace->world_size == 0)
        trace->world_size = part->world_size;
    trace->infer_forward |= part->infer_forward;
    for (int problem = 0; problem < HEALTH_PROBLEM_COUNT; problem++)
        trace->health[problem] = value_add(trace->health[problem], part->health[problem]);
}

bool trace_absorb(Trace *trace, Trace *part)
{
    bool fits = trace->threads.count + part->threads.count <= MOST_THREADS_IN_A_TRACE;
    if (fits) {
        trace_merge_pauses(trace, part);
        Translation to = translate(trace, part);
        ARRAY_FOR_EACH (link, &part->captures)
            *array_push(&trace->captures) =
                (CaptureLink){link->device_event + trace->device.count, link->host_event + trace->host.count};
        move_host_events(trace, part, &to);
        move_device_events(trace, part, &to);
        move_memory_events(trace, part, &to);
        move_devices(trace, part, &to);
        framework_absorb(&trace->framework, &part->framework, to.names, to.threads);
        move_run_info(trace, part, &to);
        free(to.names);
        free(to.threads);
        free(to.streams);
        free(to.launch_shapes);
        free(to.call_sites);
    }
    trace_free(part);
    return fits;
}
