/* The metadata of our own export: a "run" starts a rank, and the records that follow are that rank's. */
#include "import/chrome/own.h"
#include "import/json/number.h"

#include <math.h>
#include <stdlib.h>

/* Each is compared with those before it. */
enum {
    MOST_NOTES = 10000
};

static int64_t small_or(const OwnArgument *argument, const char *key, int64_t otherwise)
{
    int64_t value = own_integer(argument, key);
    return value >= 0 && value <= INT32_MAX ? value : otherwise;
}

static double share_of(const OwnArgument *argument, const char *key)
{
    const JsonValue *value = own_find(argument, key);
    double share = value && value->kind == JSON_BARE ? strtod(value->begin, NULL) : NAN;
    return isfinite(share) && share >= 0 ? share : NAN;
}

static void add_run(Own *own)
{
    OwnArgument *argument = &own->argument;
    Trace *trace = trace_new();
    int64_t base_ns = own_integer(argument, "base_ns");
    *array_push(&own->ranks) = (OwnRank){.trace = trace, .base_ns = base_ns == UNKNOWN ? 0 : base_ns};
    trace->rank = small_or(argument, "rank", UNKNOWN);
    trace->world_size = small_or(argument, "world_size", 0);
    trace->infer_forward = own_flag(argument, "infer_forward");
    own_attributes(argument, run_attributes, &trace->run, trace);
    const Names *names = &trace->names;
    trace->run.is_native = strcmp(names_text(names, trace->run.format), NATIVE_FORMAT_NAME) == 0;
    trace->run.timing = device_timing_parse(names_text(names, trace->run.device_timing));
    trace->run.status = exit_status_parse(names_text(names, own_name(argument, "status", &trace->names)));
    trace->run.process_cpu = share_of(argument, "process_cpu");
    trace->run.system_cpu = share_of(argument, "system_cpu");
    /* The bound leaves room for what reading the file adds. */
    for (HealthProblem problem = 0; problem < HEALTH_UNFINISHED_CALLS; problem++)
        trace->health[problem] =
            value_min(value_max(own_integer(argument, health_problem_names[problem]), 0), INT64_MAX / 2);
}

static void add_lane(Own *own, Trace *trace, const JsonEvent *event, bool is_stream)
{
    const OwnArgument *argument = &own->argument;
    uint32_t process = small_or(argument, "process", 0);
    int64_t id = own_integer(argument, "id"), device = own_integer(argument, "device");
    uint32_t index = is_stream
                         ? trace_stream(trace, process, device == (int32_t)device ? (int32_t)device : 0, id)
                         : trace_thread(trace, process, id);
    if (index == NONE)
        return;
    *id_map_at(&own->lane_index, json_get(event, FIELD_PID, 0), json_get(event, FIELD_TID, 0)) =
        own->lanes.count;
    *array_push(&own->lanes) = (OwnLane){own->ranks.count - 1, index, is_stream};
}

static void add_node(OwnArgument *argument, Trace *trace)
{
    Framework *framework = &trace->framework;
    AutogradNode node = {.first_edge = framework->edges.count};
    own_attributes(argument, node_attributes, &node, trace);
    const JsonValue *edges = own_find(argument, "edges");
    int64_t edge;
    for (const char *at = edges && edges->kind == JSON_CONTAINER ? edges->begin : NULL;
         at && (at = json_parse_number(at + strspn(at, "[, \t\r\n"), edges->end, 0, &edge));
         node.edge_count++)
        *array_push(&framework->edges) = (uint32_t)edge;
    *array_push(&framework->nodes) = node;
    framework->graphs.items[framework->graphs.count - 1].node_count++;
}

static void add_frame(OwnArgument *argument, Trace *trace)
{
    StackFrame frame = {.address = own_integer(argument, "address"),
                        .is_user_code = own_flag(argument, "user")};
    own_attributes(argument, frame_attributes, &frame, trace);
    stack_tables_add_frame(&trace->stacks, &frame);
}

/* Frames and call sites are numbered in the order of their records. */
static void add_call_site(const OwnArgument *argument, Trace *trace)
{
    StackTables *stacks = &trace->stacks;
    uint64_t frame = own_integer(argument, "frame"), caller = own_integer(argument, "caller");
    if (frame < stacks->frames.count)
        stack_tables_add_call_site(stacks, frame, caller < stacks->call_sites.count ? caller : NONE);
    else
        trace->health[HEALTH_SKIPPED_EVENTS]++;
}

void own_add_record(Own *own, const JsonEvent *event)
{
    OwnArgument *argument = &own->argument;
    const JsonValue *kind = own_find(argument, "record");
    if (kind && json_equals(kind, "run"))
        add_run(own);
    if (!kind || own->ranks.count == 0)
        return;
    Trace *trace = own->ranks.items[own->ranks.count - 1].trace;
    Framework *framework = &trace->framework;
    NameId text = own_name(argument, "text", &trace->names);
    if (json_equals(kind, "thread") || json_equals(kind, "stream")) {
        add_lane(own, trace, event, json_equals(kind, "stream"));
    } else if (json_equals(kind, "device")) {
        Device device = device_unknown((int16_t)small_or(argument, "device", 0));
        own_attributes(argument, device_attributes, &device, trace);
        trace_add_device(trace, &device);
    } else if (json_equals(kind, "frame")) {
        add_frame(argument, trace);
    } else if (json_equals(kind, "call_site")) {
        add_call_site(argument, trace);
    } else if (json_equals(kind, "note") && trace->run.notes.count < MOST_NOTES) {
        trace_add_note(trace, names_text(&trace->names, text));
    } else if (json_equals(kind, "module")) {
        Module module = {.parent = NONE, .parameters = UNKNOWN};
        own_attributes(argument, module_attributes, &module, trace);
        *array_push(&framework->modules) = module;
    } else if (json_equals(kind, "graph")) {
        *array_push(&framework->graphs) = (AutogradGraph){text, framework->nodes.count, 0};
    } else if (json_equals(kind, "node") && framework->graphs.count > 0) {
        add_node(argument, trace);
    }
}
