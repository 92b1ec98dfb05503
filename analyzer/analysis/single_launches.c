/* The `single_launches` table: a row for each kernel, copy and memset, with the call that launched it. Times
 * count from the start of the rank's trace. */
#include "analysis/graph/idle_causes.h"
#include "analysis/tally.h"

enum {
    RANK,
    ID,
    NAME,
    TYPE,
    STEP,
    DEVICE,
    STREAM,
    START,
    DURATION,
    CALL,
    CALL_START,
    CALL_TIME,
    QUEUED,
    GRID,
    BLOCK,
    REGISTERS,
    SHARED_BYTES,
    BYTES,
    THREAD,
    OPERATOR,
    SOURCE
};

static const Column columns[] = {
    [RANK] = {"rank", CELL_ID, MERGE_KEY, SHOW_IF_NONZERO},
    [ID] = {"id", CELL_ID, MERGE_KEY, SHOW_IN_DATA},
    [NAME] = {"name", CELL_NAME, MERGE_FIRST, SHOW_ALWAYS},
    [TYPE] = {"type", CELL_TEXT, MERGE_FIRST, SHOW_IN_DATA},
    [STEP] = {"step", CELL_ID, MERGE_FIRST, SHOW_ALWAYS},
    [DEVICE] = {"device", CELL_ID, MERGE_FIRST, SHOW_IF_NONZERO},
    [STREAM] = {"stream", CELL_ID, MERGE_FIRST, SHOW_ALWAYS},
    [START] = {"start_ns", CELL_TIME, MERGE_FIRST, SHOW_ALWAYS},
    [DURATION] = {"duration_ns", CELL_TIME, MERGE_FIRST, SHOW_ALWAYS},
    [CALL] = {"call", CELL_TEXT, MERGE_FIRST, SHOW_IN_DATA},
    [CALL_START] = {"call_start_ns", CELL_TIME, MERGE_FIRST, SHOW_IN_DATA},
    [CALL_TIME] = {"call_ns", CELL_TIME, MERGE_FIRST, SHOW_IF_ROOM},
    [QUEUED] = {"queued_ns", CELL_TIME, MERGE_FIRST, SHOW_IF_ROOM},
    [GRID] = {"grid", CELL_TEXT, MERGE_FIRST, SHOW_IF_ROOM},
    [BLOCK] = {"block", CELL_TEXT, MERGE_FIRST, SHOW_IF_ROOM},
    [REGISTERS] = {"registers", CELL_COUNT, MERGE_FIRST, SHOW_IN_DATA},
    [SHARED_BYTES] = {"shared_bytes", CELL_BYTES, MERGE_FIRST, SHOW_IN_DATA},
    [BYTES] = {"bytes", CELL_BYTES, MERGE_FIRST, SHOW_IF_NONZERO},
    [THREAD] = {"thread", CELL_ID, MERGE_FIRST, SHOW_IN_DATA},
    [OPERATOR] = {"operator", CELL_NAME, MERGE_FIRST, SHOW_IN_DATA},
    [SOURCE] = {"source", CELL_TEXT, MERGE_FIRST, SHOW_IF_ROOM},
};

static void describe_shape(const Tally *tally, Cell row[], const LaunchShape *shape)
{
    char text[DIMENSIONS_BYTES];
    row[GRID].text = table_text(tally->table, dimensions_text(text, shape->grid));
    row[BLOCK].text = table_text(tally->table, dimensions_text(text, shape->block));
    row[REGISTERS].integer = shape->registers < 0 ? UNKNOWN : shape->registers;
    row[SHARED_BYTES].integer = shape->shared_bytes < 0 ? UNKNOWN : shape->shared_bytes;
}

static int64_t start_of(const Model *model)
{
    return model->trace->stretch.is_part ? model->trace->stretch.extent.start_ns : model->start_ns;
}

static void describe_call(const Tally *tally, Cell row[], const DeviceEvent *event, const DeviceNode *node)
{
    const Model *model = tally->model;
    const HostEvent *call = &model->trace->host.items[node->launch];
    uint32_t owner = model_device_operator(model, node);
    row[CALL] = tally_name_cell(tally, call->name);
    row[CALL_START].integer = call->start_ns - start_of(model);
    row[CALL_TIME].integer = call->end_ns - call->start_ns;
    row[QUEUED].integer =
        event->flags & DEVICE_UNTIMED ? UNKNOWN : value_max(event->start_ns - call->end_ns, 0);
    row[THREAD].integer = model->trace->threads.items[call->thread].id;
    row[OPERATOR] = tally_name_cell(tally, owner == NONE ? NO_NAME : model->trace->host.items[owner].name);
    row[SOURCE] = tally_name_cell(tally, blamed_source(model, device_node_call(node)));
}

static void collect(Tally *tally, const Model *model)
{
    const Trace *trace = model->trace;
    MODEL_FOR_EACH (i, event, node, model, device) {
        if (!model_counts(model, node))
            continue;
        Cell *row = tally_keyed(
            tally, NOWHERE,
            (Cell[]){{.integer = trace->rank},
                     {.integer = (int64_t)(trace->stretch.is_part ? tally->table->row_count : i)}});
        row[NAME] = tally_name_cell(tally, event->name);
        row[TYPE].text = table_text(
            tally->table, event->flags & DEVICE_MIGRATION ? "migration" : event_type_name(event->type));
        row[STEP].integer = node->step == NONE ? UNKNOWN : model->steps.items[node->step].number;
        row[DEVICE].integer = trace->streams.items[event->stream].device;
        row[STREAM].integer = trace->streams.items[event->stream].id;
        if (!(event->flags & DEVICE_UNTIMED)) {
            row[START].integer = event->start_ns - start_of(model);
            row[DURATION].integer = event->end_ns - event->start_ns;
        }
        if (event->type != EVENT_KERNEL)
            row[BYTES].integer = event->bytes;
        else if (event->launch_shape != NONE)
            describe_shape(tally, row, &trace->launch_shapes.items[event->launch_shape]);
        if (node->launch != NONE)
            describe_call(tally, row, event, node);
    }
}

static void merge_stretch(ViewId id, Table **whole, Table *part)
{
    (void)id;
    table_shift_ids(part, "id", (int64_t)(*whole)->row_count);
    table_merge(whole, part);
}

const View single_launches_view = {
    .title = "Single launches",
    VIEW_COLUMNS(columns),
    .only_if_named = true,
    .cpu_order = {"call_ns"},
    .gpu_order = {"duration_ns"},
    .merge_stretch = merge_stretch,
    .collect = collect,
};
