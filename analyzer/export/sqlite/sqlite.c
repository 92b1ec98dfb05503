/* Exports an SQLite database of the run's events, with the links that the model computed. docs/exports.md
 * has the schema. */
#include "export/export.h"
#include "export/sqlite/store.h"
#include "model/attributes.h"

#include <stdlib.h>

enum {
    SCHEMA_VERSION = 1
};

typedef enum {
    RANKS,
    DEVICES,
    HEALTH,
    NOTES,
    STEPS,
    HOST_EVENTS,
    DEVICE_EVENTS,
    MEMORY_EVENTS,
    DETAILS,
    LAUNCH_SHAPES,
    MODULES,
    PAUSES,
    TABLE_COUNT
} TableId;

// clang-format off
static const TableSchema SCHEMAS[TABLE_COUNT] = {
    [RANKS] = {"ranks", {"rank", "world_size", "$format", "$command", "$device_timing", "$status", "start_ns",
                         "end_ns"}},
    [DEVICES] = {"devices", {"rank", "device", "$name"}},
    [HEALTH] = {"health", {"rank", "$problem", "count"}},
    [NOTES] = {"notes", {"rank", "$note"}},
    [STEPS] = {"steps", {"rank", "step", "start_ns", "cpu_ns", "wall_ns"}},
    [HOST_EVENTS] = {"host_events", {"id", "rank", "process", "thread", "$type", "$name", "start_ns",
                                     "duration_ns", "step", "$phase", "parent_id", "operator_id", "kernel_ns",
                                     "device_ns", "repeated", "failed", "unfinished", "captured", "detail_id"}},
    [DEVICE_EVENTS] = {"device_events", {"id", "rank", "device", "stream", "$type", "$name", "start_ns",
                                         "duration_ns", "step", "$phase", "launch_id", "operator_id",
                                         "communicates", "$direction", "bytes", "pageable", "launch_shape_id",
                                         "detail_id", "migration"}},
    [MEMORY_EVENTS] = {"memory_events", {"id", "rank", "time_ns", "step", "$place", "$source", "address", "bytes",
                                         "allocated_bytes", "reserved_bytes", "owner_id"}},
    [DETAILS] = {"details", {"id", "$shape", "$inputs", "$source", "module_id", "stream", "$communicator",
                             "group_rank", "group_size", "peer", "message_bytes", "$types", "$strides"}},
    [LAUNCH_SHAPES] = {"launch_shapes", {"id", "grid_x", "grid_y", "grid_z", "block_x", "block_y", "block_z",
                                         "registers", "shared_bytes"}},
    [MODULES] = {"modules", {"id", "rank", "$name", "$class", "parent_id", "parameters"}},
    [PAUSES] = {"pauses", {"rank", "start_ns", "duration_ns"}},
};
// clang-format on

typedef struct {
    Store store;
    StoredTable tables[TABLE_COUNT];
    int64_t used_ids[TABLE_COUNT]; /* how many ids the earlier ranks have used */
    int64_t types[EVENT_TYPE_COUNT], phases[EVENT_TYPE_COUNT], directions[DIRECTION_COUNT];
    int64_t sources[COUNT_OF(memory_source_names)];

    int64_t rank_start_ns, health[HEALTH_PROBLEM_COUNT]; /* of the rank's stretches so far */

    const Model *model;
    int64_t *texts; /* the stored id of each of the rank's names, or 0 until it is needed */
} Run;

#define ADD_ROW(run, table, ...)                                                                             \
    store_add(&(run)->store, &(run)->tables[table], (const int64_t[MOST_STORED_COLUMNS]){__VA_ARGS__})

static int64_t id_of(const Run *run, TableId table, size_t index)
{
    return index == NONE ? UNKNOWN : run->used_ids[table] + 1 + (int64_t)index;
}

/* Returns the id of a host event, or UNKNOWN if there is none or --steps excludes it. */
static int64_t link_to(const Run *run, uint32_t host_event)
{
    bool kept = host_event != NONE && model_counts(run->model, &run->model->host[host_event]);
    return kept ? id_of(run, HOST_EVENTS, host_event) : UNKNOWN;
}

static int64_t text_of(Run *run, NameId name)
{
    if (!run->texts[name])
        run->texts[name] = store_text(&run->store, model_name(run->model, name));
    return run->texts[name];
}

static int64_t step_of(const Run *run, uint32_t step)
{
    return step == NONE ? UNKNOWN : run->model->steps.items[step].number;
}

static int64_t unknown_if_negative(int32_t value)
{
    return value < 0 ? UNKNOWN : value;
}

