/* Reads the metadata events of an export. A "run" record starts a rank, and the records that follow belong
 * to that rank. */
#include "import/chrome/reimport.h"
#include "import/json/number.h"

#include <math.h>
#include <stdlib.h>

/* Each note is compared with all earlier ones, so their number must be limited. */
enum {
    MOST_NOTES = 10000
};

static int64_t small_or(const ReimportArgs *args, const char *key, int64_t otherwise)
{
    int64_t value = reimport_integer(args, key);
    return value >= 0 && value <= INT32_MAX ? value : otherwise;
}

static double share_of(const ReimportArgs *args, const char *key)
{
    const JsonValue *value = reimport_find(args, key);
    double share = value && value->kind == JSON_BARE ? strtod(value->begin, NULL) : NAN;
    return isfinite(share) && share >= 0 ? share : NAN;
}

static void add_run(Reimport *reimport)
{
    ReimportArgs *args = &reimport->args;
    Trace *trace = trace_new();
    int64_t base_ns = reimport_integer(args, "base_ns");
    *array_push(&reimport->ranks) = (ReimportRank){.trace = trace,
                                                   .base_ns = base_ns == UNKNOWN ? 0 : base_ns,
                                                   .continues = reimport_flag(args, "continues")};
    trace->rank = small_or(args, "rank", UNKNOWN);
    trace->world_size = small_or(args, "world_size", 0);
    trace->infer_forward = reimport_flag(args, "infer_forward");
    reimport_attributes(args, run_attributes, &trace->run, trace);
    const Names *names = &trace->names;
    trace->run.is_native = strcmp(names_text(names, trace->run.format), NATIVE_FORMAT_NAME) == 0;
    trace->run.timing = device_timing_parse(names_text(names, trace->run.device_timing));
    trace->run.status = exit_status_parse(names_text(names, reimport_name(args, "status", &trace->names)));
    trace->run.has_all_calls = reimport_flag(args, "has_all_calls");
    trace->run.has_older_memory = reimport_flag(args, "has_older_memory");
    trace->run.began_late = reimport_flag(args, "began_late");
    trace->run.saved = (SavedSteps){
        value_max(reimport_integer(args, "all_steps"), 0), value_max(reimport_integer(args, "slow_steps"), 0),
        value_max(reimport_integer(args, "slow_excess_ns"), 0), reimport_flag(args, "lost_slow_steps")};
    trace->run.process_cpu = share_of(args, "process_cpu");
    trace->run.system_cpu = share_of(args, "system_cpu");
    /* The upper bound leaves room for the problems that reading this file adds. */
    for (HealthProblem problem = 0; problem < HEALTH_UNFINISHED_CALLS; problem++)
        trace->health[problem] =
            value_min(value_max(reimport_integer(args, health_problem_names[problem]), 0), INT64_MAX / 2);
}

static void add_track(Reimport *reimport, Trace *trace, const JsonEvent *event, bool is_stream)
{
    const ReimportArgs *args = &reimport->args;
    uint32_t process = small_or(args, "process", 0);
    int64_t id = reimport_integer(args, "id"), device = reimport_integer(args, "device");
    uint32_t index = is_stream
                         ? trace_stream(trace, process, device == (int32_t)device ? (int32_t)device : 0, id)
                         : trace_thread(trace, process, id);
    if (index == NONE)
        return;
    if (is_stream)
        trace->streams.items[index].is_default = reimport_flag(args, "default");
    *id_map_at(&reimport->track_index, json_get(event, FIELD_PID, 0), json_get(event, FIELD_TID, 0)) =
        reimport->tracks.count;
    *array_push(&reimport->tracks) = (ReimportTrack){reimport->ranks.count - 1, index, is_stream};
}

static void add_node(ReimportArgs *args, Trace *trace)
{
    Framework *framework = &trace->framework;
    AutogradNode node = {.first_edge = framework->edges.count};
    reimport_attributes(args, node_attributes, &node, trace);
    const JsonValue *edges = reimport_find(args, "edges");
    int64_t edge;
    for (const char *at = edges && edges->kind == JSON_CONTAINER ? edges->begin : NULL;
         at && (at = json_parse_number(at + strspn(at, "[, \t\r\n"), edges->end, 0, &edge));
         node.edge_count++)
        *array_push(&framework->edges) = (uint32_t)edge;
    *array_push(&framework->nodes) = node;
    framework->graphs.items[framework->graphs.count - 1].node_count++;
}

static void add_frame(ReimportArgs *args, Trace *trace)
{
    StackFrame frame = {.address = reimport_integer(args, "address"),
                        .is_user_code = reimport_flag(args, "user")};
    reimport_attributes(args, frame_attributes, &frame, trace);
    stack_tables_add_frame(&trace->stacks, &frame);
}

/* Frames and call sites are numbered in the order of their records. */
static void add_call_site(const ReimportArgs *args, Trace *trace)
{
    StackTables *stacks = &trace->stacks;
    uint64_t frame = reimport_integer(args, "frame"), caller = reimport_integer(args, "caller");
    if (frame < stacks->frames.count)
        stack_tables_add_call_site(stacks, frame, caller < stacks->call_sites.count ? caller : NONE);
    else
        trace->health[HEALTH_SKIPPED_EVENTS]++;
}

