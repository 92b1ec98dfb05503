/* Writes everything about a rank except its events, as metadata events. Viewers take the names of lanes
 * from these and ignore the rest. The Chrome importer reads them back. */
#include "export/chrome/writer.h"

#include "analysis/stacks/selected_time.h"
#include "model/recorded_time.h"

#include <math.h>

typedef struct {
    const Writer *writer;
    Buffer out;
    FILE *file;
} Records;

void put_attributes(const Writer *writer, Buffer *out, const Attribute attributes[], const void *record)
{
    for (const Attribute *attribute = attributes; attribute->key; attribute++) {
        int64_t value = attribute_get(attribute, record);
        if (attribute->form == ATTRIBUTE_NAME && value != UNKNOWN)
            put_name(writer, out, attribute->key, value);
        else
            put_integer(out, attribute->key, value);
    }
}

static void open_metadata(Buffer *out, const char *name, int32_t pid, int32_t tid)
{
    buffer_text(out, "{\"ph\":\"M\"");
    put_text(out, "name", name);
    put_integer(out, "pid", pid);
    put_integer(out, "tid", tid);
    buffer_text(out, ",\"ts\":0,\"args\":{");
}

static Buffer *open_next(Records *records, const char *name, int32_t pid, int32_t tid)
{
    buffer_write_if_full(&records->out, records->file);
    buffer_text(&records->out, ",\n");
    open_metadata(&records->out, name, pid, tid);
    return &records->out;
}

static Buffer *open_kernspan_argument(Buffer *out, const char *kind)
{
    put_key(out, "kernspan");
    buffer_text(out, "{");
    put_text(out, "record", kind);
    return out;
}

static Buffer *open_record(Records *records, const char *kind)
{
    return open_kernspan_argument(
        open_next(records, "kernspan", records->writer->lanes.groups.items[0].pid, 0), kind);
}

static void close_record(Buffer *out)
{
    buffer_text(out, "}}}");
}

static void put_share(Buffer *out, const char *key, double share)
{
    enum {
        ROOM = 32
    };
    if (!isfinite(share))
        return;
    put_key(out, key);
    out->count += snprintf(buffer_room(out, ROOM), ROOM, "%.17g", share);
}

static void write_run(Records *records)
{
    const Writer *writer = records->writer;
    const Trace *trace = writer->trace;
    Buffer *out = &records->out;
    open_metadata(out, "kernspan", writer->lanes.groups.items[0].pid, 0);
    open_kernspan_argument(out, "run");
    put_integer(out, "rank", trace->rank);
    put_integer(out, "world_size", trace->world_size);
    put_integer(out, "base_ns", writer->base_ns);
    put_flag(out, "continues", !trace->stretch.is_first);
    put_flag(out, "infer_forward", trace->infer_forward);
    put_attributes(writer, out, run_attributes, &trace->run);
    if (trace->run.status.ending != ENDING_UNKNOWN)
        put_text(out, "status", exit_status_text(trace->run.status).text);
    put_flag(out, "has_all_calls", trace->run.has_all_calls);
    put_flag(out, "has_older_memory", trace->run.has_older_memory);
    put_flag(out, "began_late", trace->run.began_late);
    if (trace->run.saved.all_steps > 0) {
        put_integer(out, "all_steps", trace->run.saved.all_steps);
        put_integer(out, "slow_steps", trace->run.saved.slow_steps);
        put_integer(out, "slow_excess_ns", trace->run.saved.excess_ns);
        put_flag(out, "lost_slow_steps", trace->run.saved.has_lost_some);
    }
    put_share(out, "process_cpu", trace->run.process_cpu);
    put_share(out, "system_cpu", trace->run.system_cpu);
    /* The model computes the remaining counters again on import. */
    for (HealthProblem problem = 0; problem < HEALTH_UNFINISHED_CALLS; problem++)
        put_integer(out, health_problem_names[problem], trace_own_health(trace, problem) ?: UNKNOWN);
    close_record(out);

    ARRAY_FOR_EACH (device, &trace->devices) {
        put_integer(open_record(records, "device"), "device", device->id);
        put_attributes(writer, out, device_attributes, device);
        close_record(out);
    }
    RangeSet pauses = trace_recording_pauses(trace);
    ARRAY_FOR_EACH (pause, &pauses) {
        if (!range_holds(trace->stretch.timed, pause->start_ns))
            continue;
        put_integer(open_record(records, "pause"), "start_ns", pause->start_ns);
        put_integer(out, "end_ns", pause->end_ns);
        close_record(out);
    }
    array_free(&pauses);
    ARRAY_FOR_EACH (note, &trace->run.notes) {
        put_name(writer, open_record(records, "note"), "text", *note);
        close_record(out);
    }
}

