/* The `operator_details` table: each operator's inner ranges, and the device work that it launched itself. */
#include "analysis/tally.h"

enum {
    OPERATOR,
    TYPE,
    NAME,
    CALLS,
    CPU,
    DEVICE
};

static const Column columns[] = {
    [OPERATOR] = {"operator", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [TYPE] = {"type", CELL_TEXT, MERGE_KEY, SHOW_ALWAYS},
    [NAME] = {"name", CELL_NAME, MERGE_KEY, SHOW_ALWAYS},
    [CALLS] = {"calls", CELL_COUNT, MERGE_SUM, SHOW_ALWAYS},
    [CPU] = {"cpu_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
    [DEVICE] = {"device_ns", CELL_TIME, MERGE_SUM, SHOW_ALWAYS},
};

enum {
    TYPE_BITS = 4,
    NAME_BITS = 30
};

static void keys_of(const Model *model, uint64_t id, Cell keys[])
{
    keys[OPERATOR].text = model_name(model, id >> (NAME_BITS + TYPE_BITS));
    keys[NAME].text = model_name(model, (id >> TYPE_BITS) % (1 << NAME_BITS));
    keys[TYPE].text = event_type_name(id % (1 << TYPE_BITS));
}

static Cell *row_under(Tally *tally, uint32_t owner, EventType type, NameId name)
{
    uint64_t owner_name = tally->model->trace->host.items[owner].name;
    return tally_host(tally, (owner_name << NAME_BITS | name) << TYPE_BITS | type, owner);
}

static void collect(Tally *tally, const Model *model)
{
    if (!model_has(model, EVENT_OPERATOR))
        return;
    tally_use_ids(tally, keys_of, 0);
    for (size_t i = 0; i < model->trace->host.count; i++) {
        const HostEvent *event = &model->trace->host.items[i];
        bool is_inner = event->type == EVENT_OPERATOR_INNER || event->type == EVENT_INTERNAL ||
                        event->type == EVENT_RANGE || event->type == EVENT_COMMUNICATION;
        uint32_t owner = is_inner ? model_operator_of(model, i) : NONE;
        if (owner == NONE || !model_counts(model, &model->host[i]))
            continue;
        Cell *row = row_under(tally, owner, event->type, event->name);
        row[CALLS].integer++;
        if (model->host[i].flags & NODE_REPEATED)
            continue;
        cell_add(&row[CPU], event->end_ns - event->start_ns);
        tally_add_device_time(tally, &row[DEVICE], model->launched[i].device_ns);
    }
    for (size_t i = 0; i < model->trace->device.count; i++) {
        const DeviceEvent *event = &model->trace->device.items[i];
        uint32_t owner = model_device_operator(model, &model->device[i]);
        if (owner == NONE || !model_counts(model, &model->device[i]))
            continue;
        Cell *row = row_under(tally, owner, event->type, event->name);
        row[CALLS].integer++;
        row[CPU].integer = UNKNOWN;
        tally_add_device_time(tally, &row[DEVICE], event->end_ns - event->start_ns);
    }
}

const View operator_details_view = {
    .title = "Inside operators",
    VIEW_COLUMNS(columns),
    .splits = BY_HOST | BY(SHAPE),
    .order = {"device_ns", "cpu_ns"},
    .cpu_order = {"cpu_ns"},
    .gpu_order = {"device_ns"},
    .collect = collect,
};