/* The last stretch of a rank adds these rows. */
static void add_rank(Run *run, const Trace *trace)
{
    const RunInfo *info = &trace->run;
    ADD_ROW(run, RANKS, trace->rank, trace->world_size ? trace->world_size : UNKNOWN,
            text_of(run, info->format), text_of(run, info->command), text_of(run, info->device_timing),
            store_text(&run->store, exit_status_text(info->status).text), run->rank_start_ns,
            run->model->end_ns);
    ARRAY_FOR_EACH (device, &trace->devices)
        ADD_ROW(run, DEVICES, trace->rank, device->id, text_of(run, device->name));
    for (HealthProblem problem = 0; problem < HEALTH_PROBLEM_COUNT; problem++)
        if (run->health[problem])
            ADD_ROW(run, HEALTH, trace->rank, store_text(&run->store, health_problem_names[problem]),
                    run->health[problem]);
    ARRAY_FOR_EACH (note, &info->notes)
        ADD_ROW(run, NOTES, trace->rank, text_of(run, *note));
    ARRAY_FOR_EACH (module, &trace->framework.modules)
        ADD_ROW(run, MODULES, id_of(run, MODULES, module - trace->framework.modules.items), trace->rank,
                text_of(run, module->name), text_of(run, module->class_name),
                id_of(run, MODULES, module->parent), module->parameters);
    run->used_ids[MODULES] += (int64_t)trace->framework.modules.count;
}

static void add_run(Run *run, const Trace *trace)
{
    const Model *model = run->model;
    if (trace->stretch.is_first)
        run->rank_start_ns = model->start_ns;
    for (HealthProblem problem = 0; problem < HEALTH_PROBLEM_COUNT; problem++)
        run->health[problem] =
            (trace->stretch.is_first ? 0 : run->health[problem]) + trace_own_health(trace, problem);
    ARRAY_FOR_EACH (pause, &trace->pauses)
        if (range_holds(trace->stretch.timed, pause->start_ns))
            ADD_ROW(run, PAUSES, trace->rank, pause->start_ns, pause->end_ns - pause->start_ns);
    ARRAY_FOR_EACH (step, &model->steps)
        if (step->selected)
            ADD_ROW(run, STEPS, trace->rank, step->number, step->start_ns, step->end_ns - step->start_ns,
                    step->wall_ns);
}

static void add_host_event(Run *run, const Trace *trace, size_t index)
{
    const Model *model = run->model;
    const HostEvent *event = &trace->host.items[index];
    const HostNode *node = &model->host[index];
    const Thread *thread = &trace->threads.items[event->thread];
    Launched launched = model->device_timed ? model->launched[index] : (Launched){UNKNOWN, UNKNOWN};
    ADD_ROW(run, HOST_EVENTS, id_of(run, HOST_EVENTS, index), trace->rank, thread->process, thread->id,
            run->types[event->type], text_of(run, event->name), event->start_ns,
            event->end_ns - event->start_ns, step_of(run, node->step), run->phases[node->phase],
            link_to(run, node->parent), link_to(run, model_operator_of(model, index)), launched.kernel_ns,
            launched.device_ns, (node->flags & NODE_REPEATED) != 0, (event->flags & HOST_FAILED) != 0,
            (event->flags & HOST_UNFINISHED) != 0, (event->flags & HOST_CAPTURED) != 0,
            id_of(run, DETAILS, event->detail));
}

static void add_device_event(Run *run, const Trace *trace, size_t index)
{
    const DeviceEvent *event = &trace->device.items[index];
    const DeviceNode *node = &run->model->device[index];
    const Stream *stream = &trace->streams.items[event->stream];
    bool timed = !(event->flags & DEVICE_UNTIMED), is_kernel = event->type == EVENT_KERNEL,
         is_copy = event->type == EVENT_MEMCPY;
    ADD_ROW(run, DEVICE_EVENTS, id_of(run, DEVICE_EVENTS, index), trace->rank, stream->device, stream->id,
            run->types[event->type], text_of(run, event->name), timed ? event->start_ns : UNKNOWN,
            timed ? event->end_ns - event->start_ns : UNKNOWN, step_of(run, node->step),
            run->phases[node->phase], link_to(run, node->launch),
            link_to(run, model_device_operator(run->model, node)), node->communicates,
            is_copy ? run->directions[event->direction] : UNKNOWN, is_kernel ? UNKNOWN : event->bytes,
            is_copy ? (event->flags & DEVICE_PAGEABLE) != 0 : UNKNOWN,
            id_of(run, LAUNCH_SHAPES, is_kernel ? event->launch_shape : NONE),
            id_of(run, DETAILS, is_kernel ? event->detail : NONE), (event->flags & DEVICE_MIGRATION) != 0);
}