static Buffer *open_lane(Records *records, const TimelineLane *lane, const char *kind, uint32_t process,
                         int64_t id)
{
    Buffer *out = open_next(records, "thread_name", lane->pid, lane->tid);
    put_text(out, "name", lane->name);
    put_integer(open_kernspan_argument(out, kind), "process", process);
    put_integer(out, "id", id);
    return out;
}

static void write_lanes(Records *records)
{
    const Trace *trace = records->writer->trace;
    const TimelineLanes *lanes = &records->writer->lanes;
    Buffer *out = &records->out;
    ARRAY_FOR_EACH (group, &lanes->groups) {
        put_text(open_next(records, "process_name", group->pid, 0), "name", group->name);
        buffer_text(out, "}}");
        put_integer(open_next(records, "process_sort_index", group->pid, 0), "sort_index", group->pid);
        buffer_text(out, "}}");
    }
    for (size_t i = 0; i < trace->threads.count; i++) {
        const Thread *thread = &trace->threads.items[i];
        close_record(open_lane(records, &lanes->threads[i], "thread", thread->process, thread->id));
    }
    for (size_t i = 0; i < trace->streams.count; i++) {
        const Stream *stream = &trace->streams.items[i];
        put_integer(open_lane(records, &lanes->streams[i], "stream", stream->process, stream->id), "device",
                    stream->device);
        put_flag(out, "default", stream->is_default);
        close_record(out);
    }
}

static void write_node(Records *records, const Framework *framework, const AutogradNode *node)
{
    Buffer *out = open_record(records, "node");
    put_attributes(records->writer, out, node_attributes, node);
    put_key(out, "edges");
    buffer_text(out, "[");
    for (uint32_t i = 0; i < node->edge_count; i++) {
        buffer_text(out, i ? "," : "");
        buffer_unsigned(out, framework->edges.items[node->first_edge + i]);
    }
    buffer_text(out, "]");
    close_record(out);
}

static void write_framework(Records *records)
{
    const Writer *writer = records->writer;
    const Framework *framework = &writer->trace->framework;
    ARRAY_FOR_EACH (module, &framework->modules) {
        put_attributes(writer, open_record(records, "module"), module_attributes, module);
        close_record(&records->out);
    }
    ARRAY_FOR_EACH (graph, &framework->graphs) {
        put_name(writer, open_record(records, "graph"), "text", graph->name);
        close_record(&records->out);
        for (uint32_t i = 0; i < graph->node_count; i++)
            write_node(records, framework, &framework->nodes.items[graph->first_node + i]);
    }
}

static void write_frames(Records *records, const StackTables *stacks, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const StackFrame *frame = &stacks->frames.items[i];
        Buffer *out = open_record(records, "frame");
        put_attributes(records->writer, out, frame_attributes, frame);
        put_integer(out, "address", frame->address);
        put_flag(out, "user", frame->is_user_code);
        close_record(out);
    }
}

/* Writes the call sites up to the last one that a detail, a sample or a label refers to. Those of Python
 * events come after that, and the model derives them again from the events. */
