#include "model/trace.h"

#include <math.h>
#include <stdlib.h>

Trace *trace_new(void)
{
    Trace *trace = memory_zeroed(1, sizeof *trace);
    trace->rank = trace->run.alive_ns = trace->run.python_exit_ns = trace->run.own_exit_code = UNKNOWN;
    trace->run.process_cpu = trace->run.system_cpu = NAN;
    trace->stretch = (TraceStretch){ALL_TIME,
                                    ALL_TIME,
                                    .is_first = true,
                                    .is_last = true,
                                    .reaches_end = true,
                                    .timed = ALL_TIME,
                                    .next_step_ns = UNKNOWN};
    return trace;
}

void trace_free(Trace *trace)
{
    if (!trace)
        return;
    array_free(&trace->run.notes);
    array_free(&trace->pauses);
    array_free(&trace->background);
    array_free(&trace->request_waits);
    names_free(&trace->names);
    array_free(&trace->host);
    array_free(&trace->device);
    array_free(&trace->memory);
    array_free(&trace->memory_labels);
    row_index_free(&trace->memory_label_index);
    array_free(&trace->allocator_states);
    flight_record_free(&trace->flight);
    array_free(&trace->page_faults);
    array_free(&trace->details);
    array_free(&trace->captures);
    array_free(&trace->threads);
    array_free(&trace->streams);
    array_free(&trace->devices);
    array_free(&trace->places);
    array_free(&trace->launch_shapes);
    stack_tables_free(&trace->stacks);
    framework_free(&trace->framework);
    id_map_free(&trace->thread_index);
    id_map_free(&trace->stream_index);
    id_map_free(&trace->device_index);
    id_map_free(&trace->place_index);
    row_index_free(&trace->launch_shape_index);
    row_index_free(&trace->detail_index);
    free(trace);
}

uint32_t trace_thread(Trace *trace, uint32_t process, int64_t id)
{
    uint32_t *index = id_map_at(&trace->thread_index, process, id);
    if (*index == NONE && trace->threads.count < MOST_THREADS_IN_A_TRACE) {
        *index = trace->threads.count;
        *array_push(&trace->threads) = (Thread){process, id};
    }
    return *index;
}

uint32_t trace_stream(Trace *trace, uint32_t process, int32_t device, int64_t id)
{
    uint32_t *index = id_map_at(&trace->stream_index, (uint64_t)process << 32 | (uint32_t)device, id);
    if (*index == NONE) {
        *index = trace->streams.count;
        *array_push(&trace->streams) = (Stream){.process = process, .device = device, .id = id};
    }
    return *index;
}

uint32_t trace_launch_shape(Trace *trace, const LaunchShape *shape)
{
    return row_index_intern(&trace->launch_shape_index, &trace->launch_shapes, shape);
}

uint32_t trace_add_detail(Trace *trace, const HostDetail *detail)
{
    *array_push(&trace->details) = *detail;
    return trace->details.count - 1;
}

uint32_t trace_shared_detail(Trace *trace, const HostDetail *detail)
{
    return row_index_intern(&trace->detail_index, &trace->details, detail);
}

void trace_stop_sharing_details(Trace *trace)
{
    row_index_free(&trace->detail_index);
}

NameId trace_source_of_frame(Trace *trace, const StackFrame *frame)
{
    if (!frame)
        return NO_NAME;
    if (frame->file == NO_NAME)
        return frame->is_user_code && frame->binary != NO_NAME &&
                       strstr(names_text(&trace->names, frame->function), "+0x")
                   ? frame->function
                   : NO_NAME;
    char *text = memory_format("%s:%u", names_text(&trace->names, frame->file), frame->line);
    NameId source = names_add(&trace->names, text);
    free(text);
    return source;
}

void trace_set_call_site(Trace *trace, HostDetail *detail, uint32_t call_site)
{
    const StackFrame *frame = stack_tables_frame_at(&trace->stacks, call_site);
    detail->call_site = call_site;
    const StackFrame *users = stack_tables_user_frame(&trace->stacks, call_site);
    detail->source = trace_source_of_frame(trace, users || stack_frame_is_python(frame) ? users : frame);
}

uint32_t trace_memory_label(Trace *trace, MemoryLabel label)
{
    return 1 + row_index_intern(&trace->memory_label_index, &trace->memory_labels, &label);
}

void trace_mark_default_stream(Trace *trace, Stream stream)
{
    ARRAY_FOR_EACH (each, &trace->streams)
        each->is_default |=
            each->process == stream.process && each->device == stream.device && each->id == stream.id;
}

void trace_add_page_faults(Trace *trace, PageFaults faults)
{
    if (faults.start_ns > -TIME_LIMIT_NS && faults.start_ns <= faults.end_ns && faults.end_ns < TIME_LIMIT_NS)
        *array_push(&trace->page_faults) = faults;
    else
        trace->health[HEALTH_SKIPPED_EVENTS]++;
}

static NameId add_place(Trace *trace, NameId name, MemoryPlace place)
{
    uint32_t *index = id_map_at(&trace->place_index, name, 0);
    if (*index == NONE) {
        *index = trace->places.count;
        *array_push(&trace->places) = (NamedPlace){name, place};
    }
    return name;
}

NameId trace_place(Trace *trace, MemoryPlace place)
{
    return add_place(trace, names_add(&trace->names, place_text(place).text), place);
}

NameId trace_place_named(Trace *trace, NameId name)
{
    if (id_map_get(&trace->place_index, name, 0) != NONE)
        return name;
    return add_place(trace, name, place_parse(names_text(&trace->names, name)));
}

MemoryPlace trace_place_of(const Trace *trace, NameId name)
{
    uint32_t index = id_map_get(&trace->place_index, name, 0);
    return index == NONE ? (MemoryPlace){PLACE_OTHER, UNKNOWN} : trace->places.items[index].place;
}

void trace_add_device(Trace *trace, const Device *device)
{
    uint32_t *index = id_map_at(&trace->device_index, (uint32_t)device->id, 0);
    if (*index == NONE) {
        *index = trace->devices.count;
        *array_push(&trace->devices) = *device;
    } else {
        device_merge(&trace->devices.items[*index], device);
    }
}

void trace_name_device(Trace *trace, int32_t device, NameId name)
{
    Device named = device_unknown(device);
    named.name = name;
    trace_add_device(trace, &named);
}

const Device *trace_device_of(const Trace *trace, int32_t id)
{
    uint32_t index = id_map_get(&trace->device_index, (uint32_t)id, 0);
    return index == NONE ? NULL : &trace->devices.items[index];
}

void trace_set_device_timing(Trace *trace, DeviceTiming timing)
{
    trace->run.timing = timing;
    trace->run.device_timing = names_add(&trace->names, device_timing_name(timing));
}

void trace_add_note(Trace *trace, const char *sentence)
{
    NameId name = names_add(&trace->names, sentence);
    ARRAY_FOR_EACH (note, &trace->run.notes)
        if (*note == name)
            return;
    *array_push(&trace->run.notes) = name;
}

/* Each stretch knows what the files' headers say, and each has the ranges that never end. */
int64_t trace_own_health(const Trace *trace, HealthProblem problem)
{
    bool is_of_stretch = problem == HEALTH_SKIPPED_EVENTS || problem == HEALTH_REPAIRED_RANGES ||
                         problem >= HEALTH_RECORDER_STALLS;
    bool counts = problem == HEALTH_UNFINISHED_CALLS ? trace->stretch.reaches_end
                                                     : is_of_stretch || trace->stretch.is_last;
    return counts ? trace->health[problem] : 0;
}