static void add_memory_event(Run *run, const Trace *trace, size_t index)
{
    const MemoryEvent *event = &trace->memory.items[index];
    const MemoryNode *node = &run->model->memory[index];
    ADD_ROW(run, MEMORY_EVENTS, id_of(run, MEMORY_EVENTS, index), trace->rank, event->time_ns,
            step_of(run, node->step), text_of(run, event->place), run->sources[event->source],
            event->address ? (int64_t)event->address : UNKNOWN, event->bytes, event->totals[POOL_ALLOCATED],
            event->totals[POOL_RESERVED],
            link_to(run, node->host_event == NONE ? NONE : run->model->host[node->host_event].owner));
}

static void add_definitions(Run *run, const Trace *trace)
{
    ARRAY_FOR_EACH (detail, &trace->details)
        ADD_ROW(run, DETAILS, id_of(run, DETAILS, detail - trace->details.items), text_of(run, detail->shape),
                text_of(run, detail->values), text_of(run, detail->source),
                id_of(run, MODULES, detail->module),
                detail->stream == NONE ? UNKNOWN : trace->streams.items[detail->stream].id,
                text_of(run, detail->communicator), unknown_if_negative(detail->group_rank),
                unknown_if_negative(detail->group_size), unknown_if_negative(detail->peer), detail->bytes,
                text_of(run, detail->types), text_of(run, detail->strides));
    ARRAY_FOR_EACH (shape, &trace->launch_shapes)
        ADD_ROW(run, LAUNCH_SHAPES, id_of(run, LAUNCH_SHAPES, shape - trace->launch_shapes.items),
                unknown_if_negative(shape->grid[0]), unknown_if_negative(shape->grid[1]),
                unknown_if_negative(shape->grid[2]), unknown_if_negative(shape->block[0]),
                unknown_if_negative(shape->block[1]), unknown_if_negative(shape->block[2]),
                unknown_if_negative(shape->registers), unknown_if_negative(shape->shared_bytes));
}

static bool check_store(const Run *run, const ExportJob *job, Error *error)
{
    return !run->store.problem || error_set(error, "%s: %s", job->name, run->store.problem);
}

static bool begin(void *state, const ExportJob *job, Error *error)
{
    Run *run = state;
    Store *store = &run->store;
    store_open(store, job->path, SCHEMA_VERSION);
    for (TableId table = 0; table < TABLE_COUNT; table++)
        store_create(store, &run->tables[table], &SCHEMAS[table]);
    for (EventType type = 0; type < EVENT_TYPE_COUNT; type++) {
        run->types[type] = store_text(store, event_type_name(type));
        run->phases[type] = event_type_is_phase(type) ? run->types[type] : UNKNOWN;
    }
    for (Direction direction = 0; direction < DIRECTION_COUNT; direction++)
        run->directions[direction] = store_text(store, direction_name(direction));
    for (size_t source = 0; source < COUNT_OF(run->sources); source++)
        run->sources[source] = store_text(store, memory_source_names[source]);
    return check_store(run, job, error);
}

static bool add(void *state, const ExportJob *job, Model *model, Error *error)
{
    Run *run = state;
    const Trace *trace = model->trace;
    run->model = model;
    run->texts = memory_zeroed(names_limit(&trace->names), sizeof *run->texts);
    add_run(run, trace);
    add_definitions(run, trace);
    for (size_t i = 0; i < trace->host.count; i++)
        if (model_counts(model, &model->host[i]))
            add_host_event(run, trace, i);
    for (size_t i = 0; i < trace->device.count; i++)
        if (model_counts(model, &model->device[i]))
            add_device_event(run, trace, i);
    for (size_t i = 0; i < trace->memory.count; i++)
        if (model_counts(model, &model->memory[i]))
            add_memory_event(run, trace, i);
    if (trace->stretch.is_last)
        add_rank(run, trace);
    free(run->texts);

    run->used_ids[HOST_EVENTS] += (int64_t)trace->host.count;
    run->used_ids[DEVICE_EVENTS] += (int64_t)trace->device.count;
    run->used_ids[MEMORY_EVENTS] += (int64_t)trace->memory.count;
    run->used_ids[DETAILS] += (int64_t)trace->details.count;
    run->used_ids[LAUNCH_SHAPES] += (int64_t)trace->launch_shapes.count;
    return check_store(run, job, error);
}

static bool finish(void *state, const ExportJob *job, Error *error)
{
    Run *run = state;
    store_commit(&run->store, run->tables, TABLE_COUNT);
    return check_store(run, job, error);
}

static void release(void *state)
{
    Run *run = state;
    store_close(&run->store, run->tables, TABLE_COUNT);
}

const ExportTarget sqlite_target = {.name = "sqlite",
                                    .summary = "a database of the events, with their steps and links",
                                    .needs_path = true,
                                    .state_bytes = sizeof(Run),
                                    .begin = begin,
                                    .add = add,
                                    .finish = finish,
                                    .release = release};