static void write_stacks(Records *records)
{
    const Trace *trace = records->writer->trace;
    const CallSite *sites = trace->stacks.call_sites.items;
    int64_t site_count = 0, frame_count = 0;
    ARRAY_FOR_EACH (detail, &trace->details)
        if (detail->call_site != NONE)
            site_count = value_max(site_count, detail->call_site + 1);
    ARRAY_FOR_EACH (sample, &trace->stacks.samples)
        site_count = value_max(site_count, sample->call_site + 1);
    ARRAY_FOR_EACH (label, &trace->memory_labels)
        if (label->call_site != NONE)
            site_count = value_max(site_count, label->call_site + 1);
    for (int64_t i = 0; i < site_count; i++)
        frame_count = value_max(frame_count, sites[i].frame + 1);
    write_frames(records, &trace->stacks, frame_count);
    for (int64_t i = 0; i < site_count; i++) {
        Buffer *out = open_record(records, "call_site");
        put_integer(out, "frame", sites[i].frame);
        put_integer(out, "caller", sites[i].caller == NONE ? UNKNOWN : sites[i].caller);
        close_record(out);
    }
}

/* Whether the export has what begins at `start_ns`. `selected` comes from selected_time_of(). */
static bool is_exported(const Model *model, const RangeSet *selected, int64_t start_ns, int64_t end_ns)
{
    return range_holds(model->own, start_ns) &&
           (model->whole_run || range_set_within(selected, start_ns, end_ns) > 0);
}

static void write_samples(Records *records)
{
    const Model *model = records->writer->model;
    const Trace *trace = model->trace;
    RangeSet selected = selected_time_of(model);
    ARRAY_FOR_EACH (sample, &trace->stacks.samples) {
        if (!is_exported(model, &selected, sample->start_ns, sample->end_ns))
            continue;
        const TimelineLane *lane = &records->writer->lanes.threads[sample->thread];
        Buffer *out = open_kernspan_argument(open_next(records, "kernspan", lane->pid, lane->tid), "sample");
        put_integer(out, "call_site", sample->call_site);
        put_integer(out, "start_ns", sample->start_ns);
        put_integer(out, "time_ns", sample->time_ns);
        put_integer(out, "end_ns", sample->end_ns);
        for (int state = 0; state < SAMPLE_STATE_COUNT; state++)
            put_integer(out, sample_state_keys[state],
                        sample->state_ns[state] ? sample->state_ns[state] : UNKNOWN);
        put_integer(out, "seen", sample->seen);
        put_flag(out, "holds_gil", sample->holds_gil);
        close_record(out);
    }
    array_free(&selected);
}

static void write_page_faults(Records *records)
{
    const Model *model = records->writer->model;
    RangeSet selected = selected_time_of(model);
    ARRAY_FOR_EACH (faults, &model->trace->page_faults) {
        if (!is_exported(model, &selected, faults->start_ns, faults->start_ns + 1))
            continue;
        Buffer *out = open_record(records, "page_faults");
        put_integer(out, "start_ns", faults->start_ns);
        put_integer(out, "end_ns", faults->end_ns);
        put_integer(out, "device", faults->device);
        put_integer(out, "count", faults->count);
        close_record(out);
    }
    array_free(&selected);
}

static void write_allocators(Records *records)
{
    const Model *model = records->writer->model;
    ARRAY_FOR_EACH (label, &model->trace->memory_labels) {
        put_attributes(records->writer, open_record(records, "memory_label"), label_attributes, label);
        close_record(&records->out);
    }
    RangeSet selected = selected_time_of(model);
    ARRAY_FOR_EACH (state, &model->trace->allocator_states) {
        if (!is_exported(model, &selected, state->time_ns, state->time_ns + 1))
            continue;
        const TimelineLane *lane = &records->writer->lanes.threads[state->thread];
        Buffer *out =
            open_kernspan_argument(open_next(records, "kernspan", lane->pid, lane->tid), "allocator");
        put_attributes(records->writer, out, allocator_attributes, state);
        close_record(out);
    }
    array_free(&selected);
}

void chrome_write_records(const Writer *writer, FILE *file)
{
    Records records = {.writer = writer, .file = file};
    write_run(&records);
    write_lanes(&records);
    write_stacks(&records);
    write_samples(&records);
    write_page_faults(&records);
    write_allocators(&records);
    write_framework(&records);
    buffer_write(&records.out, file);
    array_free(&records.out);
}