/* Returns NONE unless the record is on a thread of the current rank. */
static uint32_t thread_of(const Reimport *reimport, const JsonEvent *event)
{
    uint32_t index =
        id_map_get(&reimport->track_index, json_get(event, FIELD_PID, 0), json_get(event, FIELD_TID, 0));
    const ReimportTrack *track = index == NONE ? NULL : &reimport->tracks.items[index];
    return track && !track->is_stream && track->rank == reimport->ranks.count - 1 ? track->index : NONE;
}

static void add_memory_label(ReimportArgs *args, Trace *trace)
{
    MemoryLabel label = {.call_site = NONE};
    reimport_attributes(args, label_attributes, &label, trace);
    label.call_site = label.call_site < trace->stacks.call_sites.count ? label.call_site : NONE;
    label.kind = label.kind < MEMORY_KIND_COUNT ? label.kind : MEMORY_KIND_UNKNOWN;
    trace_memory_label(trace, label);
}

static void add_allocator_state(ReimportArgs *args, Trace *trace, uint32_t thread)
{
    AllocatorState state = allocator_state_unknown(UNKNOWN, NO_NAME, thread);
    reimport_attributes(args, allocator_attributes, &state, trace);
    state.place = trace_place_named(trace, state.place);
    state.label = state.label <= trace->memory_labels.count ? state.label : 0;
    if (thread != NONE && state.time_ns >= 0 && state.time_ns < TIME_LIMIT_NS)
        *array_push(&trace->allocator_states) = state;
    else
        trace->health[HEALTH_SKIPPED_EVENTS]++;
}

static void add_sample(Reimport *reimport, Trace *trace, const JsonEvent *event)
{
    const ReimportArgs *args = &reimport->args;
    StackSample sample = {.time_ns = reimport_integer(args, "time_ns"),
                          .start_ns = reimport_integer(args, "start_ns"),
                          .end_ns = reimport_integer(args, "end_ns"),
                          .thread = thread_of(reimport, event),
                          .call_site = small_or(args, "call_site", NONE),
                          .holds_gil = reimport_flag(args, "holds_gil"),
                          .seen = (uint8_t)small_or(args, "seen", SEEN_UNKNOWN)};
    for (int state = 0; state < SAMPLE_STATE_COUNT; state++)
        sample.state_ns[state] = reimport_integer(args, sample_state_keys[state]);
    trace->health[HEALTH_SKIPPED_EVENTS] += !stack_tables_add_sample(&trace->stacks, sample);
}

/* An export lists its pauses in the order of time. */
static void add_pause(const ReimportArgs *args, Trace *trace)
{
    int64_t start_ns = reimport_integer(args, "start_ns"), end_ns = reimport_integer(args, "end_ns");
    RangeSet *pauses = &trace->pauses;
    int64_t earliest_ns = pauses->count ? pauses->items[pauses->count - 1].start_ns : -TIME_LIMIT_NS + 1;
    if (start_ns >= earliest_ns && end_ns >= start_ns && end_ns < TIME_LIMIT_NS)
        range_set_add(pauses, start_ns, end_ns);
    else
        trace->health[HEALTH_SKIPPED_EVENTS]++;
}

void reimport_add_record(Reimport *reimport, const JsonEvent *event)
{
    ReimportArgs *args = &reimport->args;
    const JsonValue *kind = reimport_find(args, "record");
    if (kind && json_equals(kind, "run"))
        add_run(reimport);
    if (!kind || reimport->ranks.count == 0)
        return;
    Trace *trace = reimport->ranks.items[reimport->ranks.count - 1].trace;
    Framework *framework = &trace->framework;
    NameId text = reimport_name(args, "text", &trace->names);
    if (json_equals(kind, "thread") || json_equals(kind, "stream")) {
        add_track(reimport, trace, event, json_equals(kind, "stream"));
    } else if (json_equals(kind, "device")) {
        Device device = device_unknown((int16_t)small_or(args, "device", 0));
        reimport_attributes(args, device_attributes, &device, trace);
        trace_add_device(trace, &device);
    } else if (json_equals(kind, "frame")) {
        add_frame(args, trace);
    } else if (json_equals(kind, "call_site")) {
        add_call_site(args, trace);
    } else if (json_equals(kind, "sample")) {
        add_sample(reimport, trace, event);
    } else if (json_equals(kind, "memory_label")) {
        add_memory_label(args, trace);
    } else if (json_equals(kind, "allocator")) {
        add_allocator_state(args, trace, thread_of(reimport, event));
    } else if (json_equals(kind, "page_faults")) {
        trace_add_page_faults(trace, (PageFaults){reimport_integer(args, "start_ns"),
                                                  reimport_integer(args, "end_ns"),
                                                  small_or(args, "device", -1), small_or(args, "count", 1)});
    } else if (json_equals(kind, "pause")) {
        add_pause(args, trace);
    } else if (json_equals(kind, "note") && trace->run.notes.count < MOST_NOTES) {
        trace_add_note(trace, names_text(&trace->names, text));
    } else if (json_equals(kind, "module")) {
        Module module = {.parent = NONE, .parameters = UNKNOWN};
        reimport_attributes(args, module_attributes, &module, trace);
        *array_push(&framework->modules) = module;
    } else if (json_equals(kind, "graph")) {
        *array_push(&framework->graphs) = (AutogradGraph){text, framework->nodes.count, 0};
    } else if (json_equals(kind, "node") && framework->graphs.count > 0) {
        add_node(args, trace);
    }
}
